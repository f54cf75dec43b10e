"""Runs a program on the core to its end, or to a deadlock that is sure to be real.

A skeleton rests on assumptions, and a short cut may leave messages out. A deadlock after either
may be none in the program, so the run notes it, lets the ranks go on, and ends all the same.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from estimator.diagnostics import Diagnostic, InputError
from estimator.network.core import codes as c
from estimator.network.core import loading
from estimator.network.outcome import Outcome, Stuck, Trace
from estimator.network.programs import groups
from estimator.network.programs.algorithms import Algorithm, Selection
from estimator.network.programs.pilot import Pilot, Skipped, first_stops
from estimator.network.programs.program import Program, State
from estimator.network.replay import SLICE

if TYPE_CHECKING:
    from estimator.network.core.steering import ProgramRun
    from estimator.network.fabric import Fabric
    from estimator.network.observations import Observations
    from estimator.network.programs.census import Census
    from estimator.symbolic.values import Array

MAX_RANKS = 2**21


def check_ranks(ranks: int) -> None:
    if ranks > MAX_RANKS:
        message = f"communication can be simulated for up to {MAX_RANKS:,} ranks"
        raise InputError(Diagnostic("too-many-ranks", message))


class Effort(NamedTuple):
    """In events: a program with up to `in_full` runs every iteration; others aim at `budget`."""

    in_full: float
    budget: int
    rounds: bool = True


EXACT = Effort(float("inf"), 0, rounds=False)


class Hang(NamedTuple):
    """The first deadlock of a run. `doubt` says why it may not be real, and is empty if it is."""

    stuck: dict[int, Stuck]
    doubt: str
    after_race: bool


@dataclass(frozen=True, slots=True)
class Execution:
    """`spent` is by account, rank and kind of time. `clash` is of two members of a collective."""

    outcome: Outcome
    spent: Array
    hang: Hang | None
    clash: tuple[int, int, int, int] | None
    doubt: str  # as of the end
    drifts: bool  # whether ranks that go at different speeds were stopped together
    skipped: dict[int, Skipped]
    algorithms: dict[tuple[int, Algorithm], int]
    in_rounds: dict[int, bool]  # by site, whether steps were left out
    buffered: bool  # whether a send ended before its receive was posted


def execute(
    program: Program,
    fabric: Fabric,
    seen: Observations,
    effort: Effort,
    progress: Callable[[str], None],
    *,
    doubt: str = "",
    ends_at: Literal["end", "sure deadlock", "hang"] = "end",
) -> Execution:
    """`doubt` says why the skeleton's communication may not be the program's."""
    state = State(
        frames=np.zeros((program.ranks, max(1, program.depths.max()), c.FRAME_COLUMNS), np.int64),
        spent=np.zeros((max(1, len(program.accounts)), program.ranks, 3)),
        groups=groups.tables(program.comms, fabric.node_of),
        selection=Selection(fabric.collectives),
        first_stops=first_stops(program, effort.in_full, effort.budget),
        rounds_limit=max(4 * effort.budget, 1) * effort.rounds,
    )
    with closing(loading.part("steering").ProgramRun(program, fabric, seen, state)) as core:
        pilot, hang = Pilot(core, program, state, seen, effort.budget), None
        while True:
            while core.run(SLICE):
                progress(f"simulating: {core.handled():,} events")
                seen.check_log()
            census = pilot.census()
            if len(census.in_state(c.STOPPED)):
                pilot.steer(census)
                continue
            if len(census.in_state(c.FINISHED)) == program.ranks:
                break
            if hang is None:
                stuck = {rank: Stuck(*one) for rank, one in core.stuck().items()}
                hang = Hang(
                    stuck, doubt or _doubt(core, program, pilot, census), core.doubts()[1] > 0
                )
                if ends_at == "hang" or (ends_at == "sure deadlock" and not hang.doubt):
                    break
            core.forgive()
        seen.check_log()
        doubt = doubt or _doubt(core, program, pilot, census)
        trace, clash = Trace.of(core, census.clocks), core.clash()
        in_rounds, buffered = core.sites_in_rounds(), core.needed_buffers()
    spent = state.spent.sum(axis=0)
    outcome = Outcome(
        finish=census.clocks,
        compute=np.maximum(census.clocks - spent.sum(axis=1), 0),
        wait=spent[:, c.WAITING],
        stuck=hang.stuck if hang and (census.table[:, c.STATE] != c.FINISHED).any() else {},
        trace=trace,
        seen=seen,
    )
    drifts = pilot.drifts or any(one.drifts for one in pilot.skipped.values())
    used = state.selection.used
    return Execution(
        outcome, state.spent, hang, clash, doubt, drifts, pilot.skipped, used, in_rounds, buffered
    )


def _doubt(core: ProgramRun, program: Program, pilot: Pilot, census: Census) -> str:
    guess, choices = core.doubts()
    # If all are in the first iteration of one loop, its trips have made no difference yet.
    assumed = program.assumed[census.table[:, c.PLACE]]
    if guess == c.NONE and np.ptp(assumed) > 0:
        guess = int(assumed.max())
    if guess != c.NONE:
        span, name = program.sites.at(guess)
        return f"what p3t assumed of the {name} at {span}"
    for site, skipped in pilot.skipped.items():
        if skipped.method in ("sampled", "cut"):
            return f"iterations of the loop at {program.sites.at(site).span} that were left out"
    return "the order in which messages happen to arrive" * (choices > 0)
