"""Explicit vectors for kernels, lowered by LLVM to whatever the target has.

A vector has an element type and a lane count, `WIDTH` unless stated. One with more lanes is held
in several registers, and a loop over it is unrolled for free. Arithmetic, comparison and bit
operators work lane by lane; a scalar operand is converted and repeated, and so is a shorter vector.
``vector[i]`` reads a lane. A lane count is a literal or a global name, not an expression.
Arrays are C-contiguous and addressed by flat index.
"""

from fastclust._runtime.simd.arithmetic import (
    absolute,
    add_squared_gap,
    convert,
    exact_fma,
    fma,
    maximum,
    minimum,
    pair_dot,
    reinterpret,
    round_to_int,
    select,
    sqrt,
)
from fastclust._runtime.simd.fetching import prefetch, prefetch_rows
from fastclust._runtime.simd.lanes import (
    any_set,
    bits,
    bits_of_each,
    chain,
    compress,
    count_bits,
    expand,
    from_bits,
    lane_numbers,
    lowest_bit,
    splat,
    transpose,
)
from fastclust._runtime.simd.memory import (
    load,
    load_each,
    load_first,
    load_rows,
    lookup,
    spread,
    spread_pairs,
    spread_rows,
    store,
    store_first,
    store_where,
)
from fastclust._runtime.simd.reductions import (
    add_pairs,
    fold,
    greatest,
    least,
    total,
    total_of_each,
    totals_of_each,
    two_least,
)
from fastclust._runtime.simd.vector import NATIVE, REGISTERS, WIDTH

__all__ = [
    "NATIVE",
    "REGISTERS",
    "WIDTH",
    "absolute",
    "add_pairs",
    "add_squared_gap",
    "any_set",
    "bits",
    "bits_of_each",
    "chain",
    "compress",
    "convert",
    "count_bits",
    "exact_fma",
    "expand",
    "fma",
    "fold",
    "from_bits",
    "greatest",
    "lane_numbers",
    "least",
    "load",
    "load_each",
    "load_first",
    "load_rows",
    "lookup",
    "lowest_bit",
    "maximum",
    "minimum",
    "pair_dot",
    "prefetch",
    "prefetch_rows",
    "reinterpret",
    "round_to_int",
    "select",
    "splat",
    "spread",
    "spread_pairs",
    "spread_rows",
    "sqrt",
    "store",
    "store_first",
    "store_where",
    "total",
    "total_of_each",
    "totals_of_each",
    "transpose",
    "two_least",
]
