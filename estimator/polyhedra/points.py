"""Tables of points, each a rank with values for some loop indices, and their classes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from estimator.polyhedra.amounts import Amount, plus, spread, times, wide
from estimator.symbolic.numeric import OPERATIONS, evaluate
from estimator.symbolic.values import Apply, Array, Atom, Poly, Symbol, Value, Vector, poly


@dataclass(frozen=True, slots=True)
class Points:
    """One row for each point. A rank may have many rows."""

    ranks: Array
    at: Mapping[Atom, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ranks)

    def rows(self, chosen: Array) -> "Points":
        return Points(self.ranks[chosen], {atom: at[chosen] for atom, at in self.at.items()})

    def having(self, index: Atom, values: Array) -> "Points":
        return Points(self.ranks, {**self.at, index: values})

    def value(self, value: Value) -> Amount:
        """The value at each point, or one number for all. Sums and products do not wrap."""
        if type(value) is Vector:
            return value.array[self.ranks]
        if type(value) is not Poly:
            return value
        result = 0
        for term, coefficient in value.terms.items():
            product = self.value(coefficient)
            for atom in term:
                product = times(product, self._atom(atom))
            result = plus(result, product)
        return result

    def column(self, value: Value) -> Array:
        return spread(self.value(value), len(self))

    def _atom(self, atom: Atom) -> Amount:
        match atom:
            case Symbol():
                return atom.witness
            case Apply(name="min" | "max" as name, args=args):
                a, b = map(self.value, args)
                if np.ndarray not in (type(a), type(b)):
                    return min(a, b) if name == "min" else max(a, b)
                return OPERATIONS[name](spread(a, len(self)), spread(b, len(self)))
        result = np.asarray(evaluate(poly(atom), self.at, self.ranks))
        return result if result.ndim else wide(result).item()


def vectors(value: Value) -> Iterator[Vector]:
    """The rank vectors in a value."""
    if type(value) is Vector:
        yield value
    elif type(value) is Poly:
        for term, coefficient in value.terms.items():
            yield from vectors(coefficient)
            for atom in term:
                if type(atom) is Apply and atom.varies:
                    for arg in atom.args:
                        yield from vectors(arg)


def classes(columns: Iterable[Array], length: int) -> tuple[Array, Array]:
    """The first row of each class of rows that agree in every column, and each row's class."""
    firsts, labels = np.zeros(1, dtype=np.int64), np.zeros(length, dtype=np.int64)
    for column in columns:
        if len(firsts) == length:
            break
        if not np.array_equal(column[firsts][labels], column):
            codes = np.unique(column, return_inverse=True)[1]
            pairs = labels * length + codes
            _, firsts, labels = np.unique(pairs, return_index=True, return_inverse=True)
    return firsts, labels


def rank_classes(values: Iterable[Value], ranks: Array) -> tuple[Array, Array]:
    """`classes` of these ranks, by all that the values can tell apart."""
    distinct = dict.fromkeys(vector for value in values for vector in vectors(value))
    return classes((vector.array[ranks] for vector in distinct), len(ranks))
