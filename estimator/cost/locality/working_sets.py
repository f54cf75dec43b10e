"""What a cache must hold for a loop to reuse its lines, as a formula, and the size that fills it.

The amount is the footprint model's. Each array's part is written as a multiple of the trips of
the inner loops that move it, or of the free inputs that those trips grow with: the leading terms.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import log2, prod
from typing import NamedTuple

import numpy as np

from estimator.cost.cache import origins
from estimator.cost.cache.references import stride_along
from estimator.cost.cache.reuse import Repetition
from estimator.cost.cache.sampling import SHORT_LAG
from estimator.cost.locality.headers import counter_name
from estimator.cost.locality.nests import below
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Access, Compute, Loop
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Atom, Index, Symbol, leaves

SHORT = 10  # iterations: such a loop counts components, and is no size
MAX_SIZES = 3  # in one formula
_FAR = 1024  # times its witness: where only a symbol's highest power counts

Monomial = tuple[str, ...]


class Formula(NamedTuple):
    """Bytes, as a polynomial in the `sizes`."""

    terms: Mapping[Monomial, float]
    sizes: Mapping[str, int]

    def at(self, sizes: Mapping[str, int]) -> float:
        return sum(
            factor * prod(sizes[name] for name in term) for term, factor in self.terms.items()
        )

    def __str__(self) -> str:
        return _text(self.terms)

    def limit(self, capacity: float) -> str:
        """The condition under which it fits; empty if no size changes that."""
        growing = {term: factor for term, factor in self.terms.items() if term}
        room = capacity - self.terms.get((), 0)
        if not growing or room < sum(growing.values()):
            return ""
        if len(self.sizes) == 1:
            (name,) = self.sizes
            low, high = 1, int(room) + 1
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if self.at({name: middle}) <= capacity else (low, middle)
            return f"{name} <= {low}"
        if len(growing) == 1:
            ((term, factor),) = growing.items()
            return f"{_text({term: 1})} <= {int(room / factor)}"
        return f"{_text(growing)} <= {int(room)}"


def _text(terms: Mapping[Monomial, float]) -> str:
    def one(term: Monomial) -> str:
        factor = terms[term]
        number = f"{factor:.0f}" if factor >= 10 else f"{factor:.2g}"
        powers = [
            name if (n := term.count(name)) == 1 else f"{name}**{n}" for name in dict.fromkeys(term)
        ]
        return "*".join(powers if number == "1" and term else [number, *powers])

    return " + ".join(map(one, sorted(terms, key=lambda term: (-len(term), term))))


class Carried(NamedTuple):
    """What one run of a loop reuses, in lines by storage; and the most that lies between two uses.

    `lost` is by level. It is `steady` if all the iterations need about as much.
    """

    reused: dict[int, float]
    between: dict[int, float]
    lost: list[float]
    steady: bool


def carried(looks: Sequence[Sequence[Repetition]], levels: int) -> Carried:
    stretches = [stretch for look in looks for stretch in look]
    reused: dict[int, float] = {}
    lost, needs = [0.0] * levels, []
    for stretch in stretches:
        lag, between = _lag(stretch), dict[int, float]()
        near = stretch.lag <= lag
        again = {path.group.storage: 0.0 for path in stretch.paths if not path.whole.random}
        for piece, whole, _, group, _ in stretch.paths:
            growth = (whole.lines - piece.lines) / max(stretch.trips - 1, 1)
            waiting = piece.lines + growth * (lag - 1)
            between[group.storage] = between.get(group.storage, 0.0) + waiting
            if not whole.random:
                again[group.storage] += stretch.trips * piece.lines - whole.lines * (not near)
        for group, pieces in stretch.footprint.items() if near else ():
            if group.storage in again:
                again[group.storage] -= sum(piece.lines for piece in pieces if not piece.random)
        for storage, lines in again.items():
            reused[storage] = reused.get(storage, 0.0) + max(lines, 0.0) / len(looks)
        for _, column, lines in stretch.losses:
            level, cause = divmod(column - origins.CAPACITY, origins.PER_LEVEL)
            if level >= 0 and cause + origins.CAPACITY != origins.WRITE_BACKS:
                lost[level] += lines / len(looks)
        needs.append((sum(between.values()), stretch.trips, between))
    most, _, between = max(needs, key=lambda need: need[0])
    usual = sum(lines * trips for lines, trips, _ in needs) / sum(trips for _, trips, _ in needs)
    return Carried(reused, between, lost, usual > 0.9 * most)


def _lag(stretch: Repetition) -> int:
    """The most iterations after which a reference comes to the lines of a near neighbour."""
    starts: dict[object, list[float]] = {}
    for piece, whole, stride, group, _ in stretch.paths:
        if stride and piece.high - piece.low <= abs(stride):
            starts.setdefault((group, stride, whole.run, whole.dims), []).append(piece.low / stride)
    gaps = [round(b - a) for places in starts.values() for a, b in pairwise(sorted(places))]
    return max([1, *(gap for gap in gaps if gap <= min(SHORT_LAG, stretch.lag))])


def _closure(index: Index) -> list[Atom]:
    """What an index's trips depend on, however indirectly; outer loops first."""
    found = set(leaves(index.trips))
    for atom in leaves(index.trips):
        found.update(_closure(atom) if type(atom) is Index else ())
    return sorted(found, key=lambda atom: atom.order)


def _most_trips(index: Index, symbols: Mapping[Atom, float], rank: int) -> float:
    """Over the ends and the middle of each loop that they depend on."""
    at: dict[Atom, object] = dict(symbols)
    for axis, outer in enumerate(one for one in _closure(index) if type(one) is Index):
        last = np.maximum(evaluate(outer.trips, at, rank) - 1, 0)
        at[outer] = last * np.arange(3).reshape(3, *[1] * axis) // 2
    return float(np.max(evaluate(index.trips, at, rank)))


class Sizes:
    """Names the trips of the loops inside one loop, and writes footprints in those names."""

    def __init__(self, loop: Step, rank: int) -> None:
        self._rank, self._depth = rank, len(loop.context.indices) + 1
        self._values: dict[str, int] = {}
        self._trips: dict[Index, tuple[Monomial, float, float]] = {}
        self._accesses: dict[int, list[tuple[Access, tuple[Index, ...]]]] = {}
        self.names: dict[int, dict[str, None]] = {}
        # Loops without a counter come last, and take the name of one that is as long.
        for step in sorted(
            below(loop, rank)[1:], key=lambda one: not counter_name(one.place.region)
        ):
            if type(step.node) is Loop and step.node.index not in self._trips:
                self._trips[step.node.index] = self._named(step.node.index, step)
            for access in step.node.accesses if type(step.node) is Compute else ():
                inner = step.context.indices[self._depth :]
                self._accesses.setdefault(access.storage.number, []).append((access, inner))
                self.names.setdefault(access.storage.number, {})[access.name] = None

    def _named(self, index: Index, loop: Step) -> tuple[Monomial, float, float]:
        """A loop's most trips as a monomial and its factor, and as a number."""
        trips = _most_trips(index, {}, self._rank)
        if law := self._power_law(index):
            return *law, trips
        if trips <= SHORT:
            return (), trips, trips
        line = loop.place.region.span.line if loop.place.region else 0
        counter = counter_name(loop.place.region)
        names = [f"n_{counter or line}", f"n_{counter}_{line}" if counter else f"n_{line}_2"]
        if not counter:
            names[:0] = [name for name in self._values if name.startswith("n_")]
        for name in names:
            if abs(self._values.setdefault(name, round(trips)) - trips) <= 0.1 * trips:
                return (name,), 1.0, trips
        return (name,), trips / self._values[name], trips

    def _power_law(self, index: Index) -> tuple[Monomial, float] | None:
        symbols = [one for one in _closure(index) if type(one) is Symbol]
        if not symbols or not all(0 < one.witness < 2**20 for one in symbols):
            return None
        far: dict[Atom, float] = {one: one.witness * _FAR for one in symbols}
        if (base := _most_trips(index, far, self._rank)) <= 0:
            return None
        term: list[Symbol] = []
        for symbol in symbols:
            doubled = _most_trips(index, {**far, symbol: 2 * far[symbol]}, self._rank)
            power = log2(max(doubled, 1e-9) / base)
            if power < -0.01 or abs(power - round(power)) > 0.01:
                return None
            term += [symbol] * round(power)
        factor = float(f"{base / prod(far[one] for one in term):.3g}")
        # Far from the witness another term may lead, as 32 does in min(N, 32).
        here = factor * prod(one.witness for one in term)
        if not term or not 0.5 < _most_trips(index, {}, self._rank) / here < 2:
            return None
        self._values.update({one.name: one.witness for one in term})
        return tuple(one.name for one in term), factor

    def _shape(self, access: Access, inner: Sequence[Index], line: int) -> tuple[Monomial, float]:
        """The bytes of the lines that an access covers in the inner loops."""
        moves: dict[int, Index] = {}
        for index in inner:
            stride = None if access.indirect else stride_along(access.offset, index, self._rank)
            if stride != 0:
                # Of loops that move along one axis, as in a convolution, the longer counts.
                key = -len(moves) - 1 if stride is None else abs(stride)
                moves[key] = max(moves.get(key, index), index, key=lambda one: self._trips[one][2])
        unit = min([line, *(stride for stride in moves if stride > 0)])
        parts = [self._trips[index] for index in moves.values()]
        term = tuple(sorted(name for names, _, _ in parts for name in names))
        return term, unit * prod(factor for _, factor, _ in parts)

    def _terms(self, storage: int, amount: float, line: int) -> Iterator[tuple[Monomial, float]]:
        shapes = {self._shape(*one, line) for one in self._accesses.get(storage, [])} or {((), 1)}
        copies = amount / Formula(_summed(shapes), {}).at(self._values)
        if copies > 0.5 and abs(copies / round(copies) - 1) < 0.1:
            copies = round(copies)
        return ((term, factor * copies) for term, factor in shapes)

    def formula(self, lines: Mapping[int, float], line: int) -> Formula:
        """For so many lines of each storage."""
        whole = sum(lines.values()) * line
        terms = _summed(
            [part for one, count in lines.items() for part in self._terms(one, count * line, line)]
        )
        terms = {
            term: float(_text({(): factor}))
            for term, factor in terms.items()
            if Formula({term: factor}, {}).at(self._values) > 0.01 * whole
        }
        sizes = {name: self._values[name] for term in sorted(terms) for name in term}
        if not 0 < len(sizes) <= MAX_SIZES:
            return Formula({(): round(whole)}, {})
        return Formula(terms, sizes)


def _summed(parts: Iterable[tuple[Monomial, float]]) -> dict[Monomial, float]:
    terms: dict[Monomial, float] = {}
    for term, factor in parts:
        terms[term] = terms.get(term, 0.0) + factor
    return terms
