"""Intrinsics that rearrange the elements of arrays."""

from collections.abc import Callable
from dataclasses import replace

from estimator.frontends.fortran.folding import (
    ONE,
    ZERO,
    add,
    all_of,
    compare,
    known,
    long,
    op,
    product,
    sub,
)
from estimator.frontends.fortran.intrinsics.inquiry import axis
from estimator.frontends.fortran.lowering.arrays import (
    as_vector,
    constant_array,
    flat_index,
    nest,
    pinned,
    rearranged,
    scratch,
    tabulated,
    unordered,
)
from estimator.frontends.fortran.lowering.constants import number, text
from estimator.frontends.fortran.lowering.context import Context, whole
from estimator.frontends.fortran.lowering.objects import copied, fill, put, stored
from estimator.frontends.fortran.lowering.operators import truth
from estimator.frontends.fortran.symbols.operands import Operand, Position, packed
from estimator.frontends.fortran.symbols.types import Inexpressible
from estimator.ir.nodes import LONG, Copy, Expr


def _entries(cx: Context, vector: Operand) -> list[Expr]:
    if vector.items is not None:
        return [long(item) for item in vector.items]
    size = whole(product(vector.shape))
    return [cx.snapshot(long(vector.at([long(at)]).scalar)) for at in range(size)]


def _flattened(cx: Context, array: Operand) -> Operand:
    array = stored(cx, array)
    return as_vector(array if array.contiguous else copied(cx, array))


def _transpose(cx: Context, matrix: Operand) -> Operand:
    source = tabulated(cx, matrix)
    if source.address is None or source.rank != 2:
        return rearranged(source, source.shape[::-1], lambda at: source.at(at[::-1]))
    dimensions = tuple(dimension._replace(lower=ONE) for dimension in source.dimensions[::-1])
    return Operand(
        source.type,
        address=source.address,
        dimensions=dimensions,
        contiguous=False,
        name=source.name,
        accesses=unordered(source),
    )


def _reshape(
    cx: Context,
    source: Operand,
    shape: Operand,
    pad: Operand | None = None,
    order: Operand | None = None,
) -> Operand:
    extents = _entries(cx, shape)
    axes = [whole(at) - 1 for at in _entries(cx, order)] if order else list(range(len(extents)))
    if sorted(axes) != list(range(len(extents))):
        raise Inexpressible("RESHAPE with an ORDER that is not a permutation")

    def index(position: Position) -> Expr:
        return flat_index([position[at] for at in axes], [extents[at] for at in axes])

    size = known(product(extents))
    if source.items is not None and size is not None and (not pad or pad.items):
        items = source.items + (pad.items * size if pad and pad.items else ())
        if len(items) >= size:
            picked = [items[whole(index(_position(flat, extents)))] for flat in range(size)]
            return constant_array(source.type, extents, picked)
    flat = _flattened(cx, source)
    if not pad:
        return rearranged(source, extents, lambda position: flat.at([index(position)]))
    padding, result = _flattened(cx, pad), scratch(cx, source.type, extents)
    with nest(cx, extents) as position:
        beyond = cx.once(sub(index(position), flat.shape[0]))
        put(cx, result.at(position), padding.at([op("modulo", LONG, beyond, padding.shape[0])]))
        with cx.when(compare("lt", beyond, ZERO)):
            put(cx, result.at(position), flat.at([index(position)]))
    return result


def _position(flat: int, extents: list[Expr]) -> Position:
    position = []
    for extent in extents:
        flat, at = divmod(flat, whole(extent))
        position.append(long(at))
    return position


def _spread(cx: Context, source: Operand, dim: Operand, ncopies: Operand) -> Operand:
    held = stored(cx, source) if source.rank else pinned(cx, source)
    at, copies = whole(dim.scalar) - 1, cx.once(op("max", LONG, long(ncopies.scalar), ZERO))
    shape = (*held.shape[:at], copies, *held.shape[at:])
    return rearranged(held, shape, lambda position: held.at([*position[:at], *position[at + 1 :]]))


def _cshift(cx: Context, array: Operand, shift: Operand, dim: Operand | None = None) -> Operand:
    source, by = tabulated(cx, array), stored(cx, shift) if shift.rank else pinned(cx, shift)
    at = axis(array, dim or number(1))

    def rule(position: Position) -> Operand:
        before, after = position[:at], position[at + 1 :]
        moved = add(position[at], by.at([*before, *after]).scalar)
        return source.at([*before, op("modulo", LONG, moved, source.shape[at]), *after])

    return rearranged(source, source.shape, rule)


def _eoshift(
    cx: Context,
    array: Operand,
    shift: Operand,
    boundary: Operand | None = None,
    dim: Operand | None = None,
) -> Operand:
    source, by = tabulated(cx, array), stored(cx, shift) if shift.rank else pinned(cx, shift)
    blank = text(b"") if array.type.base == "character" else number(0)
    edge = stored(cx, boundary) if boundary else blank
    at, result = axis(array, dim or number(1)), scratch(cx, array.type, array.shape)
    with nest(cx, result.shape) as position:
        before, after = position[:at], position[at + 1 :]
        moved = add(position[at], by.at([*before, *after]).scalar)
        with cx.block() as inside:
            put(cx, result.at(position), source.at([*before, moved, *after]))
        with cx.block() as outside:
            put(cx, result.at(position), edge.at([*before, *after]))
        within = all_of([compare("ge", moved, ZERO), compare("lt", moved, result.shape[at])])
        cx.branch(within, inside, outside)
    return result


def _pack(cx: Context, array: Operand, mask: Operand, vector: Operand | None = None) -> Operand:
    source, chosen = tabulated(cx, array), tabulated(cx, pinned(cx, mask))
    result = copied(cx, vector) if vector else scratch(cx, array.type, [product(array.shape)])
    taken = cx.temporary(LONG, ZERO)
    with nest(cx, source.shape) as position, cx.when(truth(chosen.at(position))):
        put(cx, result.at([taken]), source.at(position))
        cx.store(taken, add(taken, 1))
    return result if vector else replace(result, dimensions=packed(result.type.size, [taken]))


def _unpack(cx: Context, vector: Operand, mask: Operand, field: Operand) -> Operand:
    source, chosen = stored(cx, vector), tabulated(cx, mask)
    result, taken = scratch(cx, vector.type, mask.shape), cx.temporary(LONG, ZERO)
    fill(cx, result, field)
    with nest(cx, result.shape) as position, cx.when(truth(chosen.at(position))):
        put(cx, result.at(position), source.at([taken]))
        cx.store(taken, add(taken, 1))
    return result


def _transfer(cx: Context, source: Operand, mold: Operand, size: Operand | None = None) -> Operand:
    held = _flattened(cx, source) if source.rank else stored(cx, source)
    available, each = product([held.type.size, *held.shape]), mold.type.size
    enough = op("div", LONG, add(available, sub(each, 1)), each)
    result = scratch(cx, mold.type, [long(size.scalar)] if size else [enough] * bool(mold.rank))
    moved = op("min", LONG, available, product([each, *result.shape]))
    cx.emit(Copy(result.place, held.place, moved, cx.span))
    return result


FUNCTIONS: dict[str, Callable[..., Operand]] = {
    "transpose": _transpose,
    "reshape": _reshape,
    "spread": _spread,
    "cshift": _cshift,
    "eoshift": _eoshift,
    "pack": _pack,
    "unpack": _unpack,
    "transfer": _transfer,
}
