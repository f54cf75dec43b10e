"""The values of the free inputs for which formulas hold: inequalities, and fixed remainders.

Every condition is true at the witness. One with floors is replaced by a plainer one that implies
it; those that others imply are dropped.
"""

from collections.abc import Mapping
from math import lcm
from typing import Any

import sympy

Expression = Any  # of SymPy, over integer symbols


def _is_rational_floor(expression: Expression) -> bool:
    return isinstance(expression, sympy.floor) and bool(expression.args[0].is_polynomial())


def periods(expression: Expression) -> dict[Expression, int]:
    """For each symbol, a step that changes the fractional part of no floor's argument."""
    found: dict[Expression, int] = {}

    def note(floor: Expression) -> Expression:
        for term, factor in sympy.expand(floor.args[0]).as_coefficients_dict().items():
            for symbol in term.free_symbols:
                found[symbol] = lcm(found.get(symbol, 1), factor.q)
        return floor.args[0]

    expression.replace(_is_rational_floor, note)
    return found


def without_floors(
    expression: Expression, moduli: Mapping[Expression, int], at: Mapping[Expression, Expression]
) -> Expression:
    """The expression for symbols that leave the same remainders as their values `at`."""

    def resolved(floor: Expression) -> Expression:
        if any(moduli.get(symbol, 1) % period for symbol, period in periods(floor).items()):
            return floor
        there = floor.args[0].xreplace(at)
        return floor.args[0] - there + sympy.floor(there)

    return expression.replace(_is_rational_floor, resolved)


def least(expression: Expression) -> Expression:
    """A lower bound, without the floors that are terms of their own."""
    expression = sympy.expand(expression)
    for term, factor in expression.as_coefficients_dict().items():
        if isinstance(term, sympy.floor):
            argument = sympy.expand(term.args[0])
            if argument.xreplace(
                {f: sympy.Dummy() for f in term.args[0].atoms(sympy.floor)}
            ).is_polynomial():
                denominator = lcm(*(f.q for f in argument.as_coefficients_dict().values()))
                loss = 1 - sympy.Rational(1, denominator) if factor > 0 else 0
                return least(expression + factor * (argument - loss - term))
    return expression


class Domain:
    """`witness` gives each symbol its value. Symbols with a modulus keep their remainder."""

    def __init__(self, witness: Mapping[str, int]) -> None:
        self.symbols = {name: sympy.Symbol(name, integer=True) for name in witness}
        self.witness = {self.symbols[name]: sympy.Integer(at) for name, at in witness.items()}
        self.moduli: dict[Expression, int] = {}
        # Evaluation takes a symbol with a positive witness to be positive.
        self._facts = dict.fromkeys(symbol - 1 for symbol, at in self.witness.items() if at > 0)

    def at_witness(self, expression: Expression) -> Expression:
        return expression.xreplace(self.witness)

    def require(self, expression: Expression) -> None:
        """Adds that an expression, which is so at the witness, is at least zero."""
        if expression.free_symbols and expression not in self._facts:
            self._facts[expression] = None
            if self.at_witness(least(expression)) < 0:
                self.fix_remainders(expression)

    def fix_remainders(self, expression: Expression) -> None:
        for symbol, period in periods(expression).items():
            self.moduli[symbol] = lcm(self.moduli.get(symbol, 1), period)

    def fix(self, name: str) -> None:
        offset = self.symbols[name] - self.witness[self.symbols[name]]
        self.require(offset)
        self.require(-offset)

    def simplified(self, expression: Expression) -> Expression:
        return without_floors(expression, self.moduli, self.witness)

    def conditions(self) -> tuple[str, ...]:
        floors = self._lower_bounds()
        texts = []
        for form, bound in sorted(floors.items(), key=lambda fact: _reading_order(fact[0])):
            if floors.get(-form) == -bound:
                if not form.could_extract_minus_sign():
                    texts.append("Eq({}, {})".format(*_sides(form, bound)))
            elif form.is_Symbol or not _follows(form - bound, floors):
                left, right = _sides(form, bound)
                texts.append(f"{right} <= {left}" if left.is_number else f"{left} >= {right}")
        for symbol, modulus in sorted(self.moduli.items(), key=str):
            if modulus > 1:
                texts.append(f"Eq(Mod({symbol}, {modulus}), {self.witness[symbol] % modulus})")
        return tuple(texts)

    def _lower_bounds(self) -> dict[Expression, Expression]:
        """The greatest lower bound of each form, whose coefficients are coprime integers."""
        bounds: dict[Expression, Expression] = {}
        for fact in self._facts:
            exact = sympy.expand(self.simplified(fact))
            plain = least(exact)
            constant, varying = (plain if self.at_witness(plain) >= 0 else exact).as_coeff_Add()
            if varying.free_symbols:
                scale, form = varying.primitive()
                bound = sympy.ceiling(-constant / scale)
                bounds[form] = max(bound, bounds.get(form, bound))
        return bounds


def _reading_order(form: Expression) -> tuple[int, str, bool]:
    return len(form.free_symbols), str(form).lstrip("-"), form.could_extract_minus_sign()


def _sides(form: Expression, bound: Expression) -> tuple[Expression, Expression]:
    left = sympy.Add(*(t for t in sympy.Add.make_args(form) if not t.could_extract_minus_sign()))
    return (left, left - form + bound) if left != 0 else (-bound, -form)


def _follows(fact: Expression, bounds: Mapping[Expression, Expression]) -> bool:
    """Whether the lower bounds of single symbols make this at least zero."""
    if not fact.free_symbols <= bounds.keys() or not fact.is_polynomial():
        return False
    shifted = fact.xreplace({symbol: symbol + bounds[symbol] for symbol in fact.free_symbols})
    return all(factor >= 0 for factor in sympy.expand(shifted).as_coefficients_dict().values())
