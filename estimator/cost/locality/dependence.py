"""Whether two accesses may reach the same bytes, in iterations that stand in a given order.

It is one linear equation in bounded integers, searched from its largest coefficient down. Bounds
are those of the box around the iterations, and a search that runs long says yes, so a no is sure.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import gcd

from estimator.skeleton.nodes import Access
from estimator.symbolic.algebra import terms_of
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Atom, Index, Poly, Term

MAX_TRIES = 2000

Variable = tuple[int, int, int]  # its coefficient, and its least and greatest values


def may_meet(a: Access, b: Access, signs: Mapping[Index, int], outside: frozenset[Atom]) -> bool:
    """With each index at `b` below, equal to or above that at `a` as its sign is -1, 0 or 1.

    The indices `outside` are equal, and any others are free. Offsets hold no ranks or symbols.
    """
    if not (a.write or b.write):
        return False
    if min(a.storage.number, b.storage.number) < 0:  # through a pointer that was lost
        return True
    if a.storage.number != b.storage.number:
        return False
    if a.indirect or b.indirect:
        return True
    here, there = _terms(a), _terms(b)
    gap = there.pop((), 0) - here.pop((), 0)
    # An index and its step may add up to more than the loop allows: bound it at each end in turn.
    from_a: list[Variable] = []
    from_b: list[Variable] = []
    either: list[Variable] = []
    equal = outside.union(index for index, sign in signs.items() if not sign)
    for term in here | there:
        mine, theirs, value = here.get(term, 0), there.get(term, 0), Poly({term: 1})
        low, high = extremes(value)
        if value.leaves <= equal:
            either.append((theirs - mine, low, high))
        elif type(index := value.atom) is Index and index in signs:
            down, up = signs[index] < 0, signs[index] > 0
            from_a += (theirs - mine, low + down, high - up), (theirs * signs[index], 1, high)
            from_b += (theirs - mine, low + up, high - down), (mine * signs[index], 1, high)
        else:
            either += (-mine, low, high), (theirs, low, high)
    least, most = 1 - b.size - gap, a.size - 1 - gap
    return all(_solvable(either + one, least, most) for one in (from_a, from_b))


def _terms(access: Access) -> dict[Term, int]:
    return {term: one for term, one in terms_of(access.offset).items() if type(one) is int}


def _solvable(variables: Sequence[Variable], low: int, high: int) -> bool:
    """Whether their sum can lie from `low` to `high`."""
    merged: dict[int, tuple[int, int]] = {}
    for factor, least, most in variables:
        if least > most:
            return False
        if factor:
            least, most = (least, most) if factor > 0 else (-most, -least)
            below, above = merged.get(abs(factor), (0, 0))
            merged[abs(factor)] = below + least, above + most
    ordered = [(factor, *merged[factor]) for factor in sorted(merged, reverse=True)]
    return _search(ordered, low, high, iter(range(MAX_TRIES)))


def _search(variables: Sequence[Variable], low: int, high: int, tries: Iterator[int]) -> bool:
    if not variables:
        return low <= 0 <= high
    if high - high % gcd(*(factor for factor, _, _ in variables)) < low:
        return False
    (factor, least, most), *rest = variables
    first = -((sum(one * top for one, _, top in rest) - low) // factor)
    last = (high - sum(one * bottom for one, bottom, _ in rest)) // factor
    return any(
        next(tries, None) is None or _search(rest, low - factor * at, high - factor * at, tries)
        for at in range(max(first, least), min(last, most) + 1)
    )
