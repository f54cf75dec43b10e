"""Adds up the figures of shapes, for the program and for each region.

A shape is visited once for each context that it can tell apart: the enclosing loops and conditions
that are tied to what it depends on, and the ranks that reach it. The rest of its surroundings is a
multiplier. Totals flow up through the visits, then multipliers flow down to weigh each region's.
Amounts have an entry for each class of ranks, which means nothing where the class is not live.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from estimator.cost.shapes import Shape
from estimator.diagnostics import InputError, Span
from estimator.polyhedra.amounts import Amount, peak, plus, scatter, times, wide
from estimator.polyhedra.nests import Nest, parts
from estimator.polyhedra.sums import MAX_COUNT, TOO_LARGE, RunawayError, Summation
from estimator.skeleton.nodes import Region
from estimator.symbolic.values import Array, Atom, Value

FEW_CLASSES = 64  # Python ints are then quicker than checking int64 for overflow

Figures = dict[str, Amount]
Live = bytes  # a bool for each class of ranks; hashable, unlike an array


class Measure:
    """Sums over nests, as numbers. `ranks` has one rank of each class."""

    def __init__(self, ranks: Array) -> None:
        self.ranks = ranks

    def sum(self, nest: Nest, weight: Value, live: Array) -> tuple[Amount, bool]:
        """The sum on the classes at these positions, and whether it was sampled."""
        summation = Summation()
        amount = summation.weighted(nest, weight, self.ranks[live])
        return self._placed(amount, live), summation.sampled

    def _placed(self, amount: Amount, live: Array) -> Amount:
        if type(amount) is not np.ndarray:
            return amount
        if (amount == amount[0]).all():
            return amount[:1].item()
        amount = scatter(amount, live, len(self.ranks))
        return wide(amount) if len(amount) <= FEW_CLASSES else amount

    def support(self, amount: Amount) -> Amount:
        """Where an amount is not zero."""
        return amount != 0

    def check(self, amount: Amount) -> None:
        if peak(amount) > MAX_COUNT:
            raise RunawayError(TOO_LARGE)


@dataclass(slots=True, eq=False)
class _Visit:
    shape: Shape
    totals: Figures = field(default_factory=dict)
    doubts: frozenset[str] = frozenset()
    own: Figures = field(default_factory=dict)  # a region's figures that do not flow up
    recursive: bool = False
    inner: list[tuple[_Visit, Amount]] = field(default_factory=list)


@dataclass(slots=True)
class _Setting:
    """A nest on some ranks: its independent parts with their sizes, and where it is not empty."""

    parts: list[tuple[Nest, frozenset[Atom], Amount]]
    live: Live
    mask: Amount
    size: Amount
    sampled: bool
    splits: dict[frozenset[Atom], tuple[Nest, Amount]] = field(default_factory=dict)

    def split(self, free: frozenset[Atom]) -> tuple[Nest, Amount]:
        """The parts that hold any of these variables, and the size of the rest."""
        if free not in self.splits:
            tied, rest = Nest(), self.mask
            for part, atoms, size in self.parts:
                if atoms.isdisjoint(free):
                    rest = times(rest, size)
                else:
                    tied = Nest(tied.loops + part.loops, tied.conditions + part.conditions)
            self.splits[free] = tied, rest
        return self.splits[free]


class Census:
    """The `figures` and the assumed counts (`doubts`) of each region; None is the program."""

    def __init__(self, program: Shape, bits: dict[Region, int], measure: Measure) -> None:
        self.figures: dict[Region | None, Figures] = defaultdict(dict)
        self.doubts: dict[Region | None, set[str]] = defaultdict(set)
        self.sampled: dict[Nest, Span | None] = {}
        self._bits, self._measure = bits, measure
        self._visits: dict[Hashable, _Visit] = {}
        self._settings: dict[tuple[Nest, Live], _Setting] = {}
        self._sums: dict[Hashable, tuple[Amount, bool]] = {}
        self._assumed: set[Shape] = set()
        self._span: Span | None = None
        root = self._visit(program, Nest(), b"\1" * len(measure.ranks), 0)
        self.figures[None], self.doubts[None] = {**root.totals, "entries": 1}, set(root.doubts)
        self._weigh_regions(root)

    def _visit(self, shape: Shape, context: Nest, live: Live, within: int) -> _Visit:
        """`within` has a bit for each region that encloses the shape."""
        key = shape, context, live, within & shape.regions
        if (visit := self._visits.get(key)) is None:
            visit = _Visit(shape)
            if shape.region is None:
                self._fill(visit, context, live, within)
            else:
                self._fill_region(visit, shape.region, context, live, within)
            self._visits[key] = visit
        return visit

    def _fill_region(
        self, visit: _Visit, region: Region, context: Nest, live: Live, within: int
    ) -> None:
        outer_span, self._span = self._span, region.span
        try:
            self._fill(visit, context, live, within | self._bits[region])
            for amount in visit.totals.values():
                self._measure.check(amount)
        except RunawayError as error:
            raise InputError(replace(error.diagnostics[0], span=region.span)) from None
        self._span = outer_span
        visit.recursive = bool(within & self._bits[region])
        visit.own["entries"] = self._setting(context, live).size
        self.doubts[region] |= visit.doubts
        if region.kind == "loop":
            visit.own["trips"] = visit.totals.pop("trips", 0)
            visit.doubts -= {"trips"}

    def _fill(self, visit: _Visit, context: Nest, live: Live, within: int) -> None:
        shape, totals = visit.shape, visit.totals
        loops = ((shape.index, shape.index.trips),) if shape.index else ()
        nest = Nest(context.loops + loops, context.conditions + shape.conditions)
        setting = self._setting(nest, live)
        if shape.assumed or setting.sampled:
            visit.doubts = shape.present
            self._assume(shape)
        if 1 not in setting.live:
            return
        visit.doubts |= shape.body.doubts
        for figure, amount in shape.body.own.items():
            totals[figure] = times(amount, setting.size)
        if "repeated" in totals:
            totals["original"] = times(totals["repeated"], self._first(setting.live))
        if shape.payload != 0:
            tied, rest = setting.split(shape.free)
            payload, sampled = self._sum(tied, shape.payload, setting.live)
            totals["bytes"] = times(payload, rest)
            visit.doubts |= {"bytes"} if sampled else set()
        for child, repeats in shape.body.children.items():
            tied, rest = setting.split(child.free)
            inner = self._visit(child, tied, setting.live, within)
            _accumulate(totals, inner.totals, multiplier := times(repeats, rest))
            visit.doubts |= inner.doubts
            if child.regions:
                visit.inner.append((inner, multiplier))

    def _first(self, live: Live) -> Amount:
        return 1 if len(live) == 1 else scatter(1, np.array([live.index(1)]), len(live))

    def _setting(self, nest: Nest, reaching: Live) -> _Setting:
        if (setting := self._settings.get((nest, reaching))) is not None:
            return setting
        setting = self._settings[nest, reaching] = _Setting([], reaching, 1, 1, False)
        for part in parts(nest):
            size, sampled = self._sum(part, 1, setting.live)
            setting.sampled |= sampled
            setting.parts.append((part, part.leaves, size))
            setting.size = times(setting.size, size)
            live = np.frombuffer(setting.live, dtype=bool) & self._measure.support(size)
            if live.tobytes() != setting.live:
                setting.live, setting.mask = live.tobytes(), live.astype(np.int64)
            if 1 not in setting.live:
                break
        return setting

    def _sum(self, nest: Nest, weight: Value, live: Live) -> tuple[Amount, bool]:
        key = nest, weight, live
        if (found := self._sums.get(key)) is None:
            positions = np.flatnonzero(np.frombuffer(live, dtype=bool))
            found = self._sums[key] = self._measure.sum(nest, weight, positions)
            if found[1]:
                self.sampled.setdefault(nest, self._span)
        return found

    def _assume(self, shape: Shape) -> None:
        """Marks all that the regions in a shape count, even those that never ran."""
        if shape.regions and shape not in self._assumed:
            self._assumed.add(shape)
            if shape.region:
                self.doubts[shape.region] |= shape.present | {"calls", "trips"}
            for child in shape.body.children:
                self._assume(child)

    def _weigh_regions(self, root: _Visit) -> None:
        multipliers: dict[_Visit, Amount] = {root: 1}
        for visit in reversed(self._visits.values()):  # each comes before those inside it
            if (multiplier := multipliers.pop(visit, None)) is None:
                continue
            if region := visit.shape.region:
                _accumulate(self.figures[region], visit.own, multiplier)
                if not visit.recursive:
                    _accumulate(self.figures[region], visit.totals, multiplier)
            for inner, factor in visit.inner:
                multipliers[inner] = plus(multipliers.get(inner, 0), times(multiplier, factor))


def _accumulate(totals: Figures, more: Figures, multiplier: Amount) -> None:
    for figure, amount in more.items():
        totals[figure] = plus(totals.get(figure, 0), times(amount, multiplier))
