"""Pairs the processors that use elements with those that may own them.

Along each axis of the array's grid an owner lies some offset from its user. Each combination of
offsets is one message on every processor, so a stencil has four or eight however many there are.
Where any offset is possible, they are a loop.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from estimator.hpf.needs import Need, owner, user
from estimator.hpf.ownership import Axis, Claim, own_rank
from estimator.hpf.records import Run
from estimator.symbolic.algebra import add, eq, floormod, le, lt, mul, negation, sub, summed
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Atom, Index, Value, poly

MAX_WRITTEN_OUT = 27  # messages
MAX_REACH = 2  # processors, for a shift


class Pairing(NamedTuple):
    """One message for each point of the loops, if the tests hold. `given` has its coordinates."""

    loops: tuple[Index, ...]
    peer: Value
    tests: tuple[Value, ...]
    given: dict[Atom, Value]


def distance(need: Need, claim: Claim) -> Value | None:
    """The cells from the home to an owner's claim, if they stay as far apart."""
    for other in need.home:
        if other.dealing == claim.dealing and not need.moves(gap := sub(claim.cell, other.cell)):
            return gap
    return None


def offsets(need: Need, claim: Claim, run: Run) -> set[int] | None:
    """Where the owners may lie along an axis, if that is in few places."""
    dealing, processors = claim.dealing, claim.axis.processors
    if claim in need.home:
        return {0}
    sizes = [b - a for a, b in zip(dealing.starts, dealing.starts[1:], strict=False)]
    block = min(sizes) if sizes else extremes(dealing.block, at_witness=True)[0]
    if dealing.sources or block < 1 or (gap := distance(need, claim)) is None:
        return None
    low, high = extremes(gap, at_witness=True)
    first, last = low // block, -(-high // block)
    if sizes:
        first, last = min(first, 0), max(last, 0)
    if last - first > 2 * MAX_REACH:
        return None
    for test in (le(mul(dealing.block, first), gap), le(gap, mul(dealing.block, last))):
        run.follow(test)
    return {-(-offset % processors) for offset in range(first, last + 1)}


def pairings(needs: Sequence[Need], run: Run, as_user: bool) -> Iterator[Pairing]:
    """From a user's side or from an owner's.

    Both take the offsets in one order. None is positive, so the next processor is served first.
    """
    axes = [claim.axis for claim in needs[0].owners]
    reaches = [[offsets(need, claim, run) for claim in need.owners] for need in needs]
    wide = [any(reach[at] is None for reach in reaches) for at in range(len(axes))]
    near = {
        combination
        for reach in reaches
        for combination in product(
            *([0] if w else r or () for r, w in zip(reach, wide, strict=True))
        )
    }
    spread = [axis for axis, is_wide in zip(axes, wide, strict=True) if is_wide]
    if len(near) * prod(axis.processors for axis in spread) <= MAX_WRITTEN_OUT:
        steps: list[Sequence[Value]] = [range(0, -axis.processors, -1) for axis in spread]
        loops: list[Index] = []
    else:
        loops = [Index.of(("peer", axis), 0, axis.processors) for axis in spread]
        steps = [[mul(poly(index), -1)] for index in loops]
    for combination, far in product(sorted(near, reverse=True), product(*steps)):
        along = dict(zip(axes, combination, strict=True)) | dict(zip(spread, far, strict=True))
        fixed = _fixed_owners(needs, spread) if as_user and loops else {}
        kept = tuple(index for index, axis in zip(loops, spread, strict=False) if axis not in fixed)
        yield _pairing(needs, along, fixed, kept, run.ranks, as_user)


def _fixed_owners(needs: Sequence[Need], axes: Sequence[Axis]) -> dict[Axis, Value]:
    """Where there is one owner, as in a broadcast, its users need not look for it."""
    owners = zip(*(need.owners for need in needs), strict=True)
    return {
        claim.axis: floormod(claim.dealing.owner(claim.cell), claim.axis.processors)
        for claim, *others in owners
        if claim.axis in axes and not claim.dealing.sources and all(one == claim for one in others)
        if not any(need.moves(claim.cell) for need in needs)
    }


def _pairing(
    needs: Sequence[Need],
    along: dict[Axis, Value],
    fixed: dict[Axis, Value],
    loops: tuple[Index, ...],
    ranks: int,
    as_user: bool,
) -> Pairing:
    rank = peer = own_rank(ranks)
    theirs: dict[Axis, Value] = {}
    for axis, offset in along.items():
        own = axis.coordinate(rank)
        moved = floormod(add(own, offset) if as_user else sub(own, offset), axis.processors)
        theirs[axis] = fixed.get(axis, moved)
        peer = add(peer, mul(sub(theirs[axis], own), axis.stride))
    mine = {axis: axis.coordinate(rank) for axis in along}
    users, owners = (mine, theirs) if as_user else (theirs, mine)
    given: dict[Atom, Value] = {owner(axis): at for axis, at in owners.items()}
    for axis in (Axis(ranks, 1), *along, *(claim.axis for need in needs for claim in need.home)):
        given[user(axis)] = (
            users[axis] if axis in users else axis.coordinate(rank if as_user else peer)
        )
    is_other = negation(eq(peer, rank)) if fixed else lt(summed(along.values()), 0)
    return Pairing(loops, peer, (is_other, lt(peer, ranks)), given)
