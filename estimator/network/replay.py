"""Runs a graph on the core, under plain LogGOPS or on a machine."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from estimator.diagnostics import Diagnostic, InputError
from estimator.network.core import loading
from estimator.network.core.codes import CALC, KIND, NONE, OP_BLOCKERS, PEER, RANK, SEND, SITE, SIZE
from estimator.network.fabric import Fabric
from estimator.network.graph import Graph, LogGOPS
from estimator.network.observations import Observations
from estimator.network.outcome import Outcome, Stuck, Trace
from estimator.symbolic.values import Array

SLICE = 500_000  # events between reports of progress, and chances to be interrupted


def replay(
    graph: Graph,
    fabric: Fabric,
    seen: Observations,
    plain: LogGOPS | None,
    progress: Callable[[str], None],
) -> Outcome:
    packed = graph.packed()
    with closing(loading.part("graphs").GraphRun(packed, fabric, seen, plain)) as core:
        while core.run(SLICE):
            progress(f"simulating: {core.handled():,} events")
        finish, waited = map(np.array, core.outcome())
        trace = Trace.of(core, finish)
    blockers = packed.table[:, OP_BLOCKERS]
    if seen.log:
        _pair_by_log(seen, len(blockers))
    if blockers.max(initial=0) > 0:
        _refuse_cycle(graph, blockers > 0)
    operations = graph.operations
    done = (operations[:, KIND] == CALC) & (blockers == NONE)
    compute = np.bincount(operations[done, RANK], operations[done, SIZE], graph.ranks)
    return Outcome(finish, compute, waited, _stuck(operations[blockers == 0]), trace, seen)


def _pair_by_log(seen: Observations, operations: int) -> None:
    """The core pairs operations, and lists in `edges` the one behind each row of the log."""
    logged = np.zeros(operations)
    logged[np.array(seen.edges)] = np.arange(len(seen.edges))
    pairs = np.frombuffer(seen.pairs).reshape(-1, 3)
    pairs[:, :2] = logged[pairs[:, :2].astype(np.int64)]


def _refuse_cycle(graph: Graph, unstarted: Array) -> None:
    if cycle := graph.cycle(unstarted):
        spans = [graph.sites.at(graph.operations[one, SITE]).span for one in cycle]
        lines = [str(span.line) for span in (*spans[:8], spans[0])]
        lines[8:-1] = ["..."] * (len(cycle) > 8)
        message = f"this operation depends on itself, through lines {' -> '.join(lines)}"
        raise InputError(Diagnostic("dependency-cycle", message, spans[0]))


def _stuck(unfinished: Array) -> dict[int, Stuck]:
    """For each rank an operation that never ends, if possible one whose peer is stuck too."""
    ranks = set(unfinished[:, RANK].tolist())
    stuck: dict[int, Stuck] = {}
    for row in unfinished.tolist():
        if row[RANK] not in stuck or stuck[row[RANK]].peer not in ranks:
            stuck[row[RANK]] = Stuck(row[SITE], row[PEER], row[SIZE] if row[KIND] == SEND else None)
    return stuck
