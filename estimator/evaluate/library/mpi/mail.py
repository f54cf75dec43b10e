"""The log through which values travel between ranks. Evaluation never blocks.

What a rank needs may be sent further on in the same pass. It then takes what the previous pass
logged, and passes repeat until the log no longer changes.
"""

from collections.abc import Hashable
from typing import Any

from estimator.evaluate.state import State
from estimator.symbolic.unknowns import iterating
from estimator.symbolic.values import Index, Unknown, Value, poly

NOT_YET_SENT = Unknown("a message that could not be followed")
MAX_PASSES = 300
MAX_STEPS = 600_000  # over all passes

Circumstances = tuple[tuple[Index, ...], tuple[Value, ...]]  # open loops, and conditions


class Mail:
    def __init__(self, state: State) -> None:
        self._state = state
        self.log: dict[Hashable, Any] = {}
        self.previous: dict[Hashable, Any] = {}
        self.tallies: dict[Hashable, Any] = {}  # sequence numbers, and where they were lost
        self.looked_ahead = False
        self._exhausted = False

    def post(self, key: Hashable, entry: Hashable) -> None:
        self._state.facts.set(self.log, key, entry)

    def tally(self, key: Hashable, value: Hashable) -> None:
        self._state.facts.set(self.tallies, key, value)

    def ahead(self, key: Hashable) -> Any:
        """What the previous pass logged."""
        self.looked_ahead = True
        return self.previous.get(key)

    def find(self, key: Hashable) -> Any:
        return self.log[key] if key in self.log else self.ahead(key)

    def circumstances(self) -> Circumstances:
        """Two sides can be matched once for many iterations only if these are equal."""
        state = self._state
        weights = tuple(literal.weight for literal in state.memory.active.literals)
        return tuple(sweep.variable for sweep in state.sweeps), weights

    def out_of_step(self, *others: Circumstances) -> Unknown:
        """The value of a message whose two sides are in different summarised loops."""
        indices = [index for loops, _ in (self.circumstances(), *others) for index in loops]
        return Unknown(
            "a message that is passed in a long loop", None, iterating(*map(poly, indices))
        )

    def is_settled(self) -> bool:
        """Whether this pass took nothing from an outdated log. It makes ready for another."""
        lessons = self._state.lessons
        settled = not self.looked_ahead or self.log == self.previous or self._exhausted
        self.previous, self.looked_ahead = dict(self.log), False
        if lessons.passes > MAX_PASSES or lessons.spent + self._state.steps > MAX_STEPS:
            # One more pass, which takes nothing on trust.
            self.previous, self._exhausted = {}, True
        return settled
