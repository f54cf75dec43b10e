"""Which reuse a cache loses: from one iteration of a loop to the next, and along a sequence.

Both give the footprint of the whole, and for each level the lines that are fetched again although
the whole has touched them before.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from estimator.cost.eviction import Level, evicted_together, evicted_within
from estimator.cost.footprints import (
    MAX_PIECES,
    Footprint,
    Group,
    Piece,
    blurred,
    coarsened,
    overlap,
    swept,
    union,
)

PAGE = 4096


@dataclass(frozen=True, slots=True)
class Extent:
    """A storage's size and alignment on the rank in hand."""

    size: int
    alignment: int


def repeated(
    body: Footprint, trips: float, levels: Sequence[Level], extents: Mapping[int, Extent]
) -> tuple[Footprint, list[float]]:
    """A loop's footprint, and what it fetches again."""
    pieces: list[Piece] = []
    lanes: list[object] = []
    reused: list[float] = []
    gathered: dict[Group, list[tuple[int, int, Piece]]] = {}
    for group, members in body.items():
        extent, (stride, places) = extents[group.storage], group.moves[-1]
        jumps = group.scattered and not stride and trips > 1
        outer = Group(group.storage, group.moves[:-1], group.scattered and not jumps)
        if jumps:
            outer = outer._replace(moves=((0, 1),) * len(outer.moves))
        lane = group.moves if extent.alignment >= PAGE and not group.scattered else group
        for piece in members:
            whole = (
                _anywhere(piece, trips, extent) if jumps else swept(piece, stride, places, trips)
            )
            if whole.box * whole.line > 1.01 * extent.size + 2 * whole.line:
                whole = _clipped(whole, extent)
            gathered.setdefault(outer, []).append((len(pieces), stride, whole))
            reused.append(max(0.0, trips * piece.lines - whole.lines))
            pieces.append(piece)
            lanes.append(lane)
    chances = [evicted_together(pieces, lanes, level) for level in levels]
    once = sum([piece.lines for piece in pieces])
    growth = (once * trips - sum(reused) - once) / max(trips - 1, 1)
    footprint: Footprint = {}
    lost = [0.0] * len(levels)
    for group, parts in gathered.items():
        wholes = [whole for _, _, whole in parts]
        footprint[group] = union(wholes) if len(wholes) > 1 else wholes
        for at, _, whole in parts:
            for number, level in enumerate(levels):
                chance = chances[number][at]
                if whole.random and pieces[at].lines < whole.box:
                    chance = max(chance, 1 - level.capacity / whole.lines)
                lost[number] += reused[at] * chance
        shared = sum([w.lines for w in wholes]) - sum([p.lines for p in footprint[group]])
        if shared > 1e-9:
            for at, lag, share in _followers(parts, pieces, trips):
                for number, level in enumerate(levels):
                    far = evicted_within(pieces[at], once + growth * (lag - 1), level) * (lag > 1)
                    lost[number] += shared * share * max(chances[number][at], far)
    return footprint, lost


def _anywhere(piece: Piece, trips: float, extent: Extent) -> Piece:
    """A piece that lands on a random place of its storage in each iteration."""
    whole = Piece(0, extent.size, (), piece.line, piece.grain)
    lines = min(whole.box, piece.lines * trips)
    return whole.holding(lines, lines / whole.box, random=True)


def _clipped(piece: Piece, extent: Extent) -> Piece:
    whole = Piece(0, extent.size, (), piece.line, piece.grain)
    return whole.holding(min(piece.lines, whole.box * piece.chance), piece.chance, piece.random)


def _followers(
    parts: list[tuple[int, int, Piece]], pieces: list[Piece], trips: float
) -> list[tuple[int, float, float]]:
    """Pieces that reach another's lines: how many iterations later, and their share of it."""
    found = []
    ordered = sorted(parts, key=lambda part: (part[1], part[2].low))
    for (at, stride, whole), (next_at, next_stride, next_whole) in pairwise(ordered):
        if (lines := overlap(whole, next_whole)) > 0:
            if stride and stride == next_stride:
                gap = pieces[next_at].low - pieces[at].low
                if not pieces[at].dims and abs(stride) < pieces[at].run:
                    gap -= pieces[at].run
                lag = min(trips, round(gap / abs(stride)))
            else:
                # Paths that cross, as a(i, j) and a(j, i) do, meet a third of the loop apart.
                lag = trips / 3 if stride and next_stride else 1
            found.append((at if whole.lines < next_whole.lines else next_at, lag, lines))
    total = sum([lines for _, _, lines in found])
    return [(at, lag, lines / total) for at, lag, lines in found] or [(parts[0][0], 1, 1.0)]


def merged(parts: Sequence[Footprint]) -> Footprint:
    """The footprint of all the parts."""
    gathered: dict[Group, list[list[Piece]]] = {}
    for part in parts:
        for group, pieces in part.items():
            gathered.setdefault(group, []).append(pieces)
    return {group: _union_of(lists) for group, lists in gathered.items()}


def _union_of(lists: list[list[Piece]]) -> list[Piece]:
    if len(lists) == 1:
        return lists[0]
    distinct = {(p.low, p.run, p.dims, p.lines): p for pieces in lists for p in pieces}
    return coarsened(union(distinct.values()))


@dataclass(slots=True)
class _Use:
    piece: Piece
    turn: int
    lines: float  # those that no later turn has touched


class History:
    """An LRU stack of pieces, for the steps of a sequence in turn."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._levels = levels
        self._uses: dict[Group, list[_Use]] = {}
        self._last_used: list[float] = []  # lines, by the turn that touched them last

    def touch(self, footprint: Footprint) -> tuple[float, list[float]]:
        """The next step's lines that are new, and those that each level has lost."""
        turn, before = len(self._last_used), self._last_used
        after, new = [*before, 0.0], 0.0
        found: list[tuple[Piece, int, float]] = []
        for group, pieces in footprint.items():
            uses = self._uses.get(group, [])
            for piece in pieces:
                left = piece.lines
                after[turn] += left
                for use in reversed(uses):
                    if use.lines and (lines := min(overlap(piece, use.piece), use.lines, left)):
                        found.append((piece, use.turn, lines))
                        use.lines -= lines
                        after[use.turn] -= lines
                        if (left := left - lines) <= 0:
                            break
                new += left
            fresh = [_Use(piece, turn, piece.lines) for piece in pieces]
            self._uses[group] = _pruned([use for use in uses if use.lines > 1e-6] + fresh, after)
        self._last_used = after
        return new, self._lost(found, before, after)

    def _lost(
        self, found: list[tuple[Piece, int, float]], before: list[float], after: list[float]
    ) -> list[float]:
        """A step's first line waits for the rest of the earlier step, its last for all of this."""
        turns = {turn for _, turn, _ in found}
        ends = {turn: (sum(before[turn:]), sum(after[turn + 1 :])) for turn in turns}
        lost = [0.0] * len(self._levels)
        for piece, turn, lines in found:
            first, last = ends[turn]
            low, high = min(first, last), max(first, last)
            for number, level in enumerate(self._levels):
                if low > 1.5 * level.capacity:
                    lost[number] += lines
                elif piece.dims or high > level.capacity:
                    points = _RAMP if high - low > 0.05 * level.capacity else (0.5,)
                    chances = [evicted_within(piece, low + (high - low) * t, level) for t in points]
                    lost[number] += lines * sum(chances) / len(chances)
        return lost


_RAMP = (0.1, 0.3, 0.5, 0.7, 0.9)


def _pruned(uses: list[_Use], last_used: list[float]) -> list[_Use]:
    """Blurs the oldest uses together, to keep a group's stack short."""
    while len(uses) > 2 * MAX_PIECES:
        old, newer = uses.pop(0), uses[0]
        last_used[old.turn] -= old.lines
        last_used[newer.turn] += old.lines
        newer.lines += old.lines
        newer.piece = blurred(old.piece, newer.piece, newer.lines)
    return uses
