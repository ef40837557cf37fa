"""What the metrics' small results share."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Record:
    """A result made of single values."""

    def to_frame(self) -> "pd.DataFrame":
        """The result as a table of one row."""
        import pandas as pd

        return pd.DataFrame([asdict(self)])
