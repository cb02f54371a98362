"""The vector type, and what the target offers for it."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

_triple, _cpu, _features = cpu_target.target_context.codegen().magic_tuple()
FEATURES = frozenset(name[1:] for name in _features.split(",") if name.startswith("+"))
IS_X86 = _triple.startswith("x86_64")

#: Float32 lanes in one hardware register.
NATIVE = 16 if "avx512bw" in FEATURES else 8 if "avx2" in FEATURES else 4
#: Lanes in a vector, unless stated.
WIDTH = max(8, NATIVE)
#: How many float32 vectors fit in the registers.
REGISTERS = (16 if IS_X86 and NATIVE < 16 else 32) * NATIVE // WIDTH
#: Whether int16 is added so much faster than it is multiplied that `crossed_dot` pays.
SLOW_PRODUCTS = IS_X86 and (NATIVE == 4 or _cpu in ("znver1", "znver2"))

I32, I64 = ir.IntType(32), ir.IntType(64)
#: A function that writes LLVM instructions.
Emit = Callable[..., Any]


class Vector(types.Type):
    """`lanes` elements of `dtype`, held as `count` LLVM vectors of `width` lanes."""

    def __init__(self, dtype: Any, lanes: int, width: int = WIDTH) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.width = min(lanes, width)
        self.count = lanes // self.width
        super().__init__(f"Vector({dtype}, {self.count}x{self.width})")

    def of(self, dtype: Any) -> Vector:
        return Vector(dtype, self.lanes, self.width)

    def part_type(self) -> Any:
        if isinstance(self.dtype, types.Float):
            element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        else:
            element = ir.IntType(1 if self.dtype == types.boolean else self.dtype.bitwidth)
        return ir.VectorType(element, self.width)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(vector.part_type(), vector.count))


def operation(definition: Callable[..., Any]) -> Any:
    """Declare an operation for kernels, from a function that types and lowers it."""
    return intrinsic(prefer_literal=True)(definition)


def lane_count(lanes: Any) -> int | None:
    """The value of an optional, constant argument that gives a number of lanes."""
    if lanes is None or isinstance(lanes, types.Omitted | types.NoneType):
        return WIDTH
    return lanes.literal_value if isinstance(lanes, types.IntegerLiteral) else None


def split(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> list[Any]:
    """The parts of a value, which is repeated if it is a scalar or shorter than `wanted`."""
    if isinstance(given, Vector):
        parts = [builder.extract_value(value, i) for i in range(given.count)]
        return parts * (wanted.count // given.count)
    scalar = context.cast(builder, value, given, wanted.dtype)
    return [broadcast(builder, scalar, wanted.width)] * wanted.count


def join(builder: Any, parts: Sequence[Any]) -> Any:
    return cgutils.pack_array(builder, parts)


def broadcast(builder: Any, scalar: Any, width: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined)
    return shuffle(builder, builder.insert_element(blank, scalar, I32(0)), None, [0] * width)


def shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    second = ir.Constant(first.type, ir.Undefined) if second is None else second
    return builder.shuffle_vector(first, second, indices(lanes))


def permute(builder: Any, part: Any, order: Any) -> Any:
    """``part[order % WIDTH]``, for elements of four bytes."""
    if NATIVE == WIDTH:
        name = "llvm.x86.avx512.permvar.si.512" if WIDTH == 16 else "llvm.x86.avx2.permd"
        moved = call(builder, name, order.type, builder.bitcast(part, order.type), order)
        return builder.bitcast(moved, part.type)
    result, order = part, builder.and_(order, order.type(WIDTH - 1))
    for lane in map(I32, range(WIDTH)):
        element = builder.extract_element(part, builder.extract_element(order, lane))
        result = builder.insert_element(result, element, lane)
    return result


def indices(values: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(I32, len(values)), list(values))


def suffix(vector_type: Any) -> str:
    """How LLVM spells a vector type in the name of an intrinsic."""
    return f"v{vector_type.count}{vector_type.element.intrinsic_name}"


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call an LLVM intrinsic or a C function by name."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)
