"""Explicit vectors for kernels, lowered by LLVM to whatever the target has.

A vector has an element type and a lane count, `WIDTH` unless stated. One with more lanes is held
in several registers, and a loop over it is unrolled for free. Arithmetic, comparison and bit
operators work lane by lane; a scalar operand is converted and repeated, and so is a shorter vector.
``vector[i]`` reads a lane. A lane count is a literal or a global name, not an expression.
Arrays are C-contiguous and addressed by flat index.
"""

from fastclust._runtime.simd.arithmetic import (
    convert,
    fma,
    maximum,
    minimum,
    pair_dot,
    reinterpret,
    round_to_int,
    select,
    sqrt,
)
from fastclust._runtime.simd.lanes import (
    bits,
    compress,
    count_bits,
    expand,
    greatest,
    lane_numbers,
    least,
    lowest_bit,
    splat,
    total,
    two_least,
)
from fastclust._runtime.simd.memory import (
    gather,
    load,
    load_first,
    prefetch,
    spread,
    store,
    store_first,
)
from fastclust._runtime.simd.vector import REGISTERS, WIDTH

__all__ = [
    "REGISTERS",
    "WIDTH",
    "bits",
    "compress",
    "convert",
    "count_bits",
    "expand",
    "fma",
    "gather",
    "greatest",
    "lane_numbers",
    "least",
    "load",
    "load_first",
    "lowest_bit",
    "maximum",
    "minimum",
    "pair_dot",
    "prefetch",
    "reinterpret",
    "round_to_int",
    "select",
    "splat",
    "spread",
    "sqrt",
    "store",
    "store_first",
    "total",
    "two_least",
]
