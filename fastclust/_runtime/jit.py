"""The one place that says how fastclust's code is compiled.

Compiled code follows IEEE arithmetic to the letter, and neither allocates nor counts references:
callers pass in outputs, and scratch space or an arena.
"""

from collections.abc import Callable, Iterable
from types import NoneType
from typing import Any, cast

import numba
import numpy as np
from numba.extending import lower_builtin, type_callable

from fastclust._runtime import helpers
from fastclust._runtime.cache import KernelCache

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel[F: Callable[..., Any]](
    function: F, source: Callable[..., Any] | None = None, *, nogil: bool = True
) -> F:
    """Compile, on first use, a function that Python calls, and cache the result on disk.

    It releases the GIL. A wrapper is cached under the `source` that it wraps.
    """
    dispatcher = numba.njit(nogil=nogil, pipeline_class=helpers.KernelCompiler, **_OPTIONS)(
        function
    )
    dispatcher._cache = KernelCache(source or function)
    return cast(F, dispatcher)


def brief[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that keeps the GIL, since handing it over would take longer than the work."""
    return kernel(function, nogil=False)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call a function, inlined. Python callers get the plain function."""
    helpers.register(function, lambda _: function, inline=True)
    return function


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """Like `inline`, for a function long enough to deserve its own registers."""
    helpers.register(function, lambda _: function, inline=False)
    return function


def shared[F: Callable[..., Any]](function: F) -> F:
    """A `brief` kernel to Python, and a `subroutine` to kernels."""
    compiled = brief(function)

    def call(*args: Any) -> Any:
        return compiled(*args)

    helpers.register(call, lambda _: function, inline=False)
    return cast(F, call)


def by_kind(versions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """Join plain functions into one, chosen by its first argument: a named tuple, or its class.

    The version under `NoneType` takes None.
    """

    def choose(first: Any) -> Callable[..., Any]:
        return versions[NoneType if first == numba.none else first.instance_class]

    def chosen(*args: Any) -> Any:
        return versions[args[0] if type(args[0]) is type else type(args[0])](*args)

    helpers.register(chosen, choose, inline=True)
    return chosen


def is_kind(value: Any, kind: type) -> bool:
    """Whether a named tuple, or its class, is of this class or a subclass. Kernels can ask too."""
    return issubclass(value if type(value) is type else type(value), kind)


@type_callable(is_kind)
def _type_is_kind(_context: Any) -> Any:
    return lambda _value, _kind: numba.boolean


@lower_builtin(is_kind, numba.types.Any, numba.types.Any)
def _lower_is_kind(context: Any, _builder: Any, signature: Any, _args: Any) -> Any:
    value, kind = signature.args
    found = value != numba.none and is_kind(value.instance_class, kind.instance_class)
    return context.get_constant(numba.boolean, found)


def for_each_kind(
    kinds: Iterable[type], make: Callable[[Any], Callable[..., Any]]
) -> dict[type, Callable[..., Any]]:
    """A kernel of ``make(kind)`` for each class. As an argument, a class is slow to dispatch on."""
    functions = {kind: make(kind) for kind in kinds}
    for kind, function in functions.items():
        function.__qualname__ += kind.__name__  # Their machine code is found by name.
    return {kind: kernel(function) for kind, function in functions.items()}


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that writable and read-only input share one compiled signature."""
    view = array.view(np.ndarray)
    view.setflags(False)  # type: ignore[call-arg]  # A keyword takes twice as long.
    return view
