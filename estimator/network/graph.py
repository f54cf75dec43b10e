"""A run written out in full: sends, receives and calculations, and what each waits for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimator.diagnostics import Span
from estimator.network.core.codes import CPU, KIND, NIC, RANK
from estimator.symbolic.values import Array


class LogGOPS(NamedTuple):
    """The plain model's parameters, in nanoseconds and bytes."""

    L: float
    o: float
    g: float
    G: float
    O: float  # noqa: E741
    S: float


class Site(NamedTuple):
    """A place in the input, and what is done there: an MPI call's name, or "computation"."""

    span: Span
    name: str


class Sites(NamedTuple):
    """Sites by number. A GOAL file has one for each line, so they are made on demand."""

    total: int
    at: Callable[[int], Site]
    receives: Array  # the numbers of those that receive


@dataclass(frozen=True, slots=True)
class Graph:
    """`operations` has the columns that `codes` names.

    A row of `edges` is an operation, one that follows it, and 1 if that waits for its end rather
    than its start.
    """

    ranks: int
    operations: Array
    edges: Array
    sites: Sites

    @property
    def cpus(self) -> int:
        return int(self.operations[:, CPU].max(initial=0)) + 1

    @property
    def nics(self) -> int:
        return int(self.operations[:, NIC].max(initial=0)) + 1

    def _blockers(self) -> Array:
        return np.bincount(self.edges[:, 1], minlength=len(self.operations))

    def followers(self) -> tuple[Array, Array, Array]:
        """Where those of each start and end begin in a list; the list; what each waits for."""
        moments = 2 * self.edges[:, 0] + self.edges[:, 2]
        counts = np.bincount(moments, minlength=2 * len(self.operations))
        listed = self.edges[np.argsort(moments, kind="stable"), 1]
        return np.concatenate([[0], np.cumsum(counts)]), listed, self._blockers()

    def roots(self) -> list[int]:
        """The operations that wait for nothing, in the order in which they start."""
        free = np.flatnonzero(self._blockers() == 0)
        order = np.lexsort((self.operations[free, KIND], self.operations[free, RANK]))
        return list(free[order].tolist())

    def cycle(self, among: Array) -> list[int]:
        """Some of these operations, each of which depends on the next, in a ring; or none."""
        inside = among[self.edges[:, 0]] & among[self.edges[:, 1]]
        needs: dict[int, list[int]] = {}
        for before, after, _ in self.edges[inside].tolist():
            needs.setdefault(after, []).append(before)
        for first in list(needs):
            path = {first: None}  # in order
            while path:
                last = next(reversed(path))
                if not needs.get(last):
                    path.popitem()
                elif (before := needs[last].pop()) in path:
                    return list(path)[list(path).index(before) :]
                else:
                    path[before] = None
        return []
