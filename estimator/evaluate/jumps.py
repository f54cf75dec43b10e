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
from estimator.symbolic.unknowns import lost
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


class Ghost:
    """The guess in a way out of a loop that is followed with no weight."""


def _newest_guess(state: State, since: int) -> tuple[Guess, bool] | None:
    """The last guess since a time that led here, and the arm of it that did."""
    for literal in reversed(state.memory.active.literals):
        guess = literal.guess
        if isinstance(guess, Guess) and guess.time > since and guess.branch.avoided is None:
            return guess, literal.weight == guess.weight
    return None


def _go_back(state: State, guess: Guess, avoided: Avoided) -> None:
    guess.branch.avoided = avoided
    state.lessons.version += 1
    raise Retry(guess.branch) if guess.open else Restart


def avoid(state: State, since: int, kind: Literal["error", "stop"]) -> None:
    """Go back and avoid this point, if a guess made since a time led here."""
    if found := _newest_guess(state, since):
        _go_back(state, found[0], Avoided(found[1], kind))


def jump(state: State, target: Hashable) -> None:
    """Go to a label, or to the end of a routine."""
    active = state.memory.active
    left = [loop for loop in state.loops if loop.code.is_left_by(target)] if active.literals else []
    guessed = [x.value for x in active.beyond(left[0].entry) if x.guess] if left else []
    if not guessed:
        park(state, target, active)
        state.memory.active = NOWHERE
        return
    found = _newest_guess(state, left[0].started)
    if found and found[0].open and found[0].branch.leaving[found[1]]:
        sites = frozenset(loop.site for loop in left)
        _go_back(state, found[0], Avoided(found[1], "exit", sites))
    # The arm has other ways on as well, so only this jump is left out.
    unknown = lost("data", *guessed)
    state.demand(unknown, left[0].code.need)
    for loop in left:
        loop.cast_doubt(unknown, "")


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
