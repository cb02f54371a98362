"""numba's compiler, less the steps that kernels do not need, which would lengthen a first run."""

import collections
import functools
import operator
from typing import Any

from numba.core import analysis, compiler, ir, ir_utils, ssa, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import register_pass
from numba.cpython.builtins import do_minmax

from fastclust._runtime.arrays import ArrayLower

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


def _comparison_of(function: Any, args: Any) -> Any:
    """For `min` or `max` of numbers, of which numba would compile a function for each type."""
    if not isinstance(function, types.Function) or len(args) < 2:
        return None
    numbers = all(isinstance(each, types.Integer | types.Float) for each in args)
    return {min: operator.lt, max: operator.gt}.get(function.typing_key) if numbers else None


class _Remembering:
    """A typing context that works out each kind of call once."""

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        if _comparison_of(function, args):
            kinds = list(map(types.unliteral, args))
            return self._context.unify_types(*kinds)(*kinds)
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


def _rewrite(state: Any, func_ir: Any) -> bool:
    """numba would also work out again where each variable dies, which only generators need."""
    state.func_ir, func_ir._definitions = func_ir, ir_utils.build_definitions(func_ir.blocks)
    return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _IntoSSA(untyped_passes.ReconstructSSA):
    _name = "fastclust_ssa"

    def run_pass(self, state: Any) -> bool:
        return _rewrite(state, ssa.reconstruct_ssa(state.func_ir))


@register_pass(mutates_CFG=False, analysis_only=False)
class _OutOfSSA(typed_passes.PreLowerStripPhis):
    _name = "fastclust_strip_phis"

    def run_pass(self, state: Any) -> bool:
        return _rewrite(state, self._strip_phi_nodes(state.func_ir))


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


class _Lower(ArrayLower):
    def _find_singly_assigned_variable(self) -> None:
        """Keep every variable out of memory whose one assignment comes before all its uses.

        numba does so only within a block, and LLVM is slow to take large tuples out again.
        """
        blocks = self.func_ir.blocks
        homes = collections.defaultdict(list)
        for label, block in blocks.items():
            for assignment in block.find_insts(ir.Assign):
                homes[assignment.target.name].append(label)
        home = {name: labels[0] for name, labels in homes.items() if len(labels) == 1}
        dominators = analysis.compute_cfg_from_blocks(blocks).dominators()
        for label, names in analysis.compute_use_defs(blocks).usemap.items():
            for name in names & home.keys():
                if not (home[name] < label and home[name] in dominators.get(label, ())):
                    del home[name]
        self._singly_assigned_vars = home.keys() - analysis.must_use_alloca(blocks)
        self._blk_local_varmap: dict[str, Any] = {}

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

    def lower_call(self, resty: Any, expr: Any) -> Any:
        context, signature = self.context, self.fndesc.calltypes[expr]
        comparison = _comparison_of(self.typeof(expr.func.name), signature.args)
        if not comparison:
            return super().lower_call(resty, expr)
        operands = list(map(self._cast, expr.args, signature.args, strict=True))
        result = do_minmax(context, self.builder, signature.args, operands, comparison)
        return context.cast(self.builder, result, signature.return_type, resty)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Only a power has code of its own for a constant operand, so others look for none."""
        if op is operator.pow:
            return super().lower_binop(resty, expr, op)
        context, signature = self.context, self.fndesc.calltypes[expr]
        function = context.typing_context.resolve_value_type(op)
        operands = list(map(self._cast, (expr.lhs, expr.rhs), signature.args, strict=True))
        exact = _remembering(context.typing_context).resolve_function_type(
            function, signature.args, {}
        )
        result = context.get_function(function, exact)(self.builder, operands)
        return context.cast(self.builder, result, signature.return_type, resty)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "fastclust_lowering"
    lowering_class = _Lower


def _run_pass(pipeline: Any, _index: int, step: Any, state: Any) -> None:
    """numba's own also times each step, checks its work, and analyses the code afresh."""
    step.analysis = pipeline._analysis
    step.run_pass(state)


class Compiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        ours = {
            untyped_passes.ReconstructSSA: _IntoSSA,
            typed_passes.NopythonTypeInference: _Typing,
            typed_passes.PreLowerStripPhis: _OutOfSSA,
            typed_passes.NativeLowering: _Lowering,
        }
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (ours.get(step, step), description)
            for step, description in pipeline.passes
            if step.name() not in _UNUSED
        ]
        pipeline._runPass = functools.partial(_run_pass, pipeline)
        return [pipeline]
