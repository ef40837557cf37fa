import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other labs' data, which is not part of this project."""
    folder = os.environ.get("TRIALWISE_REFERENCE_DATA")
    if not folder:
        pytest.skip("TRIALWISE_REFERENCE_DATA is not set")
    return Path(folder).resolve()
