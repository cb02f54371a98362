"""Operations that treat each lane alone."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, type_callable

from fastclust._runtime.simd.vector import (
    FEATURES,
    I32,
    IS_X86,
    NATIVE,
    Emit,
    Vector,
    call,
    join,
    operation,
    shuffle,
    split,
    suffix,
)


def _is_float(part: Any) -> bool:
    return not isinstance(part.type.element, ir.IntType)


def _widest(*operands: Any) -> Vector | None:
    """The type in which operands meet, or None if they cannot."""
    vectors = [operand for operand in operands if isinstance(operand, Vector)]
    if len({(vector.dtype, vector.width) for vector in vectors}) != 1:
        return None
    return max(vectors, key=lambda vector: vector.lanes)


def _lowering(emit: Emit) -> Emit:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        common = _widest(*signature.args)
        assert common is not None
        typed = zip(args, signature.args, strict=True)
        columns = [split(context, builder, value, given, common) for value, given in typed]
        return join(builder, [emit(builder, *parts) for parts in zip(*columns, strict=True)])

    return lower


def _lanewise(emit: Emit, *operands: Any, dtype: Any = None) -> Any:
    if (common := _widest(*operands)) is None:
        return None
    return common.of(dtype or common.dtype)(*operands), _lowering(emit)


def _define_operator(functions: list[Any], emit: Emit, dtype: Any = None) -> None:
    def typer(left: Any, right: Any) -> Vector | None:
        common = _widest(left, right)
        return common and common.of(dtype or common.dtype)

    for function in functions:
        type_callable(function)(lambda _context: typer)
        for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *pair)(_lowering(emit))


def _instruction(integer: str, real: str) -> Emit:
    return lambda builder, a, b: getattr(builder, real if _is_float(a) else integer)(a, b)


def _comparison(symbol: str) -> Emit:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        real = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        return (real if _is_float(a) else builder.icmp_signed)(symbol, a, b)

    return emit


for _name, _integer, _real in [
    ("add", "add", "fadd"),
    ("sub", "sub", "fsub"),
    ("mul", "mul", "fmul"),
    ("truediv", "", "fdiv"),
    ("and", "and_", ""),
    ("or", "or_", ""),
    ("lshift", "shl", ""),
    ("rshift", "ashr", ""),
]:
    _functions = [getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")]
    _define_operator(_functions, _instruction(_integer, _real))

for _name, _symbol in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():
    _define_operator([getattr(operator, _name)], _comparison(_symbol), types.boolean)


def emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_comparison("<")(builder, a, b), a, b)


def emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_comparison(">")(builder, a, b), a, b)


def _llvm(name: str) -> Emit:
    return lambda builder, a, *rest: call(
        builder, f"llvm.{name}.{suffix(a.type)}", a.type, a, *rest
    )


@operation
def minimum(_typing: Any, a: Any, b: Any) -> Any:
    """``a if a < b else b``."""
    return _lanewise(emit_minimum, a, b)


@operation
def maximum(_typing: Any, a: Any, b: Any) -> Any:
    """``a if a > b else b``."""
    return _lanewise(emit_maximum, a, b)


@operation
def fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, fused where the target can."""
    return _lanewise(_llvm("fmuladd"), a, b, c)


@operation
def add_squared_gap(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``(a - b)**2 + c``. As one operation, it needs no registers for all the gaps at once."""

    def emit(builder: Any, a: Any, b: Any, c: Any) -> Any:
        gap = builder.fsub(a, b)
        return _llvm("fmuladd")(builder, gap, gap, c)

    return _lanewise(emit, a, b, c)


@operation
def exact_fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` with one rounding, however slow the target makes that."""
    return _lanewise(_llvm("fma"), a, b, c)


@operation
def absolute(_typing: Any, a: Any) -> Any:
    return _lanewise(_llvm("fabs"), a)


@operation
def sqrt(_typing: Any, a: Any) -> Any:
    return _lanewise(_llvm("sqrt"), a)


@operation
def select(_typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """``a if mask else b``; at least one of `a` and `b` is a vector."""
    if (result := _widest(a, b)) is None:
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = zip(args, signature.args, strict=True)
        columns = [split(context, builder, value, given, result) for value, given in typed]
        return join(builder, [builder.select(*parts) for parts in zip(*columns, strict=True)])

    return result(mask, a, b), lower


def _change_type(vector: Any, kind: Any, instruction: str) -> Any:
    result = vector.of(kind.instance_type)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts = split(context, builder, args[0], vector, vector)
        return join(builder, [getattr(builder, instruction)(p, result.part_type()) for p in parts])

    return result(vector, kind), lower


@operation
def convert(_typing: Any, vector: Any, kind: Any) -> Any:
    """The same values as `kind`, such as ``np.float32``. Integers count as signed."""
    given, wanted = vector.dtype, kind.instance_type
    if given == wanted:
        return _change_type(vector, kind, "bitcast")
    wider = wanted.bitwidth > given.bitwidth
    instruction = {
        (True, True): "fpext" if wider else "fptrunc",
        (True, False): "fptosi",
        (False, True): "sitofp",
        (False, False): "sext" if wider else "trunc",
    }[isinstance(given, types.Float), isinstance(wanted, types.Float)]
    return _change_type(vector, kind, instruction)


@operation
def reinterpret(_typing: Any, vector: Any, kind: Any) -> Any:
    """The same bits as `kind`, a type of equal size."""
    return _change_type(vector, kind, "bitcast")


@operation
def add_to_bits(_typing: Any, a: Any, steps: Any) -> Any:
    """The floats so many `steps` further from zero. One step below +0 is NaN."""

    def emit(builder: Any, part: Any) -> Any:
        integers = ir.VectorType(ir.IntType(a.dtype.bitwidth), a.width)
        moved = builder.add(builder.bitcast(part, integers), integers(steps.literal_value))
        return builder.bitcast(moved, part.type)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return join(builder, [emit(builder, p) for p in split(context, builder, args[0], a, a)])

    return a(a, steps), lower


@operation
def round_product(_typing: Any, a: Any, b: Any) -> Any:
    """The nearest int32 to ``a * b``, in float32's precision.

    Products that are NaN or beyond 2**22 in size give some number beyond that.
    """

    def emit(builder: Any, a: Any, b: Any) -> Any:
        integers, floats = (ir.VectorType(kind, a.type.count) for kind in (I32, ir.FloatType()))
        if a.type != floats:
            a, b = builder.fptrunc(builder.fmul(a, b), floats), floats(1.0)
        # Adding 1.5 * 2**23 rounds, and leaves the integer in the low bits.
        shift = ir.Constant(a.type, 1.5 * 2**23)
        shifted = builder.bitcast(_llvm("fmuladd")(builder, a, b, shift), integers)
        return builder.sub(shifted, builder.bitcast(shift, integers))

    return _lanewise(emit, a, b, dtype=types.int32)


def _emit_pair_dot(builder: Any, a: Any, b: Any, c: Any) -> Any:
    width = a.type.count
    if width == NATIVE and ("avx512vnni" if width == 16 else "avxvnni") in FEATURES:
        return call(builder, f"llvm.x86.avx512.vpdpwssd.{32 * width}", a.type, c, a, b)
    a, b = (builder.bitcast(x, ir.VectorType(ir.IntType(16), 2 * width)) for x in (a, b))
    if width == NATIVE and IS_X86:
        name = "avx512.pmaddw.d.512" if width == 16 else "avx2.pmadd.wd"
        return builder.add(c, call(builder, f"llvm.x86.{name}", c.type, a, b))
    wide = ir.VectorType(I32, 2 * width)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    even, odd = (shuffle(builder, products, None, range(i, 2 * width, 2)) for i in (0, 1))
    return builder.add(c, builder.add(even, odd))


@operation
def pair_dot(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a0 * b0 + a1 * b1 + c``, where each int32 lane of `a` and `b` holds two int16."""
    return _lanewise(_emit_pair_dot, a, b, c)


@operation
def crossed_dot(_typing: Any, a: Any, b: Any, u: Any, v: Any, c: Any) -> Any:
    """`pair_dot` of ``a + v`` and ``b + u``, whose halves must stay within int16.

    That is ``a.u + b.v + c`` for half the products, if `c` takes away ``a.b + u.v`` (Winograd).
    """

    def emit(builder: Any, *parts: Any) -> Any:
        halves, c = ir.VectorType(ir.IntType(16), 2 * parts[0].type.count), parts[4]
        a, b, u, v = (builder.bitcast(part, halves) for part in parts[:4])
        left, right = (builder.bitcast(builder.add(*pair), c.type) for pair in ((a, v), (b, u)))
        return _emit_pair_dot(builder, left, right, c)

    return _lanewise(emit, a, b, u, v, c)
