"""Array and structure constructors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from estimator.frontends.fortran import folding
from estimator.frontends.fortran.folding import ZERO, add, convert, long, product
from estimator.frontends.fortran.lowering.arguments import Actual
from estimator.frontends.fortran.lowering.arrays import constant_array, nest, scratch, tabulated
from estimator.frontends.fortran.lowering.assignment import assign, point
from estimator.frontends.fortran.lowering.constants import MAX_ITEMS, fitted, number
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import lay_out, resolve_type, text_length
from estimator.frontends.fortran.lowering.objects import component, initialise, put
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import (
    INTEGER,
    DataType,
    Derived,
    Inexpressible,
    character,
)
from estimator.frontends.fortran.syntax.tree import Constructor, ImpliedDo, Range, Term
from estimator.ir.nodes import INT, LONG, Const, Expr, For, Load

_UNROLLED = 64  # a longer implied DO is a loop, unless a constant needs its values


def array_constructor(cx: Context, term: Constructor) -> Operand:
    type = resolve_type(cx, term.type) if term.type else None
    if term.type and term.type.base == "character":
        type = character(text_length(cx, term.type.length))
    limit = MAX_ITEMS if cx.declaring else _UNROLLED
    with cx.block() as needed:
        values = _constants(cx, term.items, limit)
    if values is not None and not needed and (type := type or (values[0].type if values else None)):
        return constant_array(type, [long(len(values))], [fitted(value, type) for value in values])
    pieces = [item if isinstance(item, ImpliedDo) else cx.operand(item) for item in term.items]
    size: Expr = ZERO
    for piece in pieces:
        found, length = _measure(cx, piece)
        type, size = type or found, add(size, length)
    result = scratch(cx, type or INTEGER, [size])
    _write(cx, result, pieces, ZERO)
    return result


def _constants(cx: Context, items: Sequence[Term], limit: int) -> list[Operand] | None:
    values: list[Operand] = []
    for item in items:
        if isinstance(item, ImpliedDo):
            first, last, step = bounds = triplet(cx, item.range)
            trips = folding.known(folding.count(first, last, step))
            if trips is None or trips > limit or not all(isinstance(b, Const) for b in bounds):
                return None
            for at in range(trips):
                counter = number(folding.known(add(first, folding.mul(at, step))) or 0)
                inner = _constants(cx.binding({item.counter: counter}), item.items, limit // trips)
                if inner is None:
                    return None
                values += inner
            continue
        operand = cx.operand(item)
        if operand.items is not None:
            values += (Operand(operand.type, value) for value in operand.items)
        elif operand.value is not None and folding.is_constant(operand.value):
            values.append(operand)
        else:
            return None
    return values


def triplet(cx: Context, bounds: Range) -> tuple[Expr, Expr, Expr]:
    assert bounds.first and bounds.last
    step = cx.index(bounds.step) if bounds.step else folding.ONE
    return cx.index(bounds.first), cx.index(bounds.last), step


def _measure(cx: Context, piece: Operand | ImpliedDo) -> tuple[DataType, Expr]:
    """A piece's type and how many elements it gives."""
    if isinstance(piece, Operand):
        return piece.type, product(piece.shape)
    counter = cx.temporary(INT)
    inner = cx.binding({piece.counter: Operand(INTEGER, counter)})
    with cx.block():
        measures = [
            _measure(inner, item if isinstance(item, ImpliedDo) else inner.operand(item))
            for item in piece.items
        ]
    each = folding.witness(sum_of([length for _, length in measures]))
    if isinstance(each, Const):
        return measures[0][0], folding.mul(folding.count(*triplet(cx, piece.range)), each)
    total = cx.temporary(LONG, ZERO)
    with counting(cx, piece.range, counter):
        for item in piece.items:
            part = item if isinstance(item, ImpliedDo) else inner.operand(item)
            cx.store(total, add(total, _measure(inner, part)[1]))
    return measures[0][0], total


def sum_of(terms: Sequence[Expr]) -> Expr:
    return add(terms[0], sum_of(terms[1:])) if terms else ZERO


@contextmanager
def counting(cx: Context, bounds: Range, counter: Load) -> Iterator[None]:
    """An implicit loop over a triplet."""
    first, last, step = (convert(bound, counter.type) for bound in triplet(cx, bounds))
    with cx.block() as body:
        yield
    cx.emit(For(counter, first, last, step, tuple(body), cx.span, implicit=True))


def _write(cx: Context, result: Operand, pieces: Sequence[Operand | ImpliedDo], at: Expr) -> Expr:
    """Store pieces from position `at`; the position after them."""
    for piece in pieces:
        if isinstance(piece, Operand) and not piece.rank:
            put(cx, result.at([at]), piece)
            at = add(at, 1)
            continue
        at = cursor = cx.temporary(LONG, at)
        if isinstance(piece, Operand):
            piece = tabulated(cx, piece)
            with nest(cx, piece.shape) as position:
                cx.store(cursor, _write(cx, result, [piece.at(position)], cursor))
            continue
        counter = cx.temporary(INT)
        inner = cx.binding({piece.counter: Operand(INTEGER, counter)})
        with counting(cx, piece.range, counter):
            parts = [i if isinstance(i, ImpliedDo) else inner.operand(i) for i in piece.items]
            cx.store(cursor, _write(inner, result, parts, cursor))
    return at


def structure_constructor(cx: Context, derived: Derived, actuals: Sequence[Actual]) -> Operand:
    if derived.handle and len(actuals) == 1:
        type = DataType("handle", derived.handle, derived=derived)
        return Operand(type, actuals[0].operand.scalar)
    lay_out(cx, derived)
    if len(actuals) > len(derived.components):
        raise Inexpressible(f"a constructor with more values than `{derived.name}` has components")
    result = scratch(cx, DataType("derived", derived=derived))
    initialise(cx, result)
    for name, actual in zip(derived.components, actuals, strict=False):
        part = replace(component(cx, result, actual.keyword or name), accesses=())
        if part.has("pointer") or actual.operand.name == "null()":
            point(cx, part, actual.operand)
        else:
            assign(cx, part, actual.operand)
    return result
