"""With NUMBA_DISABLE_JIT=1 kernels run as plain Python, a thousand times slower, so large tests skip."""

import numba
import numpy as np
import pytest

from trialwise.compiled import Kernel

MOST_IN_A_CALL, MOST_IN_A_TEST = 5_000, 150_000  # Numbers in a kernel's largest argument.
spent = [0]


def pytest_runtest_setup():
    spent[0] = 0


@pytest.fixture(scope="package", autouse=numba.config.DISABLE_JIT != 0)
def small_tests_only():
    def within_budget(kernel, *arguments):
        size = max(np.size(argument) for argument in arguments)
        spent[0] += size
        if size > MOST_IN_A_CALL or spent[0] > MOST_IN_A_TEST:
            pytest.skip("too large to run without compiling")
        return call(kernel, *arguments)

    call = Kernel.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__call__", within_budget)
        yield
