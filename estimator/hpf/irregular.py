"""Transfers whose subscripts only a run gives: an inspector sends indices, an executor elements.

The subscripts are taken to fall evenly and independently over the array.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from estimator.hpf.needs import Need, owner, user
from estimator.hpf.ownership import Axis, is_known, look_up, own_rank
from estimator.hpf.templates import largest
from estimator.hpf.tree import Part
from estimator.polyhedra.relations import Count, Counter
from estimator.polyhedra.sums import total
from estimator.symbolic.algebra import floormod, le, sub, substitute
from estimator.symbolic.values import Array, Atom, Index, Unknown, Value, poly

INDEX_BYTES = 4


def whole_dimensions(need: Need) -> Need:
    """A subscript that is not known stands for its whole dimension."""
    indices, position = list(need.indices), list(need.position)
    for at, extent in enumerate(need.array.extents):
        if type(position[at]) is Unknown:
            indices.append(Index.of("any", at, extent))
            position[at] = poly(indices[-1])
    owners = need.owners if is_known(need.owners) else need.array.claims(position)
    return replace(need, indices=tuple(indices), position=tuple(position), owners=owners)


def counter(needs: Sequence[Need], place: Part, ranks: int) -> Counter:
    """For needs that have been through `whole_dimensions`."""
    need = needs[0]
    named = sum(_named(one, place, ranks) for one in needs)
    moving = [at for at, value in enumerate(need.position) if need.moves(value)]
    elements = prod(max(largest(need.array.extents[at]), 1) for at in moving)
    spread = [one for one in need.owners if need.moves(one.cell) and one not in need.home]
    owners = prod(claim.axis.processors for claim in spread)
    distinct = elements * -np.expm1(named * np.log1p(-1 / max(elements, 1 + 1e-9)))
    reached = np.clip(np.ceil(distinct), 1, owners)
    sizes = np.ceil(distinct / reached).astype(int).tolist()
    rank = poly(user(Axis(ranks, 1)))
    number = look_up(sizes, rank)
    tests = [le(1, number), *(one for one in need.image().conditions if not need.moves(one))]
    if spread:  # a few references reach only a few owners
        axis = spread[0].axis
        peers = np.ceil(reached * axis.processors / owners).astype(int).tolist()
        offset = floormod(sub(poly(owner(axis)), poly(user(axis))), axis.processors)
        tests.append(le(offset, look_up(peers, rank)))

    def count(given: dict[Atom, Value]) -> list[Count]:
        return [(tuple(substitute(test, given) for test in tests), substitute(number, given))]

    return count


def _named(need: Need, place: Part, ranks: int) -> Array:
    """By rank, the references in a mean run of a place."""
    own = tuple(index for index in need.indices if index.owner != "any")
    tests = [test for claim in need.home for test in claim.on(own_rank(ranks))]
    outside = [test for test in tests if not need.moves(test)]
    runs = total(place.indices, (*place.conditions, *outside), 1, ranks).astype(float)
    conditions = (*place.conditions, *need.conditions, *tests)
    named = total((*place.indices, *own), conditions, 1, ranks).astype(float)
    mean: Array = named / np.maximum(runs, 1)
    return mean
