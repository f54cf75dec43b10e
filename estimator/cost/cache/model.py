"""The traffic of every block of a program, on each of the few ranks that are modelled in full.

A rank that does not run a block is given another's traffic for it. A block that no modelled rank
runs misses as often, for each line that it passes through, as the busiest rank does.
"""

from collections.abc import Callable, Sequence

import numpy as np

from estimator.cost.cache.traffic import Share, Traffic, traffic_per_run
from estimator.cost.classes import Classes, modelled
from estimator.cost.steps import Step
from estimator.machine.schema import Machine
from estimator.skeleton.nodes import Compute
from estimator.symbolic.values import Array, Poly


class CacheModel:
    """`traffic` has a block's for each of the modelled `ranks`; each class is `nearest` one."""

    def __init__(
        self,
        steps: Sequence[Step],
        classes: Classes,
        runs: dict[Step, Array],
        machine: Machine,
        ranks_per_node: int,
        threads: int,
        progress: Callable[[str], None],
    ) -> None:
        self.ranks: list[int] = []
        self.nearest: Array = np.zeros(len(classes.ranks), dtype=np.int64)
        self.traffic: dict[Step, list[Traffic]] = {}
        blocks = [step for step in steps if type(step.node) is Compute]
        if not blocks:
            return
        chosen, self.nearest = modelled(blocks, runs)
        self.ranks = [int(rank) for rank in classes.ranks[chosen]]
        threads = threads if steps[-1].forks else 1
        found = []
        for rank, column in zip(self.ranks, chosen, strict=True):
            progress(f"modelling the caches of rank {rank}")
            neighbours = min(ranks_per_node, len(classes.labels) - rank + rank % ranks_per_node)
            busy = neighbours * threads / machine.node.cores
            own = {block: float(runs[block][column]) for block in blocks}
            share = Share(machine, busy, threads)
            found.append(traffic_per_run(steps[-1], rank, own, share, 1 / len(chosen)))
        ratios, line = None, machine.caches["L1"].line
        for block in blocks:
            known = [traffic.get(block) for traffic in found]
            if (default := next(filter(None, known), None)) is None:
                if ratios is None:
                    ratios = _miss_ratios(found[0], runs, chosen[0], machine)
                default = Traffic.streaming((_passed(block, line) * ratios).tolist())
            self.traffic[block] = [traffic or default for traffic in known]


def _passed(block: Step, line: int) -> float:
    """The lines that a run passes through: its misses, if none were used again later."""
    assert type(block.node) is Compute
    index = block.context.indices[-1] if block.context.indices else None
    advances: dict[int, float] = {}
    for access in block.node.accesses:
        offset, stride = access.offset, access.size if index is None else 0
        if index is not None and type(offset) is Poly and index in offset.leaves:
            factor = offset.terms.get((index,))
            stride = abs(factor) if type(factor) is int else line
        if stride or access.indirect:
            advances[access.storage.number] = 1.0 if access.indirect else min(1.0, stride / line)
    return sum(advances.values())


def _miss_ratios(
    found: dict[Step, Traffic], runs: dict[Step, Array], column: int, machine: Machine
) -> Array:
    """By level, a modelled class's misses for each line that it passes through."""
    missed, passed = np.zeros(len(machine.caches)), 0.0
    for block, traffic in found.items():
        missed += np.multiply(traffic.misses, runs[block][column])
        passed += _passed(block, machine.caches["L1"].line) * runs[block][column]
    return np.minimum(missed / passed, 1) if passed else np.ones_like(missed)
