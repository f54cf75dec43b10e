"""Which reuse a cache loses: from one iteration of a loop to the next, and along a sequence.

Both give the footprint of the whole, and for each level the lines that are fetched again although
the whole has touched them before.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from math import gcd
from typing import NamedTuple

from estimator.cost.cache.eviction import Level, evicted_together, evicted_within
from estimator.cost.cache.footprints import (
    MAX_PIECES,
    Footprint,
    Group,
    Piece,
    blurred,
    coarsened,
    lines_of,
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


class _Path(NamedTuple):
    """A piece of a loop's body, the `whole` that it covers in the loop, and the group of that."""

    piece: Piece
    whole: Piece
    stride: int
    group: Group
    lane: object


def _paths(body: Footprint, trips: float, extents: Mapping[int, Extent]) -> Iterator[_Path]:
    for group, pieces in body.items():
        extent, (stride, places) = extents[group.storage], group.moves[-1]
        jumps = group.scattered and not stride and trips > 1
        moves = ((0, 1),) * (len(group.moves) - 1) if jumps else group.moves[:-1]
        outer = Group(group.storage, moves, group.scattered and not jumps)
        lane = group.moves if extent.alignment >= PAGE and not group.scattered else group
        grain = gcd(pieces[0].line, extent.alignment, *[move for move, _ in moves])
        for piece in pieces:
            if jumps:
                whole = _anywhere(piece, trips, extent)
            else:
                whole = swept(piece, stride, places, trips, grain)
                if whole.box * whole.line > 1.01 * extent.size + 2 * whole.line:
                    whole = _clipped(whole, extent)
            yield _Path(piece, whole, stride, outer, lane)


def repeated(
    body: Footprint, trips: float, levels: Sequence[Level], extents: Mapping[int, Extent]
) -> tuple[Footprint, list[float]]:
    """A loop's footprint, and what it fetches again."""
    paths = list(_paths(body, trips, extents))
    groups: dict[Group, list[int]] = {}
    for at, path in enumerate(paths):
        groups.setdefault(path.group, []).append(at)
    footprint = {group: union([paths[at].whole for at in ats]) for group, ats in groups.items()}
    once, in_all = lines_of(body), lines_of(footprint)
    growth = (sum([path.whole.lines for path in paths]) - once) / max(trips - 1, 1)
    lost = [0.0] * len(levels)
    if in_all <= min([level.ways for level in levels]):
        return footprint, lost
    followers = [
        follower
        for group, ats in groups.items()
        if len(ats) > len(footprint[group])
        for follower in _followers(paths, ats, footprint[group], trips)
    ]
    pieces, lanes = [path.piece for path in paths], [path.lane for path in paths]
    for number, chances in enumerate(_evicted(pieces, lanes, levels)):
        level = levels[number]
        for (piece, whole, _, _, _), chance in zip(paths, chances, strict=True):
            if whole.random and piece.lines < whole.box:
                chance = max(chance, 1 - level.capacity / whole.lines)
            if chance:
                lost[number] += max(0.0, trips * piece.lines - whole.lines) * chance
        for at, lag, lines in followers:
            distance = min(once + growth * (lag - 1), in_all)
            far = evicted_within(pieces[at], distance, level) if lag > 1 else 0.0
            lost[number] += lines * max(chances[at], far)
    return footprint, lost


def _evicted(
    pieces: list[Piece], lanes: list[object], levels: Sequence[Level]
) -> list[list[float]]:
    """By level and piece. An iteration either takes its rare branches, whole, or does not."""
    rare = [piece.chance < 0.5 and not piece.random for piece in pieces]
    if not any(rare):
        return [evicted_together(pieces, lanes, level) for level in levels]
    often = max(piece.chance for piece in compress(pieces, rare))
    whole = [p.thinned(1 / p.chance) if r else p for p, r in zip(pieces, rare, strict=True)]
    plain = [not is_rare for is_rare in rare]
    chances = []
    for level in levels:
        usual = iter(evicted_together([*compress(pieces, plain)], [*compress(lanes, plain)], level))
        busy = zip(evicted_together(whole, lanes, level), rare, strict=True)
        chances.append([c if r else often * c + (1 - often) * next(usual) for c, r in busy])
    return chances


def _anywhere(piece: Piece, trips: float, extent: Extent) -> Piece:
    """A piece that lands on a random place of its storage in each iteration."""
    whole = Piece(0, extent.size, (), piece.line, piece.grain)
    lines = min(whole.box, piece.lines * trips)
    return whole.holding(lines, lines / whole.box, random=True)


def _clipped(piece: Piece, extent: Extent) -> Piece:
    whole = Piece(0, extent.size, (), piece.line, piece.grain)
    return whole.holding(min(piece.lines, whole.box * piece.chance), piece.chance, piece.random)


def _followers(
    paths: list[_Path], members: list[int], joined: list[Piece], trips: float
) -> list[tuple[int, float, float]]:
    """Pieces of a group that reach another's lines: how many iterations later, and how many."""
    shared = sum([paths[at].whole.lines for at in members]) - sum([one.lines for one in joined])
    found = []
    for a, b in pairwise(sorted(members, key=lambda at: (paths[at].stride, paths[at].whole.low))):
        first, second = paths[a], paths[b]
        if (lines := overlap(first.whole, second.whole)) == 0:
            continue
        if first.stride and first.stride == second.stride:
            gap = second.piece.low - first.piece.low
            if not first.piece.dims and abs(first.stride) < first.piece.run:
                gap -= first.piece.run
            lag = min(trips, round(gap / abs(first.stride)))
        else:
            # Paths that cross, as a(i, j) and a(j, i) do, meet a third of the loop apart.
            lag = trips / 3 if first.stride and second.stride else 1
        found.append((a if first.whole.lines < second.whole.lines else b, lag, lines))
    found = found or [(members[0], 1, 1.0)]
    scale = max(shared, 0.0) / sum([lines for _, _, lines in found])
    return [(at, lag, lines * scale) for at, lag, lines in found]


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
    return coarsened(union([*distinct.values()]))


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
        return new, self._lost(footprint, found, before, after)

    def _lost(
        self,
        footprint: Footprint,
        found: list[tuple[Piece, int, float]],
        before: list[float],
        after: list[float],
    ) -> list[float]:
        """A step's first line waits for the rest of the earlier step, its last for all of this."""
        turns = {turn for _, turn, _ in found}
        ends = {turn: sorted((sum(before[turn:]), sum(after[turn + 1 :]))) for turn in turns}
        lost = []
        for level in self._levels:
            capacity, lines_lost = level.capacity, 0.0
            alone: dict[Piece, float] = {}
            for piece, turn, lines in found:
                low, high = ends[turn]
                if low > 1.5 * capacity:
                    lines_lost += lines
                elif piece.dims and abs(high - low) + abs(low - after[-1]) < 0.1 * after[-1]:
                    # Only this step's own pieces come between, and their shapes are at hand.
                    alone = alone or _evicted_among(footprint, level)
                    lines_lost += lines * alone[piece]
                elif piece.dims or high > capacity:
                    points = _RAMP if high - low > 0.05 * capacity else (0.5,)
                    chances = [evicted_within(piece, low + (high - low) * t, level) for t in points]
                    lines_lost += lines * sum(chances) / len(chances)
            lost.append(lines_lost)
        return lost


def _evicted_among(footprint: Footprint, level: Level) -> dict[Piece, float]:
    pieces = [piece for members in footprint.values() for piece in members]
    lanes: list[object] = [group for group, members in footprint.items() for _ in members]
    return dict(zip(pieces, evicted_together(pieces, lanes, level), strict=True))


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
