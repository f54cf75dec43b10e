"""The state of a run when no event is left, and what has changed between two such moments."""

from dataclasses import dataclass

import numpy as np

from estimator.network.core import codes as c
from estimator.network.programs.program import Program, Repetition
from estimator.symbolic.values import Array

TOLERANCE = 0.001  # of times that count as equal


@dataclass(frozen=True, slots=True)
class Census:
    """`table` has the columns that `codes` names; `meetings` counts collectives under way."""

    table: Array
    clocks: Array
    meetings: int

    def in_state(self, state: int) -> Array:
        return np.flatnonzero(self.table[:, c.STATE] == state)


@dataclass(frozen=True, slots=True)
class Mark:
    """A census with all else that a short cut scales. `spent` is that of these `accounts`."""

    census: Census
    frames: Array
    accounts: list[int]
    spent: Array
    sums: list[Array]
    work: int


@dataclass(frozen=True, slots=True)
class Stretch:
    """What lies between two marks, for the `ranks` that have gone round a loop in it.

    Each has made so many `turns` of the loop at its depth, and has so many `left`. The stretch is
    `balanced` if the run is otherwise as it was, and `clean` if they have nothing under way.
    """

    start: Mark
    end: Mark
    ranks: Array
    depths: Array
    turns: Array
    left: Array
    loops: dict[Repetition, Array]  # with the turns of the ranks in each
    balanced: bool
    clean: bool

    @property
    def times(self) -> Array:
        return np.asarray((self.end.census.clocks - self.start.census.clocks)[self.ranks])

    @property
    def is_first(self) -> bool:
        """Whether it is one iteration, the first of its loop."""
        ended = self.end.frames[self.ranks, self.depths, c.INDEX]
        return bool((ended == 1).all())

    @property
    def is_even(self) -> bool:
        return bool(np.ptp(self.times) <= TOLERANCE * self.times.max())

    @property
    def repeats(self) -> bool:
        """Whether running on would give this stretch again and again."""
        return self.balanced and all(
            loop.period and not (turns % loop.period).any() and (self.clean or not loop.labelled)
            for loop, turns in self.loops.items()
        )

    @property
    def in_step(self) -> bool:
        """Whether all its ranks stand at the same iteration, with nothing under way."""
        index = self.end.frames[self.ranks, self.depths, c.INDEX]
        stopped = self.end.census.table[self.ranks, c.STATE] == c.STOPPED
        return bool(self.balanced and self.clean and stopped.all() and np.ptp(index) == 0)


def between(start: Mark, end: Mark, program: Program) -> Stretch | None:
    before, after = start.census.table, end.census.table
    moved = np.flatnonzero(before[:, c.MOVES] != after[:, c.MOVES])
    old, new = start.frames[moved], end.frames[moved]
    inside = np.arange(new.shape[1]) < program.depths[after[moved, c.PLACE], None]
    changed = (old[:, :, c.INDEX] != new[:, :, c.INDEX]) & inside
    depths, rows = changed.argmax(axis=1), np.arange(len(moved))
    turned = changed.any(axis=1) & (old[rows, depths, c.RUNS] == new[rows, depths, c.RUNS])
    if not turned.any():
        return None
    balanced = (
        (turned & (changed.sum(axis=1) == 1)).all()
        and start.census.meetings == end.census.meetings
        and np.array_equal(before[:, c.STATE :], after[:, c.STATE :])
    )
    ranks, depths, rows = moved[turned], depths[turned], rows[turned]
    frames = new[rows, depths]
    turns = frames[:, c.INDEX] - old[rows, depths, c.INDEX]
    midway = after[ranks, c.PLACE] != frames[:, c.HEAD]
    heads = np.flatnonzero(np.bincount(frames[:, c.HEAD])).tolist()
    return Stretch(
        start,
        end,
        ranks,
        depths,
        turns,
        frames[:, c.TRIPS] - frames[:, c.INDEX] - midway,
        {program.loops[head]: turns[frames[:, c.HEAD] == head] for head in heads},
        bool(balanced),
        clean=not after[ranks, c.PENDING :].any(),
    )
