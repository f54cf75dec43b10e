"""Intrinsics that reduce arrays, as implicit loops with their real operations."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from estimator.frontends.fortran.folding import TRUE, ZERO, add, compare, constant, known, op
from estimator.frontends.fortran.intrinsics import inquiry
from estimator.frontends.fortran.lowering.arrays import (
    elementwise,
    nest,
    pinned,
    scratch,
    tabulated,
)
from estimator.frontends.fortran.lowering.constants import number
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import with_kind
from estimator.frontends.fortran.lowering.objects import converted, fill, put, stored
from estimator.frontends.fortran.lowering.operators import arithmetic, binary, comparison, truth
from estimator.frontends.fortran.symbols.operands import Operand, Position
from estimator.frontends.fortran.symbols.types import LOGICAL, Inexpressible, common_type
from estimator.ir.nodes import INT, LONG, Expr

Whole = Callable[[Sequence[Expr], Callable[[Position], Position]], Operand]


def _along(cx: Context, array: Operand, dim: Operand | None, whole: Whole) -> Operand:
    """`whole` reduces a shape, given the place in the array of each position in it."""
    if not array.rank:
        raise Inexpressible("a reduction of something that is not an array")
    if dim is None or array.rank == 1:
        return whole(array.shape, lambda position: position)
    at = inquiry.axis(array, dim)

    def one(rest: Position) -> Operand:
        return whole([array.shape[at]], lambda inner: [*rest[:at], *inner, *rest[at:]])

    shape = array.shape[:at] + array.shape[at + 1 :]
    with cx.block():
        type = one([ZERO] * len(shape)).type
    result = scratch(cx, type, shape)
    with nest(cx, result.shape) as rest:
        put(cx, result.at(rest), one(rest))
    return result


def _sorted_out(dim: Operand | None, mask: Operand | None) -> tuple[Operand | None, Operand | None]:
    """A mask may stand second, in the place of DIM."""
    return (None, dim) if dim and dim.type.base == "logical" else (dim, mask)


def _start(name: str, cx: Context, array: Operand) -> Operand:
    if name in ("max", "min"):
        huge = inquiry.FUNCTIONS["huge"](cx, array)
        lowest = op("bitnot" if array.type.base == "integer" else "neg", huge.type.ir, huge.scalar)
        return Operand(array.type, lowest) if name == "max" else huge
    return number({"mul": 1, "and": 1, "bitand": -1}.get(name, 0), array.type)


def _fold(
    name: str, cx: Context, array: Operand, dim: Operand | None = None, mask: Operand | None = None
) -> Operand:
    dim, mask = _sorted_out(dim, mask)
    start = _start(name, cx, array)
    if array.items is not None and not mask and (not dim or array.rank == 1):
        return reduce(
            partial(arithmetic, name), (Operand(array.type, i) for i in array.items), start
        )
    source, chosen = tabulated(cx, array), mask and tabulated(cx, pinned(cx, mask))

    def whole(shape: Sequence[Expr], place: Callable[[Position], Position]) -> Operand:
        total = cx.temporary(array.type.ir, start.scalar)
        with (
            nest(cx, shape) as position,
            cx.when(truth(chosen.at(place(position))) if chosen else TRUE),
        ):
            element = source.at(place(position)).scalar
            # The element first, so that `and` and `or` compute every one.
            operands = (element, total) if name in ("and", "or") else (total, element)
            cx.store(total, op(name, total.type, *operands))
        return Operand(array.type, total)

    return _along(cx, array, dim, whole)


def _logical(name: str, cx: Context, mask: Operand, dim: Operand | None = None) -> Operand:
    return _fold(name, cx, mask, dim)


def _count(
    cx: Context, mask: Operand, dim: Operand | None = None, kind: Operand | None = None
) -> Operand:
    type = with_kind(cx, "integer", kind)
    return _fold(
        "add", cx, elementwise(cx, [mask], lambda m: Operand(type, converted(m, type))), dim
    )


def _locate(
    name: str,
    cx: Context,
    array: Operand,
    dim: Operand | None = None,
    mask: Operand | None = None,
    kind: Operand | None = None,
    back: Operand | None = None,
    sought: Operand | None = None,
) -> Operand:
    """The first position that no other beats by the comparison `name`, or that holds `sought`."""
    dim, mask = _sorted_out(dim, mask)
    type, source = with_kind(cx, "integer", kind), tabulated(cx, array)
    chosen, wanted = mask and tabulated(cx, pinned(cx, mask)), sought and pinned(cx, sought)
    backwards = bool(back and known(back.scalar))

    def whole(shape: Sequence[Expr], place: Callable[[Position], Position]) -> Operand:
        found = [cx.temporary(LONG, ZERO) for _ in shape]
        best = wanted or Operand(array.type, address=scratch(cx, array.type).place)
        if not wanted:
            put(cx, best, number(0))
        with (
            nest(cx, shape, backwards) as position,
            cx.when(truth(chosen.at(place(position))) if chosen else TRUE),
        ):
            element = pinned(cx, source.at(place(position)))
            tests = compare("eq", found[0], ZERO), comparison(name, element, best).scalar
            with cx.when(op("and" if wanted else "or", INT, *tests)):
                for index, at in zip(found, position, strict=True):
                    cx.store(index, add(at, 1))
                if not wanted:
                    put(cx, best, element)
        if dim:
            return Operand(type, converted(Operand(type, found[0]), type))
        return inquiry.vector(cx, type, found)

    return _along(cx, array, dim, whole)


def _findloc(
    cx: Context, array: Operand, value: Operand, *rest: Operand, **named: Operand
) -> Operand:
    if len(rest) > 4 or not named.keys() <= {"dim", "mask", "kind", "back"}:
        raise Inexpressible("a call of `findloc` with arguments that it does not have")
    given = dict(zip(("dim", "mask", "kind", "back"), rest, strict=False)) | named
    return _locate("eq", cx, array, sought=value, **given)


def _times(a: Operand, b: Operand) -> Operand:
    return binary(".and." if a.type.base == "logical" else "*", a, b)


def _dot_product(cx: Context, vector_a: Operand, vector_b: Operand) -> Operand:
    def term(a: Operand, b: Operand) -> Operand:
        if a.type.base == "complex":
            a = Operand(a.type, op("conj", a.type.ir, a.scalar))
        return _times(a, b)

    terms = elementwise(cx, [vector_a, vector_b], term)
    return _fold("or" if terms.type == LOGICAL else "add", cx, terms)


def _norm2(cx: Context, x: Operand, dim: Operand | None = None) -> Operand:
    def square(element: Operand) -> Operand:
        held = pinned(cx, element)
        return _times(held, held)

    sums = _fold("add", cx, elementwise(cx, [x], square), dim)
    return elementwise(cx, [sums], lambda s: Operand(s.type, op("sqrt", s.type.ir, s.scalar)))


def _matmul(cx: Context, matrix_a: Operand, matrix_b: Operand) -> Operand:
    """Column by column, with the rows innermost, so that every access has unit stride."""
    if {matrix_a.rank, matrix_b.rank} not in ({2}, {1, 2}):
        raise Inexpressible("MATMUL of operands that are not matrices")
    a, b = stored(cx, matrix_a), stored(cx, matrix_b)
    rows, columns = a.shape[:-1], b.shape[1:]
    type = common_type(a.type, b.type)
    result = scratch(cx, type, rows + columns)
    fill(cx, result, Operand(type, constant(0, type.ir)))
    with nest(cx, (*rows, b.shape[0], *columns)) as position:
        row, k, column = position[: len(rows)], position[len(rows)], position[len(rows) + 1 :]
        total, term = result.at([*row, *column]), _times(a.at([*row, k]), b.at([k, *column]))
        put(cx, total, binary(".or." if type.base == "logical" else "+", total, term))
    return result


_FOLDS = {"sum": "add", "product": "mul", "maxval": "max", "minval": "min"}
_FOLDS |= {"iall": "bitand", "iany": "bitor", "iparity": "bitxor"}
FUNCTIONS: dict[str, Callable[..., Operand]] = {
    **{intrinsic: partial(_fold, name) for intrinsic, name in _FOLDS.items()},
    "all": partial(_logical, "and"),
    "any": partial(_logical, "or"),
    "parity": partial(_logical, "bitxor"),
    "count": _count,
    "maxloc": partial(_locate, "gt"),
    "minloc": partial(_locate, "lt"),
    "findloc": _findloc,
    "dot_product": _dot_product,
    "norm2": _norm2,
    "matmul": _matmul,
}
