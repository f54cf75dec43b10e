"""Each communicator's groups as a table for the core. `codes` describes the columns."""

from collections.abc import Sequence

import numpy as np

from estimator.network.core import codes
from estimator.skeleton.nodes import Communicator
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Array


def tables(comms: Sequence[Communicator], node_of: Array) -> Array:
    groups = np.zeros((max(1, len(comms)), len(node_of), codes.GROUP_COLUMNS), dtype=np.int64)
    for table, comm in zip(groups, comms, strict=False):
        _fill(table, comm, node_of)
    return groups


def _fill(table: Array, comm: Communicator, node_of: Array) -> None:
    group, rank = (
        np.broadcast_to(evaluate(one, {}), len(table)) for one in (comm.group, comm.rank)
    )
    roll = table[:, codes.ROLL] = np.lexsort((rank, group))
    table[:, codes.FIRST], members = _stretches(group, roll)
    table[:, codes.MEMBERS] = members * (group >= 0)
    table[roll, codes.POSITION] = np.arange(len(table)) - table[roll, codes.FIRST]
    spot = table[:, codes.FIRST] * len(table) + node_of
    by_node = np.argsort(spot, kind="stable")
    table[:, codes.BY_NODE] = table[by_node, codes.POSITION]
    table[:, codes.FIRST_MATE], table[:, codes.MATES] = _stretches(spot, by_node)
    table[:, codes.SHARERS] = np.bincount(node_of, group >= 0)[node_of]


def _stretches(keys: Array, order: Array) -> tuple[Array, Array]:
    """For each key, where its like start once they are in order, and how many they are."""
    starts = np.searchsorted(keys[order], keys)
    return starts, np.searchsorted(keys[order], keys, side="right") - starts
