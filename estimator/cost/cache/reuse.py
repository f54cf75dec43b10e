"""Which reuse a cache loses from one iteration of a loop to later ones.

This gives the footprint of the whole loop, and the lines that are fetched again although the loop
has touched them before.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, pairwise
from math import gcd
from typing import NamedTuple

from estimator.cost.cache.eviction import (
    Caches,
    Lane,
    Level,
    beyond_tlb,
    evicted_together,
    evicted_within,
)
from estimator.cost.cache.footprints import (
    Footprint,
    Group,
    Piece,
    lines_of,
    overlap,
    swept,
    union,
)
from estimator.cost.cache.layout import Extent
from estimator.cost.cache.origins import TLB, Loss, Origin, lost


class _Path(NamedTuple):
    """A piece of a loop's body, the `whole` that it covers in the loop, and the group of that."""

    piece: Piece
    whole: Piece
    stride: int
    group: Group
    lane: Lane


class Repetition(NamedTuple):
    """A loop over `trips` iterations that each touch `once` lines, `growth` of them new.

    `evicted` has, by level, the worst chance that a line does not last until the next iteration.
    `lag` is the most iterations that pass between two uses of a line.
    """

    footprint: Footprint
    losses: list[Loss]
    trips: float
    once: float
    growth: float
    lag: float
    evicted: list[float]
    paths: list[_Path]

    @property
    def lines(self) -> float:
        return self.once + self.growth * (self.trips - 1)


def _paths(body: Footprint, trips: float, extents: Mapping[int, Extent]) -> Iterator[_Path]:
    for group, pieces in body.items():
        extent, (stride, places) = extents[group.storage], group.moves[-1]
        jumps = group.scattered and not stride and trips > 1
        moves = ((0, 1),) * (len(group.moves) - 1) if jumps else group.moves[:-1]
        outer = Group(group.storage, moves, False) if jumps else group._replace(moves=moves)
        lane = Lane(group, group.moves if extent.paged and not group.scattered else group)
        grain = gcd(pieces[0].line, extent.storage.alignment, *[move for move, _ in moves])
        for piece in pieces:
            if jumps:
                whole = _anywhere(piece, trips, extent, group.reach)
            else:
                whole = swept(piece, stride, places, trips, grain)
                if whole.box * whole.line > 1.01 * extent.size + 2 * whole.line:
                    whole = _clipped(whole, extent)
                if stride and whole is not piece and 0 < whole.origin.written < 1:
                    whole.origin = _written_in_turn(piece, whole, min(places, trips))
            yield _Path(piece, whole, stride, outer, lane)


def _written_in_turn(piece: Piece, whole: Piece, places: float) -> Origin:
    """A piece that slides over its own lines brings its written part to each of them."""
    origin = piece.origin
    written = min(1.0, origin.written * max(1.0, piece.lines * places / whole.lines))
    if written < origin.written + 0.01:
        return origin
    return Origin(written, origin.wait + piece.lines, ((origin, 1.0),))


def repeated(
    body: Footprint, trips: float, caches: Caches, extents: Mapping[int, Extent]
) -> Repetition:
    paths, once = list(_paths(body, trips, extents)), lines_of(body)
    groups: dict[Group, list[int]] = {}
    for at, path in enumerate(paths):
        groups.setdefault(path.group, []).append(at)
    footprint = {group: _joined([paths[at] for at in ats], once) for group, ats in groups.items()}
    in_all, levels = lines_of(footprint), caches.levels
    growth = (sum([path.whole.lines for path in paths]) - once) / max(trips - 1, 1)
    fresh = (in_all - once) / max(trips - 1, 1)
    if trips <= 1 or in_all <= min([level.ways for level in levels]):
        return Repetition(footprint, [], trips, once, fresh, 1, [0.0] * len(levels), paths)
    followers = [
        follower
        for group, ats in groups.items()
        if len(ats) > len(footprint[group])
        for follower in _followers(paths, ats, footprint[group], trips)
    ]
    pieces, lanes = [path.piece for path in paths], [path.lane for path in paths]
    losses, evicted = list(_lost_pages(paths, trips, once, caches)), []
    for number, chances in enumerate(_evicted(pieces, lanes, levels)):
        level = levels[number]
        evicted.append(max(chances))
        for (piece, whole, _, _, _), chance in zip(paths, chances, strict=True):
            distance = once
            if whole.random and piece.lines < whole.box:
                chance, distance = max(chance, 1 - level.capacity / whole.lines), in_all
            if chance and (lines := trips * piece.lines - whole.lines) > 0:
                losses += lost(piece.origin, lines * chance, number, distance, level.capacity)
        for at, lag, lines in followers:
            distance = min(once + growth * max(lag - 1, 0), in_all)
            far = evicted_within(pieces[at], distance, level) if lag > 1 else 0.0
            if chance := max(chances[at], far):
                losses += lost(pieces[at].origin, lines * chance, number, distance, level.capacity)
    cycles = [places for group in body if 1 < (places := group.moves[-1][1]) < trips - 1]
    lag = max([1, *cycles, *[lag for _, lag, _ in followers]])
    return Repetition(footprint, losses, trips, once, fresh, lag, evicted, paths)


def _joined(paths: list[_Path], once: float) -> list[Piece]:
    """A group's pieces. Lines that several of them reach are written an iteration later."""
    if len(paths) == 1:
        return [paths[0].whole]
    wholes = [path.whole for path in paths]
    if all(whole.origin.written for whole in wholes):
        return union(wholes)
    for at, (_, whole, stride, _, _) in enumerate(paths):
        if whole.origin.written and any(
            (other.low - whole.low) * stride > 0 and overlap(whole, other) for other in wholes
        ):
            wholes[at] = whole.claiming(0.0, whole.origin.delayed(once))
    return union(wholes)


def _lost_pages(paths: list[_Path], trips: float, once: float, caches: Caches) -> Iterator[Loss]:
    page, entries = caches.page, caches.entries
    if 2 * once < entries and not any(path.whole.random for path in paths):
        return
    pages = [path.piece.pages(page) for path in paths]
    evicted = beyond_tlb(sum(pages), entries)
    for (piece, whole, _, _, _), each in zip(paths, pages, strict=True):
        chance = evicted
        if whole.random and piece.lines < whole.box:
            chance = max(chance, 1 - entries / whole.pages(page))
        if chance:
            yield piece.origin, TLB, chance * max(0.0, trips * each - whole.pages(page))


def _evicted(pieces: list[Piece], lanes: list[Lane], levels: Sequence[Level]) -> list[list[float]]:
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


def _anywhere(piece: Piece, trips: float, extent: Extent, reach: tuple[int, int] | None) -> Piece:
    """A piece that lands on a random place of its array in each iteration."""
    low, high = reach or (0, extent.size)
    whole = Piece(low, max(1, min(high, extent.size) - low), (), piece.line, piece.grain)
    lines = min(whole.box, piece.lines * trips)
    whole.holding(lines, lines / whole.box, piece).random = True
    return whole


def _clipped(piece: Piece, extent: Extent) -> Piece:
    whole = Piece(0, extent.size, (), piece.line, piece.grain)
    return whole.holding(min(piece.lines, whole.box * piece.chance), piece.chance, piece)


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
        later = a if first.whole.lines < second.whole.lines else b
        if first.stride == second.stride != 0:
            later = a if first.stride > 0 else b
        found.append((later, lag, lines))
    found = found or [(members[0], 1, 1.0)]
    scale = max(shared, 0.0) / sum([lines for _, _, lines in found])
    return [(at, lag, lines * scale) for at, lag, lines in found]
