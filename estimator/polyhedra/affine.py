"""Writes a quasi-affine nest as plain tuples, for the process that runs isl.

What holds no index of the nest is set aside: as a *slope* if isl needs it to be a number (a
coefficient, a divisor, a truth value), else as an *offset*, which may stay a parameter.

    ("index", position)    ("slope", number)    (operation, operand, ...)
    ("sum", offset number, (slope number, tree), ...)
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from estimator.polyhedra.nests import Nest
from estimator.symbolic.algebra import from_terms, terms_of
from estimator.symbolic.values import Apply, Atom, Index, Value, leaves

Tree = tuple[Any, ...]

_DIVISIONS = frozenset({"floordiv", "floormod", "div", "mod", "shl", "shr"})
_ON_NUMBERS = frozenset({"le0", "eq0", "min", "max"})
_ON_TRUTHS = frozenset({"not", "and", "or"})


class Affine(NamedTuple):
    """`trees` holds those of the trips, of the conditions and of the factors with an index."""

    trees: tuple[Tree, Tree, Tree]
    slopes: list[Value]
    offsets: list[Value]
    fixed_factors: list[Value]


class NotAffineError(Exception):
    pass


def affine(nest: Nest) -> Affine | None:
    writer = Writer({index: at for at, (index, _) in enumerate(nest.loops)})
    try:
        trees = (
            tuple(writer.number(trips) for _, trips in nest.loops),
            tuple(map(writer.truth, nest.conditions)),
            tuple(writer.number(value) for value in nest.factors if writer.moves(value)),
        )
    except NotAffineError:
        return None
    fixed = [value for value in nest.factors if not writer.moves(value)]
    return Affine(trees, list(writer.slopes), list(writer.offsets), fixed)


@dataclass(slots=True)
class Writer:
    positions: dict[Atom, int]
    slopes: dict[Value, int] = field(default_factory=dict)
    offsets: dict[Value, int] = field(default_factory=dict)

    def moves(self, value: Value) -> bool:
        return not leaves(value).isdisjoint(self.positions)

    def truth(self, value: Value) -> Tree:
        return self.number(value) if self.moves(value) else ("slope", self._slope(value))

    def number(self, value: Value) -> Tree:
        fixed, moving = {}, []
        for term, coefficient in terms_of(value).items():
            match [atom for atom in term if not atom.leaves.isdisjoint(self.positions)]:
                case []:
                    fixed[term] = coefficient
                case [atom]:
                    rest = tuple(factor for factor in term if factor is not atom)
                    moving.append((self._slope(from_terms({rest: coefficient})), self._atom(atom)))
                case _:
                    raise NotAffineError
        return ("sum", self.offsets.setdefault(from_terms(fixed), len(self.offsets)), *moving)

    def _slope(self, value: Value) -> int:
        return self.slopes.setdefault(value, len(self.slopes))

    def _atom(self, atom: Atom) -> Tree:
        match atom:
            case Index():
                return ("index", self.positions[atom])
            case Apply(name=name, args=(a, b)) if name in _DIVISIONS and not self.moves(b):
                return (name, self.number(a), self._slope(b))
            case Apply(name="bitand", args=(int(bits), a) | (a, int(bits))) if _is_low_mask(bits):
                return ("floormod", self.number(a), self._slope(bits + 1))
            case Apply(name=name, args=args) if name in _ON_NUMBERS:
                return (name, *map(self.number, args))
            case Apply(name=name, args=args) if name in _ON_TRUTHS:
                return (name, *map(self.truth, args))
            case Apply(name="select", args=(condition, a, b)):
                return ("select", self.truth(condition), self.number(a), self.number(b))
        raise NotAffineError


def _is_low_mask(bits: int) -> bool:
    return bits >= 0 and bits & (bits + 1) == 0
