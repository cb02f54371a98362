"""Reading an array's fields and elements from its LLVM value.

numba copies the array's record to the stack for each of these, and LLVM then takes it off again,
which together is a large part of the time to compile a kernel.
"""

import functools
from typing import Any

from numba.core import cgutils, lowering, types
from numba.core.datamodel import default_manager

_FIELD_NAMES = {"shape": "shape", "size": "nitems"}


def field_of(builder: Any, kind: Any, array: Any, name: str) -> Any:
    """The `data`, `nitems`, `shape` or `strides` of an array whose type is `kind`."""
    return default_manager[kind].get(builder, array, name)


def _picks_element(kind: Any, index: Any) -> bool:
    indices = index if isinstance(index, types.BaseTuple) else [index]
    return (
        isinstance(kind, types.Array)
        and kind.layout == "C"
        and len(indices) == kind.ndim > 0
        and all(isinstance(each, types.Integer) and each.bitwidth == 64 for each in indices)
    )


class ArrayLower(lowering.Lower):
    """Lowers the commonest uses of arrays, and leaves the others to numba."""

    context: Any

    def _cast(self, variable: Any, kind: Any) -> Any:
        name = variable.name
        return self.context.cast(self.builder, self.loadvar(name), self.typeof(name), kind)

    def _element(self, array: Any, index: Any, signature: Any) -> Any:
        (kind, index_kind), builder = signature.args[:2], self.builder
        field = functools.partial(field_of, builder, kind, self.loadvar(array.name))
        indices, kinds = [self._cast(index, index_kind)], [index_kind]
        if isinstance(index_kind, types.BaseTuple):
            indices, kinds = cgutils.unpack_tuple(builder, indices[0]), list(index_kind)
        return cgutils.get_item_pointer2(
            self.context,
            builder,
            field("data"),
            cgutils.unpack_tuple(builder, field("shape")),
            (),
            "C",
            indices,
            wraparound=any(each.signed for each in kinds),
            boundscheck=self.context.enable_boundscheck,
        )

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not _picks_element(*signature.args):
            return super().lower_getitem(resty, expr, value, index, signature)
        dtype, pointer = signature.args[0].dtype, self._element(value, index, signature)
        element = self.context.unpack_value(self.builder, dtype, pointer, _alignment(signature))
        return self.context.cast(self.builder, element, dtype, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if not (_picks_element(*signature.args[:2]) and signature.args[0].mutable):
            return super().lower_setitem(target, index, value, signature)
        dtype, pointer = signature.args[0].dtype, self._element(target, index, signature)
        element = self._cast(value, dtype)
        return self.context.pack_value(self.builder, dtype, element, pointer, _alignment(signature))

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "getattr" and expr.attr in _FIELD_NAMES:
            kind, name = self.typeof(expr.value.name), _FIELD_NAMES[expr.attr]
            if isinstance(kind, types.Array) and kind.ndim:
                return field_of(self.builder, kind, self.loadvar(expr.value.name), name)
        if expr.op == "getattr" and expr.attr == "itemsize":  # so that a test of it costs nothing
            kind = self.typeof(expr.value.name)
            if isinstance(kind, types.Array) and isinstance(kind.dtype, types.Number):
                return self.context.get_constant(resty, kind.dtype.bitwidth // 8)
        return super().lower_expr(resty, expr)


def _alignment(signature: Any) -> int | None:
    return None if signature.args[0].aligned else 1
