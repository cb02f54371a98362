"""Calls from one kernel to another, which stays separately compiled and cached.

The caller holds the callee's address in a variable. While that is unset, the call raises
`Unlinked`; Python then loads the callee, sets the variable, and starts over. So a kernel is
compiled only when a call reaches it, and only once for Python and kernels together.
"""

import ctypes
import hashlib
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

_kernels: dict[str, tuple[Any, Any]] = {}


class Unlinked(Exception):
    """Made from the callee's name and its arguments' types."""

    def link(self) -> None:
        name, arguments = self.args
        kernel, returns = _kernels[name]
        with global_compiler_lock:
            kernel.compile(arguments)
            compiled = kernel.overloads[arguments]
            assert compiled.signature.return_type == returns, name
            engine = cpu_target.target_context.codegen()._engine
            variable = engine.get_global_value_address(_symbol(name, arguments))
            callee = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        ctypes.c_void_p.from_address(variable).value = callee


def _symbol(name: str, arguments: tuple[Any, ...]) -> str:
    return f"{name}.{hashlib.sha256(repr(arguments).encode()).hexdigest()[:32]}"


def linked(kernel: Any, returns: Any = types.none) -> Callable[..., Any]:
    """A name by which kernels call `kernel`; Python calls it directly.

    A kernel with ``*arguments`` takes them from kernels as one tuple.
    """
    name = f"{kernel.py_func.__module__}.{kernel.py_func.__qualname__}"
    _kernels[name] = kernel, returns

    def call(*args: Any) -> Any:
        return kernel(*args)

    class Template(templates.AbstractTemplate):
        key = call

        def generic(self, args: Any, _keywords: Any) -> Any:
            return returns(*map(types.unliteral, args))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arguments, module = tuple(signature.args), builder.module
        symbol, convention = _symbol(name, arguments), context.call_conv
        if symbol not in module.globals:
            variable = cgutils.add_global_variable(module, cgutils.voidptr_t, symbol)
            variable.linkage, variable.initializer = "common", cgutils.voidptr_t(None)
        address = builder.load(module.globals[symbol])
        with builder.if_then(cgutils.is_null(builder, address), likely=False):
            convention.return_user_exc(builder, Unlinked, (name, arguments))
        callee = builder.bitcast(
            address, convention.get_function_type(returns, arguments).as_pointer()
        )
        status, result = convention.call_function(builder, callee, returns, arguments, args)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    templates.infer_global(call, types.Function(Template))
    lower_builtin(call, types.VarArg(types.Any))(lower)
    return call
