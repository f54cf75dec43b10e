"""The cache lines that code touches, as strided boxes, with their sizes, overlaps and unions.

A piece is a run of bytes repeated along some strides. Where a line boundary's place is not known,
sizes are means over the places that alignment allows. Pieces that overlap merge into their hull,
which remembers how much of it is filled, so the work here never depends on trip counts.
"""

from __future__ import annotations

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from estimator.cost.cache import origins
from estimator.cost.cache.origins import Origin

Dims = tuple[tuple[int, int], ...]  # (stride in bytes, count)

MAX_PIECES = 48  # of one group; more are blurred together


class Group(NamedTuple):
    """References that keep their distance as the enclosing loops run, and so may share lines.

    `moves` has the stride and the number of places for each of those loops, outermost first.
    `scattered` references start at a place that data decide, within `reach` if it is known.
    """

    storage: int
    moves: Dims
    scattered: bool
    reach: tuple[int, int] | None = None


class Piece:
    """Treated as immutable. `dims` ascend; addresses are known up to a multiple of `grain`.

    Of the `box` lines, `lines` are expected to be touched; that includes the `chance` of a branch.
    A `random` piece is touched in no order, a `backward` one from its high end. When pieces are
    merged, its `origin` is the first to touch `fresh` lines.
    """

    __slots__ = (
        *("low", "run", "dims", "line", "grain", "high", "box"),
        *("lines", "chance", "random", "backward", "origin", "fresh"),
    )
    origin: Origin

    def __init__(self, low: int, run: int, dims: Dims, line: int, grain: int) -> None:
        self.low, self.run, self.dims, self.line = low, run, dims, line
        high, runs = low + run, 1
        for stride, count in dims:
            high += stride * (count - 1)
            runs *= count
            grain = gcd(grain, stride)
        self.high, self.grain = high, grain
        self.fresh = self.lines = self.box = runs * _spanned(low, low + run, line, grain)
        self.chance = 1.0
        self.random = self.backward = False

    def holding(self, lines: float, chance: float, like: Piece) -> Piece:
        """Finishes a new piece, which is touched as another one is."""
        self.fresh = self.lines = lines
        self.chance, self.random, self.backward = chance, like.random, like.backward
        self.origin = like.origin
        return self

    def thinned(self, chance: float) -> Piece:
        return self.copy().holding(self.lines * chance, self.chance * chance, self)

    def claiming(self, fresh: float, origin: Origin) -> Piece:
        piece = self.thinned(1.0)
        piece.fresh, piece.origin = fresh, origin
        return piece

    def copy(self) -> Piece:
        return Piece(self.low, self.run, self.dims, self.line, self.grain)

    def pages(self, page: int) -> float:
        box = _pages(self.run, self.dims, page, self.grain)
        filled = self.lines / self.box
        if self.chance < 1:
            filled = 1 - max(0.0, 1 - filled) ** (self.box / box)
        return box * filled


@lru_cache(maxsize=4096)
def _pages(run: int, dims: Dims, page: int, grain: int) -> float:
    return _normal(0, run, list(dims), page, grain).box


Footprint = dict[Group, list[Piece]]


def lines_of(footprint: Footprint) -> float:
    return sum([piece.lines for pieces in footprint.values() for piece in pieces])


def _spanned(low: int, high: int, line: int, grain: int) -> float:
    """Lines from one address up to another. For a gap, the chance that one line bridges it."""
    return ((high - 1) // grain - low // grain) * grain / line + 1


def swept(piece: Piece, stride: int, places: int, trips: float, grain: int) -> Piece:
    """What a piece covers in a loop that moves it to so many places. `grain` holds outside it."""
    if places <= 1 and piece.chance >= 1:
        return piece
    low = piece.low + min(stride, 0) * (places - 1)
    moved = sorted((*piece.dims, (abs(stride), places)))
    whole = _normal(low, piece.run, moved, piece.line, max(grain, piece.grain))
    chance = piece.chance
    if chance < 1:
        chance = min(1.0, chance * max(1.0, trips * piece.box / whole.box))
    lines = piece.lines / piece.box * whole.box * chance / piece.chance
    whole.holding(min(lines, max(piece.lines * trips, piece.lines)), chance, piece)
    whole.backward = stride < 0 if stride else piece.backward
    return whole


def _normal(low: int, run: int, dims: list[tuple[int, int]], line: int, grain: int) -> Piece:
    """The piece with as few dimensions as cover the same lines."""
    kept: list[tuple[int, int]] = []
    for at, (stride, count) in enumerate(dims):
        if count <= 1 or stride == 0:
            continue
        if not kept and stride < run + line:
            run += stride * (count - 1)
        elif kept and stride <= kept[-1][0] * kept[-1][1]:
            pitch, rows = kept.pop()
            shift = round(stride / pitch)
            if skew := stride - shift * pitch:
                # A sheared box: stand it upright, which keeps its size.
                low += shift * (count - 1) // 2 * pitch + min(skew, 0) * (count - 1)
                rest = sorted([*kept, (abs(skew), count), (pitch, rows), *dims[at + 1 :]])
                return _normal(low, run, rest, line, grain)
            kept.append((pitch, rows + shift * (count - 1)))
        else:
            kept.append((stride, count))
    return Piece(low, run, tuple(kept), line, grain)


def overlap(a: Piece, b: Piece) -> float:
    """The lines in both. Partly filled pieces are taken to be filled in the same places."""
    if a.low - b.high >= a.line or b.low - a.high >= a.line:
        return 0.0
    if a.low == b.low and a.run == b.run and a.dims == b.dims:
        return min(a.lines, b.lines)
    grain = min(a.grain, b.grain)
    shared = _common((a.low, a.run, a.dims), (b.low, b.run, b.dims), a.line, grain)
    return min(shared * min(a.lines / a.box, b.lines / b.box), a.lines, b.lines)


_Box = tuple[int, int, Dims]


def _end(box: _Box) -> int:
    return box[0] + box[1] + sum([stride * (count - 1) for stride, count in box[2]])


def _common(a: _Box, b: _Box, line: int, grain: int) -> float:
    """Cuts both boxes into rows of the larger pitch, and compares the rows that meet."""
    if not a[2] and not b[2]:
        return max(0.0, _spanned(max(a[0], b[0]), min(a[0] + a[1], b[0] + b[1]), line, grain))
    if not a[2] or (b[2] and b[2][-1] > a[2][-1]):
        a, b = b, a
    pitch, rows = a[2][-1]
    if (cut := _rows(b, pitch, line)) is None:
        return _blurred_common(a, b, line, grain)
    low, run, dims, others = cut
    below = (low - a[0]) // pitch
    shared = 0.0
    for shift in (below, below + 1):
        if (pairs := min(rows, shift + others) - max(0, shift)) > 0:
            row = (low - shift * pitch, run, dims)
            shared += pairs * _common((a[0], a[1], a[2][:-1]), row, line, grain)
    return shared


def _rows(box: _Box, pitch: int, line: int) -> tuple[int, int, Dims, int] | None:
    """A box as its first row and the number of rows of this pitch, if it can be cut so."""
    low, run, dims = box
    if _end(box) - low <= pitch:
        return low, run, dims, 1
    if not dims:
        return None
    stride, count = dims[-1]
    if abs(stride - pitch) < line:
        return low + (stride - pitch) * (count - 1) // 2, run, dims[:-1], count
    if pitch % stride == 0:
        return low, run, (*dims[:-1], (stride, pitch // stride)), round(count * stride / pitch)
    return None


def _blurred_common(a: _Box, b: _Box, line: int, grain: int) -> float:
    """For unlike shapes: the sparser one's lines, in the addresses that both span."""
    span = min(_end(a), _end(b)) - max(a[0], b[0])
    density = min(Piece(*box, line, grain).box / (_end(box) - box[0]) for box in (a, b))
    return max(span, 0) * density


def _hull(a: Piece, b: Piece) -> Piece | None:
    """The least box around two pieces whose strides agree."""
    strides = sorted({stride for stride, _ in a.dims + b.dims}, reverse=True)
    if len(strides) > max(len(a.dims), len(b.dims)):
        return None
    rows_a, rows_b = dict(a.dims), dict(b.dims)
    low, apart, dims = a.low, b.low - a.low, []
    inner_a, inner_b = a.high - a.low, b.high - b.low
    for stride in strides:
        count_a, count_b = rows_a.get(stride, 1), rows_b.get(stride, 1)
        inner_a -= stride * (count_a - 1)
        inner_b -= stride * (count_b - 1)
        if max(inner_a, inner_b) > stride:
            return None
        shift = round((apart + (inner_b - inner_a) / 2) / stride)
        apart -= shift * stride
        low += min(shift, 0) * stride
        dims.append((stride, max(count_a, shift + count_b) - min(shift, 0)))
    run = max(a.run, apart + b.run) - min(apart, 0)
    return _normal(low + min(apart, 0), run, dims[::-1], a.line, min(a.grain, b.grain))


def _joined(a: Piece, b: Piece) -> Piece | None:
    """One piece for two, if it describes them well enough."""
    shared = overlap(a, b)
    if shared == 0 and (a.dims != b.dims or a.run != b.run):
        return None
    lines, chance = a.lines + b.lines - shared, max(a.chance, b.chance)
    whole = _hull(a, b) or (None if a.dims and b.dims else blurred(a, b, lines))
    if whole is None or lines < whole.box * chance * (0.5 if shared else 0.999):
        if shared < 0.5 * min(a.lines, b.lines):
            return None
        whole = (a if a.lines >= b.lines else b).copy()
    return _of_both(whole, lines, a, b)


def _of_both(whole: Piece, lines: float, a: Piece, b: Piece) -> Piece:
    """Finishes a new piece that stands for two."""
    first, second = a.origin, b.origin
    whole.holding(lines, max(a.chance, b.chance), a if a.fresh >= b.fresh else b)
    whole.random = a.random or b.random
    twice = max(0.0, a.lines + b.lines - lines) * min(first.written, second.written)
    written = min(1.0, (first.written * a.lines + second.written * b.lines - twice) / lines)
    whole.origin = origins.shared(first, a.fresh, second, b.fresh, max(written, 0.0))
    whole.fresh = min(lines, a.fresh + b.fresh)
    return whole


def blurred(a: Piece, b: Piece, lines: float) -> Piece:
    """So many lines, spread over all that two pieces span."""
    low = min(a.low, b.low)
    whole = Piece(low, max(a.high, b.high) - low, (), a.line, min(a.grain, b.grain))
    return _of_both(whole, min(lines, whole.box), a, b)


def union(pieces: list[Piece]) -> list[Piece]:
    """Pieces of one group that cover the same lines as these, and hardly overlap."""
    if len(pieces) == 1:
        return pieces
    done: list[Piece] = []
    near: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.low, -piece.high)):
        others, near = near, []
        for other in others:
            if piece.low - other.high >= piece.line:
                done.append(other)
            elif (both := _joined(other, piece)) is None:
                near.append(other)
            else:
                piece = both
        if len(near) >= MAX_PIECES:
            other = near.pop()
            piece = blurred(other, piece, other.lines + piece.lines)
        near.append(piece)
    return done + near


def coarsened(pieces: list[Piece]) -> list[Piece]:
    """At most MAX_PIECES pieces, by blurring neighbours."""
    while len(pieces) > MAX_PIECES:
        pieces = sorted(pieces, key=lambda piece: piece.low)
        odd = pieces[-1:] if len(pieces) % 2 else []
        pairs = zip(pieces[::2], pieces[1::2], strict=False)
        pieces = [blurred(a, b, a.lines + b.lines) for a, b in pairs] + odd
    return pieces
