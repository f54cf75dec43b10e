"""GOTO, RETURN and STOP: the active ranks leave, and wait until their target is reached.

A jump out of a loop, or a stop, that depends on data is not taken: the branch that leads to it is
told to avoid that arm, and is run again.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from estimator.evaluate.lessons import LoopSite, Restart, Retry
from estimator.evaluate.predicates import NOWHERE, Predicate
from estimator.evaluate.state import Escape, State
from estimator.symbolic.values import Value

if TYPE_CHECKING:
    from estimator.evaluate.branches import Branch


class Avoided(NamedTuple):
    """The arm that a branch on data does not take, and what it leads to."""

    arm: bool
    kind: Literal["error", "stop", "exit"]
    loops: frozenset[LoopSite] = frozenset()


@dataclass(eq=False)
class Guess:
    """One run of a branch on data, with both arms taken by chance."""

    branch: Branch
    time: int
    weight: Value  # of the first arm
    open: bool = True


def avoid(state: State, since: int, avoided: Avoided, otherwise: Hashable = None) -> None:
    """Go back and avoid this point, if a guess made since a time led here.

    Once that branch has ended, go back to the loop `otherwise`, or to the start.
    """
    for literal in reversed(state.memory.active.literals):
        guess = literal.guess
        if isinstance(guess, Guess) and guess.time > since and guess.branch.avoided is None:
            guess.branch.avoided = avoided._replace(arm=literal.weight == guess.weight)
            state.lessons.version += 1
            if guess.open or otherwise:
                raise Retry(guess.branch if guess.open else otherwise)
            raise Restart


def jump(state: State, target: Hashable) -> None:
    """Go to a label, or to the end of a routine."""
    if state.memory.active.literals:
        left = [loop for loop in state.loops if loop.code.is_left_by(target)]
        if left:
            sites = frozenset(loop.site for loop in left)
            avoid(state, left[0].started, Avoided(True, "exit", sites), left[0].site)
    park(state, target, state.memory.active)
    state.memory.active = NOWHERE


def park(state: State, target: Hashable, where: Predicate) -> None:
    if not where.ranks:
        return
    kept = []
    for escape in state.escapes:
        if escape.target == target and escape.where.literals == where.literals:
            where = Predicate(where.ranks | escape.where.ranks, where.literals)
        else:
            kept.append(escape)
    state.escapes = (*kept, Escape(target, where))


def land(state: State, target: Hashable, entry: Predicate, before: tuple[Escape, ...]) -> None:
    """Reach a target, in a construct that began under `entry` with these escapes waiting."""
    arrivals = [escape.where for escape in state.escapes if escape.target == target]
    if arrivals:
        state.escapes = tuple(escape for escape in state.escapes if escape.target != target)
    rejoin(state, [state.memory.active, *arrivals], entry, before)


def rejoin(
    state: State, parts: list[Predicate], entry: Predicate, before: tuple[Escape, ...]
) -> None:
    whole = entry.ranks and state.escapes == before
    state.memory.active = entry if whole else state.world.join(parts)
