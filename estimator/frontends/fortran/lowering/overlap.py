"""Whether one pass of a FORALL may read an element that another pass writes.

Subscripts are taken as linear forms in the indices and in terms that the FORALL leaves alone. One
dimension in which the two references cannot agree, by their ranges or by their strides, parts them.
"""

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.syntax.tree import (
    Literal,
    Name,
    Node,
    Operation,
    Range,
    Term,
    names,
)
from estimator.ir.nodes import Const

_UNIT = Literal("integer", "1")
_Form = dict[Term, int]  # coefficients; the constant is that of `_UNIT`


class _Values(NamedTuple):
    """An index runs from `first` by `step`, and does not pass `last`."""

    first: _Form
    last: _Form
    step: int


class _Reach(NamedTuple):
    """A subscript is within `low` and `high`, and is `start` plus a multiple of `period`."""

    low: _Form
    high: _Form
    start: _Form
    period: int


def never_meet(
    cx: Context, triplets: Sequence[Node], written: Sequence[Term], read: Sequence[Term]
) -> bool:
    indices = {triplet.items[0].id for triplet in triplets}

    def form(term: Term | None) -> _Form | None:
        with cx.block():  # what the terms need at run time is not wanted here
            return _form(cx, term, indices) if term else None

    ranges: dict[Term, _Values] = {}
    for index, *bounds in (triplet.items for triplet in triplets):
        first, last, step = form(bounds[0]), form(bounds[1]), _constant(form(bounds[2] or _UNIT))
        if first is not None and last is not None and step and not names(tuple(bounds)) & indices:
            ranges[index] = _Values(first, last, step)

    def reach(term: Term) -> _Reach | None:
        if not isinstance(term, Range):
            return _reach(form(term), ranges, indices)
        first, last = (_reach(form(end), ranges, indices) for end in (term.first, term.last))
        return _Reach(first.low, last.high, {}, 1) if first and last and not term.step else None

    pinned: set[str] = set()
    for ours, theirs in zip(written, read, strict=False):
        if _apart(reach(ours), reach(theirs)):
            return True
        varying = names(tuple(form(ours) or ())) & indices
        if ours == theirs and len(varying) == 1:
            pinned |= varying
    # Equal subscripts in every index: a pass meets only itself, and it reads before it writes.
    return pinned == indices


def _sum(a: _Form, b: _Form, scale: int = 1) -> _Form:
    total = {term: a.get(term, 0) + scale * b.get(term, 0) for term in a | b}
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def _constant(form: _Form | None) -> int | None:
    return form.get(_UNIT, 0) if form is not None and form.keys() <= {_UNIT} else None


def _form(cx: Context, term: Term, indices: set[str]) -> _Form | None:
    if isinstance(term, Operation) and term.operator in ("+", "-", "*", "()"):
        *rest, right = (_form(cx, operand, indices) for operand in term.operands)
        left = rest[0] if rest else {}
        if left is None or right is None:
            return None
        if term.operator != "*":
            return _sum(left, right, -1 if term.operator == "-" else 1)
        for factor, other in ((left, right), (right, left)):
            if (scale := _constant(factor)) is not None:
                return _sum({}, other, scale)
    if names(term) & indices:
        return {term: 1} if isinstance(term, Name) else None
    if isinstance(term, Range) or (operand := cx.operand(term)).rank:
        return None
    if operand.type.base != "integer":
        return None
    match operand.value:
        case Const(int(value)):
            return _sum({}, {_UNIT: value})
    return {term: 1}


def _reach(form: _Form | None, ranges: dict[Term, _Values], indices: set[str]) -> _Reach | None:
    if form is None:
        return None
    low = high = start = {term: c for term, c in form.items() if not names(term) & indices}
    period = 0
    for index in form.keys() - low.keys():
        if index not in ranges:
            return None
        (first, last, step), scale = ranges[index], form[index]
        least, most = (first, last) if scale * step > 0 else (last, first)
        low, high = _sum(low, least, scale), _sum(high, most, scale)
        start, period = _sum(start, first, scale), gcd(period, scale * step)
    return _Reach(low, high, start, period)


def _apart(a: _Reach | None, b: _Reach | None) -> bool:
    if a is None or b is None:
        return False
    gaps = (_constant(_sum(above.low, below.high, -1)) for above, below in ((a, b), (b, a)))
    shift, period = _constant(_sum(a.start, b.start, -1)), gcd(a.period, b.period)
    return any(gap and gap > 0 for gap in gaps) or bool(shift and period and shift % period)
