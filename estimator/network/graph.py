"""A run written out in full: sends, receives and calculations, and what each waits for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimator.diagnostics import Span
from estimator.network.core import codes as c
from estimator.symbolic.values import Array

_NARROW = [c.KIND, c.RANK, c.PEER, c.CPU, c.NIC, c.CONTEXT, c.SITE, c.MODE]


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


class Packed(NamedTuple):
    """A graph for one run of the core. `roots` wait for nothing, and start in this order.

    The run counts an operation's blockers down to 0 as it is released, and to -1 as it ends.
    """

    table: Array
    followers: Array
    roots: list[int]
    cpus: int
    nics: int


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
    def lanes(self) -> tuple[int, int]:
        """The processors and the interfaces of a rank."""
        cpus, nics = (self.operations[:, [c.CPU, c.NIC]].max(axis=0, initial=0) + 1).tolist()
        return cpus, nics

    def packed(self) -> Packed:
        operations, edges, count = self.operations, self.edges, len(self.operations)
        spare = np.zeros((count + 1) * c.OP_COLUMNS, dtype=np.int32)
        table = spare[-spare.ctypes.data % 64 // 4 :][: count * c.OP_COLUMNS].reshape(
            -1, c.OP_COLUMNS
        )
        table[:, : c.OP_BLOCKERS] = operations[:, _NARROW]
        table.view(np.int64)[:, c.OP_TAG :] = operations[:, [c.TAG, c.SIZE]]
        table[:, c.OP_BLOCKERS] = np.bincount(edges[:, 1], minlength=count)
        moments = 2 * edges[:, 0] + edges[:, 2]
        starts = np.concatenate([[0], np.cumsum(np.bincount(moments, minlength=2 * count))])
        for at in range(3):
            table[:, c.OP_FOLLOWERS + at] = starts[at::2][:count]
        followers = edges[np.argsort(moments, kind="stable"), 1].astype(np.int32)
        followers = np.pad(followers, (0, c.FOLLOWERS_AHEAD + 1))
        free = np.flatnonzero(table[:, c.OP_BLOCKERS] == 0)
        roots = free[np.lexsort((table[free, c.OP_KIND], table[free, c.OP_RANK]))]
        return Packed(table, followers, roots.tolist(), *self.lanes)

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
