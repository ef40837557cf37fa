"""How kernels are compiled and cached, through Numba's and llvmlite's documented interfaces only.

Numba's cache notices edits to the defining file only, so a kernel and its helpers share a file.
"""

import logging
import math
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import llvmlite.binding
import llvmlite.ir
import numba
import numpy as np
from numba import types
from numba.core import event
from numba.extending import intrinsic, overload

from trialwise.arrays import Floats

# Everything but the flags that assume away NaN and infinity: NaN is the mask.
FAST_MATH = {"contract", "reassoc", "nsz", "arcp", "afn"}
# The settings by which Numba can be told to compile for another processor than this one.
_PROCESSOR_SETTINGS = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")
# An array that is aligned to this has no vector that straddles two cache lines.
_CACHE_LINE_BYTES = 64


def reads(dtype: Any = types.float64, ndim: int = 1) -> Any:
    """Return the type of a C-ordered array that a kernel only reads. It accepts read-only arrays too."""
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(dtype: Any = types.float64, ndim: int = 1) -> Any:
    """Return the type of a C-ordered array that a kernel writes to."""
    return types.Array(dtype, ndim, "C")


class _Announce(event.Listener):
    """Tells the user why a first run is slow."""

    def on_start(self, _: Any) -> None:
        logging.getLogger("trialwise").info("Compiling for this machine; later runs skip this step.")

    def on_end(self, _: Any) -> None:
        pass


@cache
def _processor() -> str:
    """Return a short name for the instruction set that kernels are compiled for."""
    description = [llvmlite.binding.get_process_triple(), llvmlite.binding.get_host_cpu_name()]
    with suppress(RuntimeError):  # Not every system lists its features.
        description.append(llvmlite.binding.get_host_cpu_features().flatten())
    for setting in _PROCESSOR_SETTINGS:
        description.append(os.environ.get(setting, ""))
    checksum = zlib.crc32(repr(description).encode())
    return f"{checksum:x}"


class Kernel:
    """A serial, GIL-free function with one signature, compiled or loaded on its first call."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...], variant: str, fast: bool):
        self._function = function
        self._arguments = arguments
        self._fast = fast
        self._name = f"{function.__name__}_{variant}"

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        if numba.config.DISABLE_JIT:  # For debugging. Compiled arithmetic never warns, so nor does this.
            return np.errstate(all="ignore")(self._function)
        # The cache index is unlocked, so two processes that store different code under one name can swap
        # it. Each variant and each kind of processor (clusters mix them) therefore gets a name of its own.
        self._function.__qualname__ = f"{self._name}_{_processor()}"
        fastmath = FAST_MATH if self._fast else False
        options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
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


def local_array(rows: int, columns: int | None = None) -> Floats:
    """Return an empty vector or matrix of constant size, which in a kernel lies on the stack.

    The compiler keeps such an array in registers, which it never does with one from `numpy.empty`.
    """
    if columns is None:
        return np.empty(rows)
    return np.empty((rows, columns))


@overload(local_array, inline="always", prefer_literal=True)
def _compiled_local_array(rows: Any, columns: Any = None) -> Any:
    """Return what `local_array` is in a kernel, or None, which Numba takes as no match for these types."""
    sides = [rows]
    if isinstance(columns, types.Integer):
        sides.append(columns)
    if not all(isinstance(side, types.IntegerLiteral) for side in sides):
        return None
    shape = tuple(side.literal_value for side in sides)
    size = math.prod(shape)

    def on_stack(rows: Any, columns: Any = None) -> Any:
        return numba.carray(_stack_memory(size), shape)

    return on_stack


@intrinsic
def _stack_memory(typing_context: Any, size: Any) -> Any:
    """Reserve room for a constant number of floats, in the frame of the kernel that asks."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(llvmlite.ir.DoubleType(), size.literal_value)
        memory.align = _CACHE_LINE_BYTES
        return memory

    pointer_to_floats = types.CPointer(types.float64)
    return pointer_to_floats(size), allocate
