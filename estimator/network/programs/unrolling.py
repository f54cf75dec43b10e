"""Makes a graph of the log of a program's full run."""

import numpy as np

from estimator.network.core import codes as c
from estimator.network.graph import Graph
from estimator.network.observations import Observations


def graph_of(seen: Observations, ranks: int) -> Graph:
    """Waits and the ends of collectives' steps become calculations, mostly of no length."""
    operations = np.rint(seen.rows()[:, : c.GRAPH_COLUMNS]).astype(np.int64)
    operations[:, c.KIND] = np.minimum(operations[:, c.KIND], c.CALC)
    return Graph(ranks, operations, np.array(seen.edges).reshape(-1, 3), seen.sites)


def without_contexts(graph: Graph, seen: Observations) -> Graph:
    """GOAL has no communicators, so the messages of all but one get tags of their own.

    A receive of any tag could then take the wrong message. It gets the tag that it matched.
    """
    operations = graph.operations.copy()
    tags, contexts = operations[:, c.TAG], operations[:, c.CONTEXT]
    sends, receives = np.array(seen.pairs).reshape(-1, 3)[:, :2].astype(np.int64).T
    tags[(operations[:, c.KIND] == c.SEND) & (tags < 0)] = 0
    if contexts.any() or (graph.operations[sends, c.TAG] < 0).any():
        tags[receives] = tags[sends]
    others = contexts != 0
    envelopes = np.column_stack([contexts[others], tags[others]])
    tags[others] = (
        tags.max(initial=0) + 1 + np.unique(envelopes, axis=0, return_inverse=True)[1].ravel()
    )
    contexts[:] = 0
    operations[:, c.SIZE] = np.maximum(operations[:, c.SIZE], 0)
    operations[receives, c.SIZE] = operations[sends, c.SIZE]
    return Graph(graph.ranks, operations, graph.edges, graph.sites)
