"""What a run of the core comes to, whether it ran a graph or a program. Times are in ns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from estimator.network.core.transport import Transport
    from estimator.network.observations import Observations
    from estimator.symbolic.values import Array


class Stuck(NamedTuple):
    """What a rank waits for in vain. A negative peer is any source; a `size` marks a send."""

    site: int
    peer: int
    size: int | None = None


class Trace(NamedTuple):
    """What the core knows at the end, under the names of its methods."""

    events: int
    longest_queues: tuple[list[int], list[int]]
    leftovers: dict[tuple[int, bool], list[int]]
    critical_path: dict[int, tuple[float, int]]

    @classmethod
    def of(cls, core: Transport, finish: Array) -> Trace:
        path = core.critical_path(int(finish.argmax()))
        return cls(core.handled(), core.longest_queues(), core.leftovers(), path)


@dataclass(frozen=True, slots=True)
class Outcome:
    """The arrays are by rank. `stuck` is empty unless the run ended in a deadlock."""

    finish: Array
    compute: Array
    wait: Array
    stuck: dict[int, Stuck]
    trace: Trace
    seen: Observations
