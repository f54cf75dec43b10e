"""Which reuse a cache loses along a sequence of steps: an LRU stack of their footprints.

A line's reuse distance is what has been touched since its last use. That differs from a step's
first line to its last, so the chance of eviction is a mean over the range.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from estimator.cost.cache.eviction import (
    Caches,
    Lane,
    Level,
    beyond_tlb,
    evicted_together,
    evicted_within,
    is_safe,
)
from estimator.cost.cache.footprints import (
    MAX_PIECES,
    Footprint,
    Group,
    Piece,
    blurred,
    coarsened,
    overlap,
    union,
)
from estimator.cost.cache.origins import TLB, Loss, lost

_RAMP = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(slots=True)
class _Use:
    piece: Piece
    turn: int
    lines: float  # those that no later turn has touched


_Reuse = tuple[Piece, float, float, float]  # so many lines, at distances from one to another


class History:
    def __init__(self, caches: Caches) -> None:
        self._caches = caches
        self._uses: dict[Group, list[_Use]] = {}
        self._last_used: list[float] = []  # lines, by the turn that touched them last
        self._claims: dict[Group, list[Piece]] = {}
        self._merges: set[Group] = set()
        self._paged: list[Footprint] = []  # whose pages are not yet in the next two
        self._lines = self._pages = 0.0

    def footprint(self) -> Footprint:
        """Of all the steps so far."""
        return {
            group: coarsened(union(pieces)) if group in self._merges else pieces
            for group, pieces in self._claims.items()
        }

    def touch(self, footprint: Footprint) -> list[Loss]:
        """What the next step fetches again."""
        turn, before = len(self._last_used), self._last_used
        after = self._last_used = [*before, 0.0]
        self._paged.append(footprint)
        found: list[tuple[Piece, _Use, float]] = []
        for group, pieces in footprint.items():
            fresh = [_Use(piece, turn, piece.lines) for piece in pieces]
            if (uses := self._uses.get(group)) is None:
                after[turn] += sum([piece.lines for piece in pieces])
                self._uses[group], self._claims[group] = fresh, list(pieces)
                continue
            for piece in pieces:
                left, oldest = piece.lines, turn
                after[turn] += left
                for use in reversed(uses):
                    if use.lines and (lines := min(overlap(piece, use.piece), use.lines, left)):
                        found.append((piece, use, lines))
                        use.lines -= lines
                        after[oldest := use.turn] -= lines
                        if (left := left - lines) <= 0:
                            break
                self._claim(group, piece, left, before[oldest:])
            self._uses[group] = _pruned([use for use in uses if use.lines > 1e-6] + fresh, after)
        return list(self._lost(footprint, _reuses(found, before, after))) if found else []

    def _claim(self, group: Group, piece: Piece, new: float, since: list[float]) -> None:
        """Adds a piece to the footprint of the whole, unless it has nothing to add."""
        claims, origin = self._claims[group], piece.origin
        if new <= 1e-6 * piece.lines and (
            not origin.written or min([claim.origin.written for claim in claims]) > 0.9
        ):
            return
        if new < piece.lines:
            is_late = origin.written and 2 * new < piece.lines
            piece = piece.claiming(new, origin.delayed(sum(since)) if is_late else origin)
        claims.append(piece)
        self._merges.add(group)

    def _lost(self, footprint: Footprint, reuses: list[_Reuse]) -> Iterator[Loss]:
        step, farthest = self._last_used[-1], max([high for _, _, _, high in reuses])
        for number, level in enumerate(self._caches.levels):
            capacity = level.capacity
            alone: dict[Piece, float] = {}
            for piece, lines, low, high in reuses:
                if is_safe(piece, high, level):
                    continue
                if low > 1.5 * capacity:
                    chance = 1.0
                elif piece.dims and abs(high - low) + abs(low - step) < 0.1 * step:
                    # Only this step's own pieces come between, and their shapes are at hand.
                    alone = alone or _evicted_among(footprint, level)
                    chance = alone[piece]
                else:
                    chance = _evicted_between(piece, low, high, level)
                if chance:
                    yield from lost(piece.origin, lines * chance, number, high, capacity)
        if 2 * farthest > self._caches.entries:
            page, entries, density = self._caches.page, self._caches.entries, self._page_density()
            for piece, lines, low, high in reuses:
                if chance := beyond_tlb((low + high) / 2 * density, entries):
                    yield piece.origin, TLB, chance * piece.pages(page) * lines / piece.lines

    def _page_density(self) -> float:
        """Pages for each line, in the steps so far."""
        while self._paged:
            for pieces in self._paged.pop().values():
                for piece in pieces:
                    self._lines += piece.lines
                    self._pages += piece.pages(self._caches.page)
        return self._pages / self._lines


def _reuses(
    found: list[tuple[Piece, _Use, float]], before: list[float], after: list[float]
) -> list[_Reuse]:
    """A step's first line waits for the rest of the earlier step, its last for all of this one.

    If the step turns back, its first line waits for neither and its last for both.
    """
    start = min([use.turn for _, use, _ in found])
    then = [0.0, *accumulate(reversed(before[start:]))]
    now = [0.0, *accumulate(reversed(after[start:]))]
    reuses = []
    for piece, use, lines in found:
        age = len(before) - use.turn
        if piece.backward != use.piece.backward:
            low, high = then[age - 1], now[age + 1]
        else:
            low, high = sorted((then[age], now[age]))
        reuses.append((piece, lines, low, high))
    return reuses


def _evicted_between(piece: Piece, low: float, high: float, level: Level) -> float:
    """For distances that are spread evenly from one to the other."""
    capacity = level.capacity
    if high - low <= 0.05 * capacity:
        return evicted_within(piece, (low + high) / 2, level)
    if not (piece.dims and level.indexed) and low < capacity:
        return max(0.0, high - capacity * (1 + 0.5 / level.ways)) / (high - low)
    top = min(high, 1.5 * capacity)
    near = sum([evicted_within(piece, low + (top - low) * t, level) for t in _RAMP]) / len(_RAMP)
    return (near * (top - low) + high - top) / (high - low)


def _evicted_among(footprint: Footprint, level: Level) -> dict[Piece, float]:
    pieces = [piece for members in footprint.values() for piece in members]
    lanes = [Lane(group, group) for group, members in footprint.items() for _ in members]
    return dict(zip(pieces, evicted_together(pieces, lanes, level), strict=True))


def _pruned(uses: list[_Use], last_used: list[float]) -> list[_Use]:
    """Blurs the oldest uses together, to keep a group's stack short."""
    while len(uses) > 2 * MAX_PIECES:
        old, newer = uses.pop(0), uses[0]
        last_used[old.turn] -= old.lines
        last_used[newer.turn] += old.lines
        newer.lines += old.lines
        newer.piece = blurred(old.piece, newer.piece, newer.lines)
    return uses
