"""Energy, from the seconds that cores spend computing, stalled and polling, and the bytes moved.

Every node that has a rank draws its idle power all the time, and its ranks share that equally.
"""

import numpy as np

from estimator.cost.cos import Split
from estimator.machine.schema import Machine
from estimator.symbolic.values import Array


def of_run(machine: Machine, split: Split, memory_bytes: float, on_a_core: float) -> float:
    """The joules that one thread's run of a block adds to an idle node's."""
    if (power := machine.power) is None:
        return 0.0
    core = (split.computation + split.overlap) * power.computing_core
    core += split.stall * power.stalled_core
    return core / on_a_core + memory_bytes * power.memory


def polling(machine: Machine, ranks: int, threads: int) -> float:
    """The watts of each thread that waits, if so many ranks of a node have so many threads."""
    if machine.power is None:
        return 0.0
    return machine.power.polling_core * min(1.0, machine.node.cores / (ranks * threads))


def idle_shares(machine: Machine, ranks: int, ranks_per_node: int) -> Array:
    """By rank, its watts of its node's idle power."""
    nodes = np.arange(ranks) // ranks_per_node
    shares: Array = (machine.power.idle_node if machine.power else 0.0) / np.bincount(nodes)[nodes]
    return shares
