"""How kernels are compiled and cached.

Numba's cache notices edits to the defining file only, so a kernel and its helpers share a file.
"""

import logging
import zlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
from numba import types
from numba.core import cgutils, event
from numba.core.registry import cpu_target
from numba.extending import intrinsic

# Everything but the flags that assume away NaN and infinity: NaN is the mask.
FAST_MATH = {"contract", "reassoc", "nsz", "arcp", "afn"}


def reads(dtype: Any = types.float64, ndim: int = 1) -> Any:
    """The type of a C-ordered array that a kernel only reads. It accepts read-only arrays too."""
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(dtype: Any = types.float64, ndim: int = 1) -> Any:
    """The type of a C-ordered array that a kernel writes to."""
    return types.Array(dtype, ndim, "C")


class _Announce(event.Listener):
    def on_start(self, _: Any) -> None:
        logging.getLogger("trialwise").info("Compiling for this machine; later runs skip this step.")

    def on_end(self, _: Any) -> None:
        pass


class Kernel:
    """A serial, GIL-free function with one signature, compiled or loaded on its first call."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...], variant: str, fast: bool):
        self._function, self._arguments, self._fast = function, arguments, fast
        self._name = f"{function.__name__}_{variant}"

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        # The cache index is unlocked, so two processes that store different code under one name can swap
        # it. Each variant and each kind of processor (clusters mix them) therefore gets a name of its own.
        processor = repr(cpu_target.target_context.codegen().magic_tuple())
        self._function.__qualname__ = f"{self._name}_{zlib.crc32(processor.encode()):x}"
        options = {"nogil": True, "error_model": "numpy", "fastmath": FAST_MATH if self._fast else False}
        with event.install_listener("numba:compile", _Announce()):
            try:
                return numba.njit(self._arguments, cache=True, **options)(self._function)
            except (RuntimeError, OSError):  # No cache folder is writable, or its disk is full.
                return numba.njit(self._arguments, **options)(self._function)

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)


def kernel(*arguments: Any, variant: str = "", fast: bool = False) -> Callable[[Callable[..., Any]], Kernel]:
    """Declare a kernel by its argument types.

    A function made more than once, for several sizes or dtypes, needs a distinct `variant` each time.
    `fast` lets the compiler reorder arithmetic, so equal inputs in two rows may then round differently.
    """
    return lambda function: Kernel(function, arguments, variant, fast)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a function that kernels of the same file call, and that is inlined into them."""
    return numba.njit(inline="always", error_model="numpy")(function)


@intrinsic
def stack_memory(typing_context: Any, size: Any) -> Any:
    """In a kernel, room for a constant number of floats, for `numba.carray` to view.

    The compiler keeps such an array in registers, which it never does with one from `numpy.empty`.
    """
    if not isinstance(size, types.IntegerLiteral):
        return None

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.float64), size=size.literal_value)

    return types.CPointer(types.float64)(size), allocate
