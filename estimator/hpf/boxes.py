"""Counts the elements that needs name, when each names a box: the usual case.

The counts are short expressions in the outer indices and the symbols, so they give formulas, and
take no longer for a larger array. Overlaps are taken out by inclusion and exclusion.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from estimator.hpf.blocks import simplified
from estimator.hpf.needs import Need
from estimator.hpf.ownership import Claim
from estimator.hpf.stretches import Follow, Interval, dealt, line_of, solved
from estimator.polyhedra.nests import conjuncts
from estimator.polyhedra.relations import Count
from estimator.symbolic.algebra import add, le, maximum, multiplied, sub, substitute
from estimator.symbolic.values import Atom, Index, Value, leaves

MAX_TERMS = 24


class NoCountError(Exception):
    """One method of counting does not apply. Another may."""


class _Side(NamedTuple):
    """Positions with gaps between them have a `pattern`, and `along` only counts them."""

    along: Interval
    pattern: object = None


class _Box(NamedTuple):
    tests: frozenset[Value]
    sides: tuple[_Side, ...]

    def conditions(self, follow: Follow) -> tuple[Value, ...] | None:
        """Under which it is not empty; None if it always is."""
        lengths = (follow(le(1, side.along.length)) for side in self.sides)
        return simplified((*self.tests, *lengths))


def count(needs: Sequence[Need], given: dict[Atom, Value], follow: Follow) -> list[Count]:
    terms: Counter[_Box] = Counter()
    for box in dict.fromkeys(_box(need, given, follow) for need in needs):
        if box.conditions(follow) is None:
            continue
        for other, sign in list(terms.items()):
            if sign and (both := _overlap(box, other, follow)):
                terms[both] -= sign
        terms[box] += 1
        if len(terms) > MAX_TERMS:
            raise NoCountError
    boxes = [(box, sign) for box, sign in terms.items() if sign]
    if len(boxes) == 1:
        lengths = (side.along.length for side in boxes[0][0].sides)
        return [(boxes[0][0].conditions(follow) or (), multiplied(lengths))]
    shared = frozenset.intersection(*(box.tests for box, _ in boxes)) if boxes else frozenset()
    total: Value = 0
    for box, sign in boxes:
        lengths = (follow(maximum(side.along.length, 0)) for side in box.sides)
        total = add(total, multiplied((sign, *lengths, *box.tests - shared)))
    return [((*shared, follow(le(1, total))), total)]


def _overlap(a: _Box, b: _Box, follow: Follow) -> _Box | None:
    pairs = list(zip(a.sides, b.sides, strict=True))
    sides = tuple(
        x if x.pattern or y.pattern else _Side(x.along.meet(y.along, follow)) for x, y in pairs
    )
    box = _Box(a.tests | b.tests, sides)
    if box.conditions(follow) is None:
        return None
    if any(x.pattern != y.pattern for x, y in pairs):
        raise NoCountError
    return box


def _only_index(need: Need, value: Value) -> Index | None:
    moving = [index for index in need.indices if index in leaves(value)]
    if len(moving) > 1:
        raise NoCountError
    return next(iter(moving), None)


def _box(need: Need, given: dict[Atom, Value], follow: Follow) -> _Box:
    (conditions, held), cyclic = need.tests(), defaultdict(list)
    for claim, coordinate in held:
        if claim.dealing.cyclic and (index := _only_index(need, claim.cell)):
            cyclic[index].append((claim, substitute(coordinate, given)))
        else:
            conditions += claim.dealing.holds(claim.cell, coordinate)
    on: dict[Index | None, list[Value]] = defaultdict(list)
    for condition in conjuncts(substitute(one, given) for one in conditions):
        on[_only_index(need, condition)].append(condition)
    reach = {
        index: _reach(need, index, on[index], cyclic[index], on[None], follow)
        for index in need.indices
    }
    sides = []
    for at in need.point:
        if (index := _only_index(need, at)) is None:
            sides.append(_Side(Interval(at, add(at, 1))))
        elif index not in reach or (line := line_of(at, index)) is None:
            raise NoCountError
        else:
            sides.append(_side(reach.pop(index), *line))
    tests = (*on[None], *(le(1, side.along.length) for side in reach.values()))
    return _Box(frozenset(follow(test) for test in tests), tuple(sides))


def _reach(
    need: Need,
    index: Index,
    conditions: list[Value],
    cyclic: list[tuple[Claim, Value]],
    tests: list[Value],
    follow: Follow,
) -> _Side:
    """The iterations of one loop. Adds to `tests` what else must hold for there to be any."""
    interval = solved(index, Interval(0, index.trips), conditions, follow)
    if interval is None or len(cyclic) > 1 or need.moves(index.trips):
        raise NoCountError
    if not cyclic:
        return _Side(interval)
    if (share := dealt(index, interval, *cyclic[0])) is None:
        raise NoCountError
    tests.append(share.test)
    return _Side(Interval(0, share.count), (interval, *cyclic))


def _side(reach: _Side, slope: int, offset: Value) -> _Side:
    first, end = reach.along
    if reach.pattern or abs(slope) > 1:
        return _Side(reach.along, (reach, slope, offset))
    if slope == 1:
        return _Side(Interval(add(offset, first), add(offset, end)))
    return _Side(Interval(add(sub(offset, end), 1), add(sub(offset, first), 1)))
