"""Intrinsics that ask about an object's bounds or its type's model, and never read its value."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from estimator.frontends.fortran import folding
from estimator.frontends.fortran.folding import NULL, ONE, TRUE, ZERO, compare, long, op, product
from estimator.frontends.fortran.intrinsics.strings import integer
from estimator.frontends.fortran.lowering.arrays import constant_array, contiguity, scratch
from estimator.frontends.fortran.lowering.constants import number
from estimator.frontends.fortran.lowering.context import Context, whole
from estimator.frontends.fortran.lowering.layout import dynamic_size, with_kind
from estimator.frontends.fortran.symbols.operands import Dimension, Operand
from estimator.frontends.fortran.symbols.types import INDEX, LOGICAL, DataType, Inexpressible
from estimator.ir.nodes import LONG, Const, Expr


class _Model(NamedTuple):
    digits: int
    precision: int
    range: int
    maxexponent: int


_REALS = {
    4: _Model(24, 6, 37, 128),
    8: _Model(53, 15, 307, 1024),
    10: _Model(64, 18, 4931, 16384),
    16: _Model(113, 33, 4931, 16384),
}
_INTEGER_RANGES = {1: 2, 2: 4, 4: 9, 8: 18, 16: 38}


def vector(cx: Context, type: DataType, values: Sequence[Expr]) -> Operand:
    values = [folding.convert(value, type.ir) for value in values]
    if all(map(folding.is_constant, values)):
        return constant_array(type, [long(len(values))], values)
    result = scratch(cx, type, [long(len(values))])
    for at, value in enumerate(values):
        cx.store(result.at([long(at)]).load, value)
    return result


def axis(array: Operand, dim: Operand) -> int:
    at = whole(dim.scalar) - 1
    if at not in range(array.rank):
        raise Inexpressible(f"dimension {at + 1} of an array of rank {array.rank}")
    return at


def _bounds(
    pick: Callable[[Dimension], Expr],
    cx: Context,
    array: Operand,
    dim: Operand | None = None,
    kind: Operand | None = None,
) -> Operand:
    if dim is None:
        return vector(cx, with_kind(cx, "integer", kind), [pick(d) for d in array.dimensions])
    if isinstance(dim.scalar, Const):
        return integer(cx, pick(array.dimensions[axis(array, dim)]), kind)
    chosen, value = cx.once(dim.scalar), long(0)
    for at, dimension in enumerate(array.dimensions, 1):
        if dimension.extent is not None or pick is _lower:
            value = op("select", LONG, compare("eq", chosen, long(at)), pick(dimension), value)
    return integer(cx, value, kind)


def _lower(dimension: Dimension) -> Expr:
    return ONE if dimension.extent == ZERO else dimension.lower


def _upper(dimension: Dimension) -> Expr:
    return ZERO if dimension.extent == ZERO else dimension.upper


def _size(
    cx: Context, array: Operand, dim: Operand | None = None, kind: Operand | None = None
) -> Operand:
    if dim is None:
        return integer(cx, product(array.shape), kind)
    return _bounds(lambda dimension: dimension.size, cx, array, dim, kind)


def _sizeof(cx: Context, x: Operand) -> Operand:
    return Operand(INDEX, product([dynamic_size(x), *x.shape]))


def _present(cx: Context, a: Operand) -> Operand:
    return Operand(LOGICAL, compare("ne", a.presence, NULL) if a.presence else TRUE)


def _model(x: Operand) -> _Model:
    if x.type.base == "integer":
        return _Model(8 * x.type.kind - 1, 0, _INTEGER_RANGES[x.type.kind], 0)
    if x.type.base not in ("real", "complex"):
        raise Inexpressible(f"the numeric model of a {x.type.base} value")
    return _REALS[x.type.kind]


def _huge(cx: Context, x: Operand) -> Operand:
    if x.type.base == "integer":
        return number((1 << _model(x).digits) - 1, x.type)
    return number((2 - 2.0**-23) * 2.0**127 if x.type.kind == 4 else sys.float_info.max, x.type)


def _selected_real_kind(
    cx: Context, p: Operand | None = None, r: Operand | None = None, radix: Operand | None = None
) -> Operand:
    precision, span = (whole(given.scalar) if given else 0 for given in (p, r))
    fitting = (kind for kind, m in _REALS.items() if m.precision >= precision and m.range >= span)
    return number(next(fitting, -1))


def _selected_int_kind(cx: Context, r: Operand) -> Operand:
    return number(next((k for k, most in _INTEGER_RANGES.items() if most >= whole(r.scalar)), -1))


def _images(cx: Context, *args: Operand) -> Operand:
    raise Inexpressible("an inquiry about coarray images")


FUNCTIONS: dict[str, Callable[..., Operand]] = {
    **dict.fromkeys(("this_image", "num_images", "image_index", "lcobound", "ucobound"), _images),
    "size": _size,
    "lbound": partial(_bounds, _lower),
    "ubound": partial(_bounds, _upper),
    "shape": lambda cx, source, kind=None: _bounds(lambda d: d.size, cx, source, None, kind),
    "rank": lambda cx, a: number(a.rank),
    "is_contiguous": lambda cx, array: Operand(LOGICAL, contiguity(array)),
    "present": _present,
    "kind": lambda cx, x: x if x.type.base == "unknown" else number(x.type.kind),
    "sizeof": _sizeof,
    "c_sizeof": _sizeof,
    "storage_size": lambda cx, a, kind=None: integer(cx, folding.mul(dynamic_size(a), 8), kind),
    "bit_size": lambda cx, i: number(_model(i).digits + 1, i.type),
    "radix": lambda cx, x: number(2),
    "digits": lambda cx, x: number(_model(x).digits),
    "precision": lambda cx, x: number(_model(x).precision),
    "range": lambda cx, x: number(_model(x).range),
    "maxexponent": lambda cx, x: number(_model(x).maxexponent),
    "minexponent": lambda cx, x: number(3 - _model(x).maxexponent),
    "epsilon": lambda cx, x: number(2.0 ** (1 - _model(x).digits), x.type),
    "tiny": lambda cx, x: number(2.0 ** (2 - min(_model(x).maxexponent, 1024)), x.type),
    "huge": _huge,
    "selected_real_kind": _selected_real_kind,
    "selected_int_kind": _selected_int_kind,
}
