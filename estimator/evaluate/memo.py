"""Remembers calls by what they read, so that an iterated time step costs little after the first.

A call shows which memory it reads. Later ones with the same arguments look that memory up
beforehand, and are replayed when it holds what it did before an earlier call.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from estimator.diagnostics import Diagnostic
from estimator.evaluate.journal import SCRATCH, Change, taken_back
from estimator.evaluate.memory import images
from estimator.evaluate.memory.effects import Write, replay, writes
from estimator.evaluate.memory.store import Read, Watch
from estimator.evaluate.state import Checkpoint, State
from estimator.skeleton.nodes import Scope
from estimator.symbolic.values import Value

MIN_STEPS = 12  # a shorter call is quicker to run
MAX_MISSES = 6  # beyond the hits; then a call is not looked up any more
MAX_KEYS = 512


class _Outcome(NamedTuple):
    result: Value
    scope: Scope
    effects: list[Write]
    assumptions: list[Diagnostic]
    avoided: int


@dataclass
class _Calls:
    reads: dict[Read, None] = field(default_factory=dict)
    outcomes: dict[Hashable, _Outcome] = field(default_factory=dict)
    credit: int = MAX_MISSES


class Memo:
    def __init__(self, state: State) -> None:
        self._state = state
        self._calls: dict[Hashable, _Calls] = {}
        self._version = -1

    def inputs(self, key: Hashable) -> Hashable:
        """What memory now holds of all that such a call has read, or None if that is no use."""
        self._forget_outdated()
        calls = self._calls.get(key)
        return None if calls is None or calls.credit <= 0 else self._look_up(calls)

    def _forget_outdated(self) -> None:
        if self._version != self._state.lessons.version:
            self._calls.clear()
            self._version = self._state.lessons.version

    def _look_up(self, calls: _Calls) -> Hashable:
        memory = self._state.memory
        active = memory.active
        values: list[Hashable] = []
        for block, offset, type, memory.active, low, high in calls.reads:
            if type is None:
                values.append(images.snapshot(memory, block, low, high))
            else:
                values.append(memory.read(block, offset, type, (low, high)))
        memory.active = active
        self._state.steps += len(values) // 8
        return tuple(values)

    def replay(self, key: Hashable, inputs: Hashable) -> Value | None:
        state, calls = self._state, self._calls[key]
        outcome = calls.outcomes.get(inputs)
        calls.credit += -1 if outcome is None else 1
        if outcome is None:
            return None
        replay(state.memory, outcome.effects)
        state.recorder.add(outcome.scope)
        state.avoided += outcome.avoided
        for assumption in outcome.assumptions:
            state.assume(assumption)
        return outcome.result

    def keep(
        self,
        key: Hashable,
        inputs: Hashable,
        start: Checkpoint,
        watch: Watch,
        changes: list[Change],
        scope: Scope,
        result: Value,
    ) -> None:
        state = self._state
        facts = state.facts.since(start.facts)
        if state.steps - start.steps < MIN_STEPS or state.escapes != start.escapes:
            return
        self._forget_outdated()
        if len(self._calls) > MAX_KEYS or any(map(self._lasts, facts)):
            return
        calls = self._calls.setdefault(key, _Calls())
        if not watch.reads.keys() <= calls.reads.keys():
            calls.reads |= dict.fromkeys(watch.reads)
            calls.outcomes.clear()
            inputs = self._recover(calls, start, changes)
        if inputs is not None:
            assumptions = [c.table[c.key] for c in facts if c.table is state.assumptions]
            effects = writes(changes, start.time)
            avoided = state.avoided - start.avoided
            calls.outcomes[inputs] = _Outcome(result, scope, effects, assumptions, avoided)

    def _recover(self, calls: _Calls, start: Checkpoint, changes: list[Change]) -> Hashable:
        """The inputs of the call that has just ended, if they can still be told."""
        memory = self._state.memory
        forgotten = set(memory.marked[start.marked :])
        if calls.credit <= 0 or any(read.block in forgotten for read in calls.reads):
            return None
        with taken_back(changes):
            return self._look_up(calls)

    def _lasts(self, change: Change) -> bool:
        """Whether a change outside memory is one that a replay would miss."""
        if change.table is self._state.assumptions or change.owner is SCRATCH:
            return False
        return bool((change.table[change.key] or None) != (change.old or None))
