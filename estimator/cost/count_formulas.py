"""Counts as formulas in the free inputs: the same census, with formulas as its amounts.

A sum that has no formula is a fresh unknown, and a count that holds one is left out. So is one
whose formula does not give the counted number at the witness.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

import numpy as np
import sympy

from estimator.cost.census import Census, Figures, Measure
from estimator.cost.shapes import Shape
from estimator.polyhedra.amounts import Amount, plus, scatter, sum_over, times
from estimator.polyhedra.closed_forms import formula
from estimator.polyhedra.nests import Nest, cases, conjuncts, parts, terms
from estimator.polyhedra.points import rank_classes
from estimator.polyhedra.sums import RunawayError
from estimator.skeleton.nodes import Region, Skeleton
from estimator.symbolic.domains import Domain, Expression
from estimator.symbolic.formulas import NoFormulaError, assume, fix_symbols, shortened, text
from estimator.symbolic.values import Array, Chance, Symbol, Value

MAX_CLASSES = 128  # of ranks that one part of a nest tells apart
MAX_CHANCES = 8  # in one part of a nest

_CONTAINED = {"flops": "flops", "messages": "messages", "bytes": "bytes"}
_FIGURES = {  # by the kind of region, the figure behind each name
    "routine": {"calls": "entries", **_CONTAINED},
    "loop": {"iterations": "trips", **_CONTAINED},
    "transfer": {"messages": "messages", "bytes": "bytes"},
}


class _Formula:
    """A sum of expressions, each with a numeric amount as its coefficient."""

    __array_ufunc__ = None  # so that arrays leave arithmetic to these methods

    def __init__(self, terms: dict[Expression, Amount]) -> None:
        self.terms = terms

    def __add__(self, other: Amount) -> _Formula:
        total = dict(self.terms)
        for expression, amount in _terms(other).items():
            total[expression] = plus(total.get(expression, 0), amount)
        return _Formula(total)

    def __mul__(self, other: Amount) -> _Formula:
        total: dict[Expression, Amount] = {}
        for right, y in _terms(other).items():
            for left, x in self.terms.items():
                if np.any((amount := times(x, y)) != 0):
                    product = left * right
                    total[product] = plus(total.get(product, 0), amount)
        return _Formula(total)

    __radd__, __rmul__ = __add__, __mul__


def _terms(amount: Amount) -> dict[Expression, Amount]:
    return amount.terms if type(amount) is _Formula else {sympy.S.One: amount}


class _FormulaMeasure(Measure):
    def __init__(self, ranks: Array, domain: Domain) -> None:
        super().__init__(ranks)
        self._domain = domain

    def sum(self, nest: Nest, weight: Value, live: Array) -> tuple[Amount, bool]:
        try:
            return sum(self._product(term, live) for term in terms(nest, weight)), False
        except (NoFormulaError, RunawayError):
            return _Formula({sympy.Dummy(): 1}), False

    def support(self, amount: Amount) -> Amount:
        return sum((coefficient != 0) * 1 for coefficient in _terms(amount).values()) > 0

    def check(self, amount: Amount) -> None:
        """The numbers have been checked already."""

    def _product(self, nest: Nest, live: Array) -> _Formula:
        result = _Formula({sympy.S.One: 1})
        for part in parts(nest):
            result *= self._part(part, live)
            live = live[np.broadcast_to(self.support(result), self.ranks.shape)[live]]
            if not len(live):
                return _Formula({})
        return result

    def _part(self, nest: Nest, live: Array) -> Amount:
        kinds = [type(atom) for atom in nest.leaves]
        if Symbol not in kinds:
            amount, sampled = super().sum(nest, 1, live)
            if sampled:
                raise NoFormulaError
            return amount
        firsts, labels = rank_classes(nest.values, self.ranks[live])
        if len(firsts) > MAX_CLASSES or kinds.count(Chance) > MAX_CHANCES:
            raise NoFormulaError
        if (outcomes := cases(nest)) is not None:
            return sum(self._product(case, live) * probability for probability, case in outcomes)
        total = _Formula({})
        for label, rank in enumerate(self.ranks[live[firsts]].tolist()):
            if (expression := formula(nest, rank, self._domain)) != 0:
                members = scatter(1, live[labels == label], len(self.ranks))
                total += _Formula({expression: members if len(firsts) > 1 else 1})
        return total


def formulas(
    skeleton: Skeleton,
    program: Shape,
    bits: dict[Region, int],
    ranks: Array,
    populations: Array,
    counted: Mapping[Region | None, Figures],
) -> tuple[dict[Region | None, dict[str, str]], tuple[str, ...]]:
    """The formulas of each region that has been `counted`, and their domain."""
    domain = _domain(skeleton)
    census = Census(program, bits, _FormulaMeasure(ranks, domain))
    shorten = cache(lambda expression: shortened(domain, expression))
    found: dict[Region | None, dict[str, Expression]] = {region: {} for region in counted}
    for region, numbers in counted.items():
        for name, figure in (_FIGURES[region.kind] if region else _CONTAINED).items():
            expression = _over_ranks(census.figures[region].get(figure, 0), populations)
            number = sum_over(numbers.get(figure, 0), populations)
            if _agrees(domain, expression, number):
                found[region][name] = shorten(expression)
    write = cache(lambda expression: text(domain.simplified(expression)))
    texts = {
        region: {name: write(expression) for name, expression in expressions.items()}
        for region, expressions in found.items()
    }
    return texts, domain.conditions()


def _domain(skeleton: Skeleton) -> Domain:
    domain = Domain(dict(skeleton.symbols))
    for truth in dict.fromkeys(conjuncts(skeleton.domain)):
        ranks, _ = rank_classes([truth], np.arange(skeleton.ranks))
        if len(ranks) > MAX_CLASSES:
            fix_symbols(domain, truth)
        else:
            for rank in ranks.tolist():
                assume(domain, truth, rank)
    return domain


def _over_ranks(amount: Amount, populations: Array) -> Expression:
    total = []
    for expression, coefficient in _terms(amount).items():
        number = sum_over(coefficient, populations)
        total.append(
            expression * sympy.Rational(f"{number:.13g}" if type(number) is float else number)
        )
    return sympy.Add(*total)


def _agrees(domain: Domain, expression: Expression, number: Amount) -> bool:
    if not expression.free_symbols <= domain.witness.keys():
        return False
    tolerance = 1e-9 * abs(number) if type(number) is float else 0  # for sums of probabilities
    return bool(abs(domain.at_witness(expression) - number) <= tolerance)
