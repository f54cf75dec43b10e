"""Writes values as SymPy expressions in the free inputs, and those as short text.

A comparison, minimum or maximum goes the way that it does at the witness, and the domain records
that. One that only looks at remainders, as in an uneven split, stays exact as a floor: added up
over the ranks, such floors often cancel.
"""

from dataclasses import dataclass, field
from itertools import product
from math import prod

import numpy as np
import sympy

from estimator.symbolic.domains import Domain, Expression, least, periods, without_floors
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Apply, Atom, Index, Poly, Symbol, Value, leaves

MAX_REMAINDER_WORK = 5000  # remainders to try, times the floors in the formula
MAX_LENGTH_WITH_FLOORS = 100  # characters; a longer formula is given for one remainder


class NoFormulaError(Exception):
    """A value or a sum has no closed form that is known to be right."""


@dataclass(slots=True)
class Translation:
    """Values as they are on one rank, inside `loops`: each index has a symbol and its trips."""

    domain: Domain
    rank: int
    loops: dict[Atom, tuple[Expression, Expression]] = field(default_factory=dict)

    def enter(self, index: Index, trips: Value) -> None:
        self.loops[index] = sympy.Dummy(integer=True), self.of(trips)

    def of(self, value: Value) -> Expression:
        if type(value) is not Poly:
            return self._number(value)
        return sympy.Add(
            *(
                sympy.Mul(factor, *map(self._atom, term))
                for term, coefficient in value.terms.items()
                if (factor := self._number(coefficient)) != 0
            )
        )

    def _number(self, value: Value) -> Expression:
        number = np.asarray(evaluate(value, {}, self.rank)).item()
        if type(number) is not int:
            raise NoFormulaError
        return sympy.Integer(number)

    def _atom(self, atom: Atom) -> Expression:
        match atom:
            case Symbol():
                return self.domain.symbols[atom.name]
            case Index() if atom in self.loops:
                return self.loops[atom][0]
            case Apply():
                return self._choice(atom.name, atom.args)
        raise NoFormulaError

    def _choice(self, name: str, args: tuple[Value, ...]) -> Expression:
        """Operands that cannot matter are not translated, so they do not narrow the domain."""
        match name, args:
            case "and", (a, b):
                return self._either(self.of(a), b, 0)
            case "or", (a, b):
                return self._either(self.of(a), 1, b)
            case "select", (condition, a, b):
                return self._either(self.of(condition), a, b)
            case "lookup", _:
                raise NoFormulaError
        return self._operation(name, *map(self.of, args))

    def _either(self, truth: Expression, a: Value, b: Value) -> Expression:
        if truth.is_number:
            return self.of(a if truth else b)
        return truth * self.of(a) + (1 - truth) * self.of(b)

    def _operation(self, name: str, *args: Expression) -> Expression:
        match name, args:
            case "not", (a,):
                return 1 - a
            case "le0", (a,):
                return self._not_negative(-a)
            case "eq0", (a,):
                return (above := self._not_negative(a)) and above * self._not_negative(-a)
            case "min" | "max", (a, b):
                a, b = (b, a) if a.is_number else (a, b)  # a tie goes to the one that varies
                return b + (a - b) * self._not_negative(a - b if name == "max" else b - a)
            case "floordiv" | "div", (a, b):
                return self._quotient(name, a, b)
            case "floormod" | "mod", (a, b):
                return b and a - b * self._quotient(name.replace("mod", "div"), a, b)
            case "bitand", (a, b) if b.is_number and b >= 0 and int(b) & int(b + 1) == 0:
                return self._operation("floormod", a, b + 1)
            case "pow" | "shl" | "shr", (a, b) if self._not_negative(b) == 1:
                if not (power := self.domain.at_witness(b)).is_number or power > 63:
                    raise NoFormulaError
                return a**b if name == "pow" else sympy.floor(a * 2 ** (b if name == "shl" else -b))
        raise NoFormulaError

    def _quotient(self, name: str, a: Expression, b: Expression) -> Expression:
        if b == 0:
            return b
        if self._not_negative(b - 1) != 1:
            if self._not_negative(-b - 1) != 1:
                raise NoFormulaError
            a, b = -a, -b
        sign = 2 * self._not_negative(a) - 1 if name == "div" else 1
        return sign * sympy.floor(sign * a / b)

    def _not_negative(self, expression: Expression) -> Expression:
        """1 where an integer is at least zero, and 0 elsewhere."""
        if expression.is_number:
            return sympy.Integer(bool(expression >= 0))
        low, high = least(expression), -least(-expression)
        if low.is_number and high.is_number:
            if low > -1 or high < 0:
                return sympy.Integer(bool(low > -1))
            return 1 + sympy.floor(expression / sympy.ceiling(max(-low, high + 1)))
        for answer, claim in ((1, expression), (0, -expression - 1)):
            facts = self._over_loops(claim)
            if all(self.domain.at_witness(fact) >= 0 for fact in facts):
                for fact in facts:
                    self.domain.require(fact)
                return sympy.Integer(answer)
        raise NoFormulaError

    def _over_loops(self, claim: Expression) -> list[Expression]:
        """Expressions without indices; if all are at least zero, so is the claim in every trip."""
        facts = [claim]
        for index, trips in reversed(self.loops.values()):
            facts = [end for fact in facts for end in _at_ends(fact, index, trips - 1)]
        return facts


def _at_ends(claim: Expression, index: Expression, last: Expression) -> list[Expression]:
    if not claim.has(index):
        return [claim]
    if (polynomial := claim.as_poly(index)) is None:
        raise NoFormulaError
    if polynomial.degree() > 1:
        return list(polynomial.all_coeffs())
    return [claim.subs(index, 0), sympy.expand(claim.subs(index, last))]


def assume(domain: Domain, truth: Value, rank: int) -> None:
    """Narrows the domain so that a truth value stays what it is at the witness."""
    try:
        domain.fix_remainders(Translation(domain, rank).of(truth))
    except NoFormulaError:
        fix_symbols(domain, truth)


def fix_symbols(domain: Domain, value: Value) -> None:
    for atom in leaves(value):
        if type(atom) is Symbol:
            domain.fix(atom.name)


def shortened(domain: Domain, formula: Expression) -> Expression:
    """The formula without floors if they cancel. If they make it long, the domain is narrowed."""
    formula = domain.simplified(formula)
    if not (steps := periods(formula)):
        return formula
    if prod(steps.values()) * len(formula.atoms(sympy.floor)) <= MAX_REMAINDER_WORK:
        usual = sympy.expand(without_floors(formula, steps, domain.witness))
        others = (
            without_floors(formula, steps, {**domain.witness, **dict(zip(steps, at, strict=True))})
            for at in product(*(sympy.Range(step) for step in steps.values()))
        )
        if all(sympy.expand(other) == usual for other in others):
            return usual
    if len(str(sympy.expand(formula))) > MAX_LENGTH_WITH_FLOORS:
        domain.fix_remainders(formula)
    return formula


def text(formula: Expression) -> str:
    """The shorter of the factored and the expanded form."""
    expanded = sympy.expand(formula)
    floors = {floor: sympy.Dummy() for floor in expanded.atoms(sympy.floor)}
    factored = sympy.factor(expanded.xreplace(floors))
    restored = factored.xreplace({name: floor for floor, name in floors.items()})
    return min(str(restored), str(expanded), key=len)
