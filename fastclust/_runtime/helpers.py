"""Functions that only kernels call.

numba optimises every function and makes machine code of it, and then does both again in each
caller. A helper here is only translated to LLVM, and is optimised once, in the kernel that uses
it. That makes a first run several times shorter.
"""

import functools
import gc
import inspect
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, types
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

from fastclust._runtime.collector import collector_paused
from fastclust._runtime.passes import Compiler, for_inlining


class _Unoptimised(codegen.JITCodeLibrary):
    """One function's LLVM code, to be linked into the kernels that reach it."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and not function.linkage:
                function.linkage = "linkonce_odr"
        self._final_module = self._shared_module = llvm.parse_assembly(str(module))

    def finalize(self) -> None:
        self._finalized = True


class _Uninlined(_Unoptimised):
    """Likewise, of a function that stays a call."""

    def add_ir_module(self, module: Any) -> None:
        module.functions[0].attributes.add("noinline")
        super().add_ir_module(module)


class _Whole(codegen.JITCodeLibrary):
    """A kernel and its own copy of every helper, whose unused arguments LLVM can then drop."""

    def _optimize_functions(self, _module: Any) -> None:
        pass

    def finalize(self) -> None:
        libraries = self._linking_libraries
        for library in libraries:  # The list grows as it is read.
            libraries += {each: 0 for each in library._linking_libraries if each not in libraries}
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = True
        options.loop_unrolling = False  # Long vectors unroll what matters; other loops are short.
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class KernelCompiler(Compiler):
    """Compiles into a library that is optimised once."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Whole(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with collector_paused():
            return super().compile_extra(function)


@functools.cache
def translate(function: Callable[..., Any], arguments: tuple[Any, ...], inline: bool) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", inline
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = (_Unoptimised if inline else _Uninlined)(target.codegen(), function.__qualname__)
    result = compiler.compile_extra(
        typing, target, function, arguments, None, flags, {}, library, Compiler
    )
    # Callers need only the code. Kept, numba's notes would slow every collection, and the exit.
    result.fndesc.typemap = result.fndesc.calltypes = None
    result = result._replace(type_annotation=None, metadata=None, call_helper=None)
    gc.collect(0)  # What this translation left is freed soonest now, while it is in the cache.
    return result


def emit_call(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    """In an operation's own code, call a helper with `values` of the types `kinds`."""
    helper = context.typing_context.resolve_value_type(function)
    signature = helper.get_call_type(context.typing_context, kinds, {})
    return context.get_function(helper, signature)(builder, values)


def _plain(argument: Any) -> Any:
    """One type for every signed integer, so that they share one translation."""
    argument = types.unliteral(argument)
    return types.int64 if argument in types.signed_domain else argument


def register(name: Callable[..., Any], choose: Callable[..., Any], *, inline: bool) -> None:
    """Compile calls of `name` as calls of the function that `choose` picks for the first type."""

    class Template(templates.AbstractTemplate):
        key = name

        def generic(self, args: Any, keywords: Any) -> Any:
            function = choose(args[0] if args else None)
            signature = inspect.signature(function)
            bound = signature.bind(*args, **keywords)
            arguments = tuple(
                _plain(bound.arguments.get(key, types.Omitted(parameter.default)))
                for key, parameter in signature.parameters.items()
            )
            return translate(function, arguments, inline).signature.replace(pysig=signature)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = choose(signature.args[0] if args else None)
        result = translate(function, tuple(signature.args), inline)
        context.add_linking_libs([result.library])
        context = for_inlining(context) if inline else context
        return context.call_internal(builder, result.fndesc, signature, args)

    templates.infer_global(name, types.Function(Template))
    lower_builtin(name, types.VarArg(types.Any))(lower)
