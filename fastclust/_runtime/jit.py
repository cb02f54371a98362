"""The one place that says how fastclust's code is compiled.

Compiled code follows IEEE arithmetic to the letter, and neither allocates nor counts references:
callers pass in outputs and scratch space.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from fastclust._runtime import helpers
from fastclust._runtime.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F, source: Callable[..., Any] | None = None, *, nogil: bool = True) -> F:
    """Compile, on first use, a function that Python calls, and cache the result on disk.

    It releases the GIL. A wrapper is cached under the `source` that it wraps.
    """
    dispatcher = numba.njit(nogil=nogil, pipeline_class=helpers.KernelCompiler, **_OPTIONS)(
        function
    )
    dispatcher._cache = KernelCache(source or function)
    return cast(F, dispatcher)


def brief(function: F) -> F:
    """A `kernel` that keeps the GIL, since handing it over would take longer than the work."""
    return kernel(function, nogil=False)


def inline(function: F) -> F:
    """Let kernels call a function, inlined. Python callers get the plain function."""
    helpers.register(function, lambda _: function, inline=True)
    return function


def subroutine(function: F) -> F:
    """Like `inline`, for a function long enough to deserve its own registers."""
    helpers.register(function, lambda _: function, inline=False)
    return function


def by_kind(versions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """Join plain functions into one for kernels, chosen by its first argument's named tuple."""

    def chosen(*args: Any) -> Any:
        return versions[type(args[0])](*args)

    helpers.register(chosen, lambda first: versions[first.instance_class], inline=True)
    return chosen


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that writable and read-only input share one compiled signature."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
