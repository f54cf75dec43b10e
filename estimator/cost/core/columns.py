"""The accesses of a block that jump a line or more in each run, as down a matrix's column.

If the stride is a multiple of a large power of two, their lines crowd into few sets of L1. A set
replaces one line at a time, so the misses cannot overlap as others do.
"""

from collections.abc import Hashable
from math import gcd
from typing import NamedTuple

from estimator.cost.core.places import motion
from estimator.machine.processor import SetAccess
from estimator.machine.schema import Machine
from estimator.skeleton.nodes import Compute
from estimator.symbolic.values import Index

_KINDS: dict[int, SetAccess] = {1: "load", 2: "store", 3: "update"}


class Columns(NamedTuple):
    """The lines that a run jumps to, and the cycles that their sets take if they all miss."""

    lines: float = 0.0
    crowding: float = 0.0


def columns_of(block: Compute, index: Index | None, rank: int, machine: Machine) -> Columns:
    first, hertz = machine.caches["L1"], machine.core.frequency
    kinds: dict[tuple[Hashable, int, int], int] = {}
    for access in block.accesses if index else ():
        path, start, stride = motion(access, index, rank)
        if stride and abs(stride) > first.line and not access.indirect:
            key = path, start // first.line, stride
            kinds[key] = kinds.get(key, 0) | 1 << access.write
    way, times = first.sets * first.line, machine.core.same_set or {}
    crowding = sum(
        time.seconds(hertz) * hertz * gcd(stride, way) / way
        for (_, _, stride), kind in kinds.items()
        if (time := times.get(_KINDS[kind]))
    )
    return Columns(len(kinds), crowding)
