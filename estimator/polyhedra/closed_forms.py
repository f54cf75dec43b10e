"""The sum over a nest on one rank, as a SymPy formula in the free inputs.

barvinok counts a quasi-affine nest with the inputs as parameters, and the piece that holds at the
witness is kept. SymPy sums a polynomial nest. Failing both, a short outer loop is written out.
"""

from collections.abc import Sequence
from contextlib import suppress

import sympy

from estimator.polyhedra.affine import affine
from estimator.polyhedra.barvinok import Form, Monomial, Query, solve
from estimator.polyhedra.nests import Nest, given
from estimator.polyhedra.quasipolynomials import satisfied
from estimator.symbolic.domains import Domain, Expression
from estimator.symbolic.formulas import NoFormulaError, Translation

MAX_WRITTEN_OUT = 64  # trips, over all the loops of a nest


def formula(nest: Nest, rank: int, domain: Domain, room: int = MAX_WRITTEN_OUT) -> Expression:
    """The nest holds no chance. Raises `NoFormulaError` if no method applies."""
    if len(nest.values) > 1 and nest.loops:
        with suppress(NoFormulaError):
            return _counted(nest, Translation(domain, rank))
    with suppress(NoFormulaError):
        return _summed(nest, Translation(domain, rank))
    if nest.loops:
        (index, length), inner = nest.loops[0], nest._replace(loops=nest.loops[1:])
        trips = Translation(domain, rank).of(length)
        if trips.is_number and trips <= room:
            nests = (given(inner, {index: at}) for at in range(trips))
            return sympy.Add(*(formula(each, rank, domain, room // trips) for each in nests))
    raise NoFormulaError


def _summed(nest: Nest, translation: Translation) -> Expression:
    for index, trips in nest.loops:
        translation.enter(index, trips)
    total = sympy.Integer(1)
    for value in (*nest.conditions, *nest.factors):
        total = total and total * translation.of(value)
    for index, trips in reversed(translation.loops.values()):
        if not total.has(index):
            total *= trips
        elif (polynomial := total.as_poly(index)) is not None:
            total = sympy.Add(*(by * _power_sum(n, trips) for (n,), by in polynomial.terms()))
        else:
            raise NoFormulaError
    return total


def _power_sum(power: int, trips: Expression) -> Expression:
    """Faulhaber's formula: the sum of i**power for i from 0 to trips - 1."""
    polynomial = sympy.bernoulli(power + 1, index := sympy.Dummy())
    return (polynomial.subs(index, trips) - polynomial.subs(index, 0)) / (power + 1)


def _counted(nest: Nest, translation: Translation) -> Expression:
    if (written := affine(nest)) is None:
        raise NoFormulaError
    slopes = [translation.of(slope) for slope in written.slopes]
    if not all(slope.is_number for slope in slopes):
        raise NoFormulaError
    offsets = [sympy.expand(translation.of(at)).as_coefficients_dict() for at in written.offsets]
    parameters = list(dict.fromkeys(term for terms in offsets for term in terms if term != 1))
    rows = [[terms.get(term, 0) for term in (sympy.S.One, *parameters)] for terms in offsets]
    forms = tuple(tuple(map(int, row)) for row in rows)
    answers = solve((Query(written.trees, tuple(map(int, slopes)), forms, with_zero=True),))
    domain = translation.domain
    witness = [int(domain.at_witness(parameter)) for parameter in parameters]
    for convex_sets, terms in answers[0] if answers else ():
        for constraints in convex_sets:
            if satisfied(constraints, witness):
                for equality, form in constraints:
                    for sign in (1, -1) if equality else (1,):
                        domain.require(sign * _form(form, parameters))
                total = sympy.Add(*(_monomial(term, parameters) for term in terms))
                return sympy.Mul(total, *map(translation.of, written.fixed_factors))
    raise NoFormulaError


def _form(form: Form, parameters: Sequence[Expression]) -> Expression:
    constant, factors, floors = form
    return sympy.Add(
        constant,
        *(factor * parameter for factor, parameter in zip(factors, parameters, strict=True)),
        *(factor * sympy.floor(_form(inner, parameters)) for factor, inner in floors),
    )


def _monomial(term: Monomial, parameters: Sequence[Expression]) -> Expression:
    coefficient, powers, floors = term
    return sympy.Mul(
        coefficient,
        *(parameter**power for power, parameter in zip(powers, parameters, strict=True)),
        *(sympy.floor(_form(inner, parameters)) ** power for power, inner in floors),
    )
