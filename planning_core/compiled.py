"""The one place that configures Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from . import kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without Numba's reference counting, which would otherwise cost
# atomic operations for every array in every call. The fast-math flags leave infinities alone.
FAST_MATH = {"contract", "nsz", "arcp"}
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": FAST_MATH}


def kernel(function: Function, parallel: bool = False) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # The setting is global and is read here; other add-ons that use Numba keep their own.
    theirs = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(kernel_cache.folder())
    try:
        compiler = numba.njit(cache=True, no_cfunc_wrapper=True, parallel=parallel, **_OPTIONS)
        return cast("Function", compiler(function))
    finally:
        numba.config.CACHE_DIR = theirs


def parallel_kernel(function: Function) -> Function:
    """Compile a kernel whose `prange` loop runs on all cores. Its threads never touch Python."""
    # Numba would otherwise load Blender's own TBB, whose version it was not built for.
    if numba.config.THREADING_LAYER == "default":
        numba.config.THREADING_LAYER = "workqueue"
    return kernel(function, parallel=True)


def inlined(function: Function) -> Function:
    """Make a subroutine part of its callers, which spares copying tuples of many arrays for each call."""
    compiler = numba.extending.register_jitable(no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)
    return cast("Function", compiler(function))


def summing(function: Function) -> Function:
    """Compile a subroutine that may add in any order, and so in SIMD lanes."""
    options = _OPTIONS | {"fastmath": FAST_MATH | {"reassoc"}}
    return cast("Function", numba.extending.register_jitable(no_cfunc_wrapper=True, **options)(function))


def subroutine(function: Function) -> Function:
    """Compile a function for kernels to call. Called from Python, it runs as plain Python."""
    return cast("Function", numba.extending.register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function))
