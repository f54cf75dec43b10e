"""Counts the elements that needs name by listing them, for small or irregular nests."""

from collections.abc import Sequence
from math import prod

import numpy as np

from estimator.hpf.boxes import NoCountError
from estimator.hpf.needs import Need, owner, user
from estimator.hpf.ownership import Axis
from estimator.hpf.templates import largest
from estimator.hpf.tree import closure
from estimator.polyhedra.points import Points
from estimator.polyhedra.relations import Count, Counter
from estimator.symbolic.algebra import add, apply, le, mul, substitute
from estimator.symbolic.values import Array, Atom, Index, Table, Value, leaves, poly, varies


def counter(needs: Sequence[Need], outer: Sequence[Index], ranks: int, limit: int) -> Counter:
    """Looks counts up in a table, by the outer indices, the user's rank and the owner's place."""
    rank = user(Axis(ranks, 1))
    keys = [*outer, rank, *(owner(claim.axis) for claim in needs[0].owners)]
    sizes = [max(largest(index.trips), 1) for index in keys]
    if prod(sizes) > limit:
        raise NoCountError
    rows = np.concatenate([_elements(need, outer, rank, sizes, limit) for need in needs], axis=1)
    rows -= np.minimum(rows.min(axis=1, initial=0), 0)[:, None]
    spans = rows.max(axis=1, initial=0) + 1
    if prod(spans.tolist()) >= 2**63:
        raise NoCountError
    distinct = np.unique(np.ravel_multi_index(tuple(rows), spans)) // prod(spans[1:].tolist())
    table = Table(np.bincount(distinct, minlength=prod(sizes)))
    slot: Value = 0
    for index, size in zip(keys, sizes, strict=True):
        slot = add(mul(slot, size), poly(index))

    def count(given: dict[Atom, Value]) -> list[Count]:
        number = apply("lookup", table, substitute(slot, given))
        return [((le(1, number),), number)]

    return count


def _elements(
    need: Need, outer: Sequence[Index], rank: Index, sizes: list[int], limit: int
) -> Array:
    """A column for each reference: its slot in the table, then its position."""
    conditions = [*need.conditions, *(test for claim in need.home for test in claim.on(poly(rank)))]
    values = [*conditions, *need.position]
    if any(varies(value) for value in (*values, *(index.trips for index in need.indices))):
        raise NoCountError
    used = [atom for value in values for atom in leaves(value)]
    used += (index for index in need.indices if type(index.trips) is not int or not index.trips)
    points = Points(np.zeros(1, dtype=np.int64))
    for index in (*outer, *closure(need.indices, used), rank):
        lengths = np.maximum(points.column(index.trips), 0).astype(np.int64)
        if lengths.sum() > limit:
            raise NoCountError
        rows = np.repeat(np.arange(len(points)), lengths)
        steps = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
        points = points.rows(rows).having(index, steps)
    for condition in conditions:
        points = points.rows(np.flatnonzero(points.column(condition)))
    columns = [points.column(poly(index)) for index in (*outer, rank)]
    for dealing, cell in need.owners:
        own = points.column(dealing.axis.coordinate(poly(rank)))
        sources = np.array(dealing.sources)
        columns.append(sources[own] if len(sources) else points.column(dealing.owner(cell)))
    slots = np.ravel_multi_index([column.astype(np.int64) for column in columns], sizes, "clip")
    return np.array([slots, *map(points.column, need.position)], dtype=np.int64)
