"""Writes a graph as GOAL."""

from collections.abc import Iterator

import numpy as np

from estimator.network.core.codes import CALC, CPU, KIND, NIC, PEER, RANK, SEND, SIZE, TAG
from estimator.network.graph import Graph


def render(graph: Graph) -> str:
    return "\n".join(_lines(graph)) + "\n"


def _lines(graph: Graph) -> Iterator[str]:
    ranks, edges = graph.operations[:, RANK], graph.edges
    order = np.argsort(ranks, kind="stable")
    starts = np.searchsorted(ranks[order], np.arange(graph.ranks + 1))
    labels = np.empty(len(order), dtype=np.int64)
    labels[order] = np.arange(len(order)) - starts[ranks[order]] + 1
    edges = edges[np.argsort(ranks[edges[:, 0]], kind="stable")]
    edge_starts = np.searchsorted(ranks[edges[:, 0]], np.arange(graph.ranks + 1))
    edges = np.column_stack([labels[edges[:, :2]], edges[:, 2]])
    yield f"num_ranks {graph.ranks}"
    for rank in range(graph.ranks):
        rows = graph.operations[order[starts[rank] : starts[rank + 1]]].tolist()
        lines = [f"l{label}: {_operation(row)}" for label, row in enumerate(rows, 1)]
        for before, after, ended in edges[edge_starts[rank] : edge_starts[rank + 1]].tolist():
            lines.append(f"l{after} {'requires' if ended else 'irequires'} l{before}")
        yield "\n".join([f"\nrank {rank} {{", *lines, "}"])


def _operation(row: list[int]) -> str:
    cpu = f" cpu {row[CPU]}" if row[CPU] or row[NIC] else ""
    if row[KIND] == CALC:
        return f"calc {row[SIZE]}{cpu}"
    verb, way = ("send", "to") if row[KIND] == SEND else ("recv", "from")
    nic = f" nic {row[NIC]}" if row[NIC] else ""
    return f"{verb} {row[SIZE]}b {way} {row[PEER]} tag {row[TAG]}{cpu}{nic}"
