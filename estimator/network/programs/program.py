"""A skeleton as the core runs it, and the arrays that one run of it works in."""

from dataclasses import dataclass
from typing import NamedTuple

from estimator.network.graph import Sites
from estimator.network.programs.algorithms import Selection
from estimator.network.programs.operands import Nest, Operands
from estimator.skeleton.nodes import Communicator, Region
from estimator.symbolic.values import Array, Value


class Account(NamedTuple):
    """Where time in a call is booked: all the open regions, and those whose own time it is."""

    regions: frozenset[Region]
    loop: Region | None
    routine: Region | None


@dataclass(frozen=True, slots=True, eq=False)
class Repetition:
    """A loop that communicates. Its `nest` ends with its own index.

    Its calls repeat after `period` iterations, or never if that is 0; but if it is `labelled`,
    tags or requests still differ. `guards` are the conditions inside that its index decides.
    """

    site: int
    head: int
    end: int
    nest: Nest
    trips: float  # on the rank with most, in a mean run
    cost: float  # of an iteration, in events
    stands_for: int  # iterations of the source's loop in each of these
    period: int
    labelled: bool
    guards: tuple[Value, ...]
    accounts: frozenset[int]

    @property
    def depth(self) -> int:
        return len(self.nest) - 1


@dataclass(frozen=True, slots=True)
class Program:
    """`depths` and `assumed` are by instruction: the loops around it, and the site of the outermost
    one with assumed trips. `cost` is about the number of events in a full run."""

    ranks: int
    code: Array
    depths: Array
    assumed: Array
    operands: Operands
    durations: Array
    classes: Array
    sites: Sites
    accounts: tuple[Account, ...]
    comms: tuple[Communicator, ...]
    loops: dict[int, Repetition]
    cost: float


@dataclass(frozen=True, slots=True)
class State:
    """With a `rounds_limit` of 0, collectives run as messages."""

    frames: Array  # by rank and depth
    spent: Array  # by account and rank
    groups: Array
    selection: Selection
    first_stops: Array  # by instruction, the index at which ranks first stop in its loop
    rounds_limit: int
