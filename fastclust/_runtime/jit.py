"""The one place that says how fastclust's code is compiled.

Compiled code releases the GIL, follows IEEE arithmetic to the letter, and neither allocates nor
counts references: callers pass in outputs and scratch space.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable

from fastclust._runtime.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile, on first use, a function that Python calls, and cache the result on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Let kernels call a function, inlined. Python callers get the plain function."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def subroutine(function: F) -> F:
    """Like `inline`, for a function long enough to deserve its own registers."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def by_kind(versions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """Join plain functions into one for kernels, chosen by its first argument's named tuple."""

    def chosen(*args: Any) -> Any:
        return versions[type(args[0])](*args)

    @overload(chosen, strict=False, jit_options={"forceinline": True, **_OPTIONS})
    def _choose(*args: Any) -> Callable[..., Any]:
        return versions[args[0].instance_class]

    return chosen


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that writable and read-only input share one compiled signature."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
