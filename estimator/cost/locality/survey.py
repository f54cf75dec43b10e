"""One rank's misses, added up over the parts of its program; and how its loops nest."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from estimator.cost.cache.tables import WRITE_BACKS
from estimator.cost.cache.traffic import RankModel
from estimator.cost.locality.nests import below
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Loop, Region, Scope
from estimator.symbolic.values import Array


class Survey:
    """A table has lines by cause and level. `loops` has each source loop's steps."""

    def __init__(self, model: RankModel, steps: Sequence[Step]) -> None:
        self.model, self.rank, machine = model, model.rank, model.share.machine
        self.levels = list(machine.caches)
        sources = [*machine.caches.values(), machine.memory][1:]
        self.latencies = np.array([one.latency.seconds(machine.core.frequency) for one in sources])
        ran = [step for step in steps if model.runs[step] > 0]
        self._parents = {child: step for step in ran for child in step.children}
        self.loops: dict[Region | None, list[Step]] = {}
        for step in ran:
            if type(step.node) is Loop and step.weight_on(model.rank) > 0:
                self.loops.setdefault(step.place.region, []).append(step)
        self.blocks = {
            block: sum(traffic.arrays.values())[:WRITE_BACKS] * model.runs[block]  # type: ignore[index]
            for block, traffic in model.traffic.items()
            if traffic.arrays
        }
        self.misses = self.table(self.blocks).sum(axis=0)

    def cost(self, misses: Array) -> float:
        """Misses by level as one figure: each weighs the latency of the level that serves it."""
        return float(misses @ self.latencies)

    def table(self, steps: Iterable[Step]) -> Array:
        tables = (self.blocks[step] for step in steps if step in self.blocks)
        return sum(tables, np.zeros((WRITE_BACKS, len(self.levels))))

    def of_region(self, region: Region) -> Array:
        return self.table(block for block in self.blocks if region in block.place.open)

    def by_array(self, step: Step) -> dict[str, Array]:
        """In all the runs of a step."""
        found: dict[str, Array] = {}
        for block in below(step, self.rank):
            if traffic := self.model.traffic.get(block):
                for name, table in traffic.arrays.items():
                    found[name] = found.get(name, 0) + self.model.runs[block] * table[:WRITE_BACKS]
        return found

    def loop_around(self, step: Step) -> Step | None:
        while (parent := self._parents.get(step)) is not None and type(parent.node) is not Loop:
            step = parent
        return parent

    def alike(self, loops: Sequence[Step]) -> Iterator[list[Step] | None]:
        """These source loops wherever they run; None where they are not directly nested."""
        for loop in self.loops[loops[-1].place.region]:
            chain = [loop]
            for outer in reversed(loops[:-1]):
                scope = self._parents[chain[0]]
                around = self._parents.get(scope)
                is_alone = type(scope.node) is Scope and all(
                    child is chain[0] or child.size == 1 for child in scope.children
                )
                if not (is_alone and around and type(around.node) is Loop):
                    break
                if around.place.region is not outer.place.region:
                    break
                chain.insert(0, around)
            yield chain if len(chain) == len(loops) else None
