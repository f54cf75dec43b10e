"""The chance that a line is evicted before it is used again, in a set-associative LRU cache.

It is if its set receives more lines in between than it has ways. A piece's own load on its sets is
worked out from its strides, which finds power-of-two conflicts. Other pieces fall on the sets at
random; their load is taken as normal, unless it is very uneven. Shared caches hash addresses, so
only capacity counts there.
"""

from collections import Counter
from functools import lru_cache
from itertools import product
from math import erfc, gcd, sqrt
from typing import NamedTuple

import numpy as np

from estimator.cost.cache.footprints import Dims, Piece
from estimator.cost.cache.layout import PAGE
from estimator.machine.processor import Cache
from estimator.symbolic.values import Array

MAX_STARTS = 2**15  # runs that are placed on sets one by one


class Level(NamedTuple):
    """The part of a cache that one rank or thread has."""

    sets: float
    ways: int
    line: int
    indexed: bool  # a line's set follows from its address

    @property
    def capacity(self) -> float:
        return self.sets * self.ways


class Caches(NamedTuple):
    """Levels of one line size, and the TLB: so many `entries`, each for a `page`."""

    levels: tuple[Level, ...]
    page: int
    entries: int


def beyond_tlb(pages: float, entries: int) -> float:
    """The share of entries lost when so many pages pass, in a TLB that is not fully associative."""
    return min(1.0, max(0.0, 2 * pages / entries - 1.5))


def share_of(cache: Cache, busy: float, threads: int) -> Level:
    """What so many threads have between them, when `busy` threads run on each core, on average."""
    sharers = max(1.0, busy * cache.shared_by)
    sets = cache.sets * cache.usable * min(threads / sharers, max(1.0, threads))
    return Level(sets, cache.ways, cache.line, cache.shared_by == 1 and sets == cache.sets)


Shares = tuple[tuple[int, float], ...]  # (lines in a set, share)


class Load(NamedTuple):
    """A piece's lines in a set: as its `own` lines find it, and over all the sets.

    The latter is a mean and a variance or, if it is too uneven for those, `lumps`.
    """

    own: Shares
    mean: float = 0.0
    variance: float = 0.0
    lumps: Shares = ()


def load_of(piece: Piece, level: Level) -> Load:
    strided = piece.dims and level.indexed and piece.lines > max(level.ways, 0.8 * piece.box)
    if strided and piece.lines <= 2 * level.capacity:
        return _strided(piece.low % piece.grain, piece.grain, piece.run, piece.dims, level)
    return even_load(piece.lines, level)


def even_load(lines: float, level: Level) -> Load:
    mean = lines / level.sets
    whole = int(mean)
    extra = mean - whole
    if whole == 0:
        return Load(((1, 1.0),), mean, extra * (1 - extra))
    fuller = (whole + 1) * extra / mean
    return Load(((whole, 1 - fuller), (whole + 1, fuller)), mean, extra * (1 - extra))


@lru_cache(maxsize=4096)
def _strided(low: int, grain: int, run: int, dims: Dims, level: Level) -> Load:
    """Pools the loads for the places in a line at which the piece may start."""
    way = int(level.sets) * level.line
    starts, repeats = np.array([low]), 1.0
    for stride, count in dims:
        period = way // gcd(stride, way)
        taken = count if count * len(starts) <= MAX_STARTS else min(count, period)
        starts = np.add.outer(starts, np.arange(taken) * (stride % way)).ravel()
        repeats *= count / taken
    shifts = range(0, level.line, max(grain, level.line // 8))
    loads = np.concatenate([_by_set((starts + shift) % way, run, level) for shift in shifts])
    loads = np.rint(loads * repeats).astype(np.int64)
    felt = np.minimum(loads, level.ways + 1)  # more lines than that evict no more
    own = _shares(np.bincount(felt, weights=loads))
    if felt.var() > 1:
        return Load(own, lumps=_shares(np.bincount(felt)))
    return Load(own, float(felt.mean()), float(felt.var()))


def _by_set(starts: Array, run: int, level: Level) -> Array:
    sets, first = int(level.sets), starts // level.line
    turns, rest = np.divmod((starts + run - 1) // level.line - first + 1, sets)
    edges = np.bincount(first, minlength=2 * sets) - np.bincount(first + rest, minlength=2 * sets)
    return np.asarray(np.cumsum(edges).reshape(2, sets).sum(axis=0) + turns.sum())


def _shares(amounts: Array) -> Shares:
    return tuple((int(at), float(amounts[at] / amounts.sum())) for at in np.flatnonzero(amounts))


@lru_cache(maxsize=4096)
def _piled(a: Shares, b: Shares, ways: int) -> Shares:
    """Two independent loads on one set."""
    sums: dict[int, float] = {}
    for (lines, share), (more, chance) in product(a, b):
        load = min(lines + more, ways + 1)
        sums[load] = sums.get(load, 0.0) + share * chance
    return tuple(sums.items())


def evicted(own: Shares, mean: float, variance: float, ways: int) -> float:
    """The share of lines that are lost from sets with this load, given the load of the rest."""
    spread = sqrt(2 * max(variance, 0.005))
    chance = 0.0
    for lines, share in own:
        room = ways - lines
        chance += share if room < 0 else share * 0.5 * erfc((room + 0.5 - mean) / spread)
    return chance if chance > 1e-6 else 0.0


def is_safe(piece: Piece, distance: float, level: Level) -> bool:
    """A quick test that a piece stays when so many lines pass: they fit, and it is spread out."""
    if not (piece.dims and level.indexed):
        return distance <= level.capacity
    if distance > level.capacity / 2:
        return False
    return _is_spread(piece.run, piece.dims, level)


@lru_cache(maxsize=4096)
def _is_spread(run: int, dims: Dims, level: Level) -> bool:
    """Whether a box leaves at least half of each set to others."""
    way = int(level.sets) * level.line
    if run + sum([stride * (count - 1) for stride, count in dims]) <= way * (level.ways // 2):
        return True
    return (
        max(lines for lines, _ in _strided(0, level.line, run, dims, level).own) <= level.ways / 2
    )


def evicted_within(piece: Piece, distance: float, level: Level) -> float:
    """The share of a piece that is lost when so many lines, its own included, pass through."""
    if distance <= level.ways:
        return 0.0
    if distance > 1.5 * level.capacity:
        return 1.0
    if not (piece.dims and level.indexed):
        return evicted(even_load(distance, level).own, 0, 0, level.ways)
    others = max(0.0, distance - piece.lines) / level.sets
    return evicted(load_of(piece, level).own, others, min(others, 0.25), level.ways)


class Lane(NamedTuple):
    """Pieces keep a known distance if `anywhere` is equal, and within a page if `in_page` is."""

    anywhere: object
    in_page: object


def evicted_together(pieces: list[Piece], lanes: list[Lane], level: Level) -> list[float]:
    """The share of each piece that is lost when all are touched between its uses.

    Pieces in one lane may stay on the same sets.
    """
    lines = sum([piece.lines for piece in pieces])
    if lines <= level.ways:
        return [0.0] * len(pieces)
    if not level.indexed or lines > 1.5 * level.capacity:
        return [evicted(even_load(lines, level).own, 0, 0, level.ways)] * len(pieces)
    if len(pieces) <= level.ways and 4 * lines < level.sets and not any(p.dims for p in pieces):
        return [0.0] * len(pieces)
    loads = [load_of(piece, level) for piece in pieces]
    mean = sum([load.mean for load in loads])
    variance = sum([load.variance for load in loads])
    in_page = level.sets * level.line <= PAGE
    spots = [
        (lane[in_page], piece.low // level.line % level.sets, piece.run, piece.dims)
        for lane, piece in zip(lanes, pieces, strict=True)
    ]
    stacks, lumpy = Counter(spots), [load for load in loads if load.lumps]
    chances: dict[tuple[Load, int], float] = {}
    keys = [(load, stacks[spot]) for load, spot in zip(loads, spots, strict=True)]
    for load, stacked in set(keys):
        others = mean - stacked * load.mean, variance - stacked * load.variance
        own, skipped = tuple((lines * stacked, share) for lines, share in load.own), 0
        for other in lumpy:
            if other == load and skipped < stacked:
                skipped += 1
            else:
                own = _piled(own, other.lumps, level.ways)
        chances[load, stacked] = evicted(own, *others, level.ways)
    return [chances[key] for key in keys]
