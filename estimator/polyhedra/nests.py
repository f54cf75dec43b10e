"""A sum over a loop nest, and the ways to break it into smaller ones.

A weight splits into its terms, a nest into parts that share no index and no chance, and a part
with a chance into the two cases of that chance.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from estimator.symbolic.algebra import substitute
from estimator.symbolic.values import Apply, Atom, Chance, Index, Poly, Symbol, Value, leaves, poly


class Nest(NamedTuple):
    """The sum of the product of `factors`, over the points where the conditions hold.

    `loops` pairs each index with its trips, outermost first.
    """

    loops: tuple[tuple[Index, Value], ...] = ()
    conditions: tuple[Value, ...] = ()
    factors: tuple[Value, ...] = ()

    @property
    def indices(self) -> frozenset[Atom]:
        return frozenset(index for index, _ in self.loops)

    @property
    def values(self) -> tuple[Value, ...]:
        return (*(trips for _, trips in self.loops), *self.conditions, *self.factors)

    @property
    def leaves(self) -> frozenset[Atom]:
        return self.indices.union(*map(leaves, self.values))


def conjuncts(conditions: Iterable[Value]) -> Iterator[Value]:
    for condition in conditions:
        if type(condition) is Poly and type(atom := condition.atom) is Apply and atom.name == "and":
            yield from conjuncts(atom.args)
        elif type(condition) is not int or condition == 0:
            yield condition


def variables(value: Value) -> frozenset[Atom]:
    """The indices and chances in a value."""
    atoms = leaves(value)
    return frozenset(atom for atom in atoms if type(atom) is not Symbol) if atoms else atoms


def terms(nest: Nest, weight: Value) -> list[Nest]:
    """Nests whose sums add up to that of the weight."""
    if type(weight) is not Poly or not variables(weight):
        return [nest._replace(factors=(*nest.factors, weight))]
    return [
        nest._replace(factors=(*nest.factors, coefficient, *map(poly, term)))
        for term, coefficient in weight.terms.items()
    ]


def parts(nest: Nest) -> list[Nest]:
    """Nests whose sums multiply to this one's. Conditions that hold no index come first.

    Those may be masks, so a part means nothing on ranks where an earlier part is zero.
    """
    conditions = tuple(dict.fromkeys(conjuncts(nest.conditions)))
    links = [variables(trips) | {index} for index, trips in nest.loops]
    links += map(variables, (*conditions, *nest.factors))
    groups: list[frozenset[Atom]] = []
    for link in filter(None, links):
        touching = [group for group in groups if not group.isdisjoint(link)]
        at = groups.index(touching[0]) if touching else len(groups)
        groups = [group for group in groups if group not in touching]
        groups.insert(at, link.union(*touching))
    linked = [
        Nest(
            tuple(loop for loop in nest.loops if loop[0] in group),
            tuple(value for value in conditions if not group.isdisjoint(leaves(value))),
            tuple(value for value in nest.factors if not group.isdisjoint(leaves(value))),
        )
        for group in groups
    ]
    return [
        *(Nest(conditions=(value,)) for value in conditions if not variables(value)),
        *linked,
        *(Nest(factors=(value,)) for value in nest.factors if value != 1 and not variables(value)),
    ]


def cases(nest: Nest) -> list[tuple[float, Nest]] | None:
    """The nest with its oldest chance taken and not taken, each with its probability."""
    chances = [atom for atom in nest.leaves if type(atom) is Chance]
    if not chances:
        return None
    chance = min(chances, key=lambda atom: atom.order)
    odds = ((1, chance.probability), (0, 1 - chance.probability))
    return [(1 if p == 1 else p, given(nest, {chance: outcome})) for outcome, p in odds if p > 0]


def given(nest: Nest, outcome: dict[Atom, Value]) -> Nest:
    return Nest(
        tuple((index, substitute(trips, outcome)) for index, trips in nest.loops),
        tuple(substitute(value, outcome) for value in nest.conditions),
        tuple(substitute(value, outcome) for value in nest.factors),
    )
