"""For each rank, the sum of a weight over the points of a loop nest where conditions hold.

The nest is split into independent parts, and ranks that a part cannot tell apart are counted once.
A part that is a box is a product. Any other takes the first method that stays within its limit:
listing a few points, barvinok's closed form, listing many points, and at last sampling.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from estimator.diagnostics import Diagnostic, InputError
from estimator.polyhedra.amounts import Amount, peak, plus, scatter, spread, times
from estimator.polyhedra.enumeration import Enumeration, LimitError
from estimator.polyhedra.nests import Nest, cases, parts, terms, variables
from estimator.polyhedra.points import Points, rank_classes
from estimator.polyhedra.sampling import mean
from estimator.symbolic.values import Apply, Array, Atom, Index, Poly, Value, poly

FEW_POINTS = 2**16  # quicker to list than to ask barvinok about
MAX_POINTS = 2**24
FEW_DIVISIONS = 3  # of indices; with more, barvinok tends to use up its time, so listing goes first
MAX_CASES = 2000  # of the chances in one sum
MAX_COUNT = 10**30

_SETTLE = "give the loop a smaller size with --set, or a trip count with --assume FILE:LINE:trips=N"
TOO_LARGE = Diagnostic("runaway-count", "this runs more than 1e30 times", help=_SETTLE)
TOO_IRREGULAR = Diagnostic(
    "runaway-count",
    f"this nest's bounds have no closed form, and it has over {MAX_POINTS:,} points to list",
    help=_SETTLE,
)


class RunawayError(InputError):
    """A count that is out of reach. Its diagnostic has no span: the caller knows the loop."""


def total(
    indices: Sequence[Index], conditions: Sequence[Value], weight: Value, ranks: int
) -> Array:
    """An entry for each rank, maybe as a read-only view. Indices come outermost first.

    Entries are exact integers, as Python ints where int64 is too small. With chances or sampling
    they are expected values, and are not rounded.
    """
    nest = Nest(tuple((index, index.trips) for index in indices), tuple(conditions))
    return spread(Summation().weighted(nest, weight, np.arange(ranks)), ranks)


@dataclass(slots=True)
class Summation:
    """Works out one sum on the given ranks, and notes whether any of it was `sampled`."""

    sampled: bool = False
    _cases: dict[tuple[Nest, bytes], Amount] = field(default_factory=dict)

    def weighted(self, nest: Nest, weight: Value, ranks: Array) -> Amount:
        result = 0
        for term in terms(nest, weight):
            result = plus(result, self.product(term, ranks))
        if peak(result) > MAX_COUNT:
            raise RunawayError(TOO_LARGE)
        return result

    def product(self, nest: Nest, ranks: Array) -> Amount:
        result: Amount = 1
        for part in parts(nest):
            if type(result) is np.ndarray and not result.all():
                live = np.flatnonzero(result)
                amount = scatter(self.part(part, ranks[live]), live, len(ranks))
            else:
                amount = self.part(part, ranks)
            result = times(result, amount)
            if not (result.any() if type(result) is np.ndarray else result):
                return 0
        return result

    def part(self, nest: Nest, ranks: Array) -> Amount:
        if (outcomes := cases(nest)) is not None:
            return self._expected(nest, outcomes, ranks)
        if len(nest.values) == 1:
            return self._exact(nest, ranks)
        firsts, labels = rank_classes(nest.values, ranks)
        amount = self._counted(nest, ranks[firsts])
        if type(amount) is not np.ndarray:
            return amount
        return amount.item() if len(amount) == 1 else amount[labels]

    def _expected(self, nest: Nest, outcomes: list[tuple[float, Nest]], ranks: Array) -> Amount:
        key = nest, ranks.tobytes()
        if key not in self._cases:
            if len(self._cases) > MAX_CASES:
                return self._estimated(nest, ranks)
            result = 0
            for probability, case in outcomes:
                result = plus(result, times(probability, self.product(case, ranks)))
            self._cases[key] = result
        return self._cases[key]

    def _counted(self, nest: Nest, ranks: Array) -> Amount:
        try:
            return self._exact(nest, ranks)
        except RunawayError:
            if not (nest.conditions or nest.factors):
                raise
        return self._estimated(nest, ranks)

    def _estimated(self, nest: Nest, ranks: Array) -> Amount:
        self.sampled = True
        return times(self.product(Nest(nest.loops), ranks), mean(nest, ranks))

    def _exact(self, nest: Nest, ranks: Array) -> Amount:
        for method in _methods(nest, len(ranks)):
            with suppress(LimitError, OverflowError):  # NumPy takes no operand beyond int64
                return method.sum(nest, Points(ranks))
        raise RunawayError(TOO_IRREGULAR)


def _methods(nest: Nest, ranks: int) -> Iterator[Enumeration]:
    yield Enumeration(FEW_POINTS)
    from estimator.polyhedra.quasipolynomials import closed_form

    if len(_divisions(nest.values)) <= FEW_DIVISIONS:
        yield Enumeration(FEW_POINTS + ranks, partial(closed_form, separately=4, questions=64))
    yield Enumeration(MAX_POINTS)
    yield Enumeration(FEW_POINTS + ranks, partial(closed_form, separately=1024, questions=1024))


def _divisions(values: Iterable[Value]) -> set[Atom]:
    atoms = {atom for value in values if type(value) is Poly for t in value.terms for atom in t}
    applied = [atom for atom in atoms if type(atom) is Apply and variables(poly(atom))]
    own: set[Atom] = {atom for atom in applied if atom.name.endswith(("div", "mod"))}
    return own.union(*(_divisions(atom.args) for atom in applied))
