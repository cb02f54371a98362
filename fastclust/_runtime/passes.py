"""numba's compiler, less the steps that kernels do not need, which would lengthen a first run."""

import functools
import operator
from typing import Any

from numba.core import compiler, lowering, typed_passes
from numba.core.compiler_machinery import register_pass

#: These serve closures, array expressions, reference counts and reports.
_UNUSED = frozenset(
    {
        "with_lifting",
        "inline_closure_likes",
        "Rewrite dynamic raises",
        "make_function_op_code_to_jit_function",
        "inline_inlinables",
        "find_literally",
        "literal_unroll",
        "LiteralPropagation",
        "inline_overloads",
        "nopython_rewrites",
        "nopython_supported_feature_validation",
        "ir_legalization",
        "annotate_types",
        "dump_parfor_diagnostics",
    }
)


class _Remembering:
    """A typing context that works out each kind of call once."""

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        key = function, tuple(args), tuple(dict(keywords).items())
        if key not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, args, keywords)
        return self._signatures[key]


_remembering = functools.cache(_Remembering)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Typing(typed_passes.NopythonTypeInference):
    """Unlike numba's, it lets a function return an array that it took from an arena."""

    _name = "fastclust_typing"

    def run_pass(self, state: Any) -> bool:
        context = _remembering(state.typingctx)
        state.typemap, state.return_type, state.calltypes, _ = typed_passes.type_inference_stage(
            context, state.targetctx, state.func_ir, state.args, state.return_type
        )
        return True


class _WholeArguments:
    """Stands in for numba's packer, which takes every tuple and array apart at each call."""

    def __init__(self, context: Any, kinds: Any) -> None:
        self.argument_types = [context.get_value_type(kind) for kind in kinds]

    def as_arguments(self, _builder: Any, values: Any) -> Any:
        return values

    from_arguments = as_arguments

    def assign_names(self, _arguments: Any, _names: Any) -> None:
        pass


def for_inlining(context: Any) -> Any:
    """The context in which to declare and call a function that is always inlined."""
    return context.subtarget(get_arg_packer=functools.partial(_WholeArguments, context))


class _Lower(lowering.Lower):
    context: Any

    def setup_function(self, fndesc: Any) -> None:
        context = self.context
        if self.flags.forceinline:
            self.context = for_inlining(context)
        super().setup_function(fndesc)
        if not self.flags.forceinline:  # Or else spilled vectors would straddle cache lines.
            self.function.attributes.alignstack = 64
        self._own_convention, self.context = self.context.call_conv, context

    def extract_function_arguments(self) -> Any:
        kinds = self.fndesc.argtypes
        self.fnargs = self._own_convention.decode_arguments(self.builder, kinds, self.function)
        return self.fnargs

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Only a power has code of its own for a constant operand, so others look for none."""
        if op is operator.pow:
            return super().lower_binop(resty, expr, op)
        context, signature = self.context, self.fndesc.calltypes[expr]
        function = context.typing_context.resolve_value_type(op)
        operands = [
            context.cast(self.builder, self.loadvar(side.name), self.typeof(side.name), kind)
            for side, kind in zip((expr.lhs, expr.rhs), signature.args, strict=True)
        ]
        exact = _remembering(context.typing_context).resolve_function_type(
            function, signature.args, {}
        )
        result = context.get_function(function, exact)(self.builder, operands)
        return context.cast(self.builder, result, signature.return_type, resty)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "fastclust_lowering"
    lowering_class = _Lower


class Compiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        ours = {typed_passes.NopythonTypeInference: _Typing, typed_passes.NativeLowering: _Lowering}
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (ours.get(step, step), description)
            for step, description in pipeline.passes
            if step.name() not in _UNUSED
        ]
        return [pipeline]
