"""Misses in a rank's private caches, from an LRU simulation of a shortened trace.

Footprints are rough where data nearly fit, where strides conflict and in triangles; a simulation is
not. Its length is limited, whatever the problem's size: it takes the most accurate plans that fit,
and gives up if none does. Blocks that make too few accesses to matter are left out.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from estimator.cost.cache import lru, origins
from estimator.cost.cache.eviction import Level
from estimator.cost.cache.layout import addresses
from estimator.cost.cache.misses import Analysis
from estimator.cost.cache.sampling import Plan, Planner
from estimator.cost.cache.traces import (
    Path,
    TooLongError,
    Trace,
    Tracer,
    habits_of,
    length,
    needed,
    paths_to,
)
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Compute

MAX_PATHS = 600  # accesses in the program's text, with calls written out
USUAL_LENGTH = 400_000  # of a trace for one level
MAX_LENGTH = 2_000_000  # when no shorter one will do
NEGLIGIBLE = 0.002  # of a level's misses
EFFORTS = (0, 128, 64, 32, 16, 8, 4)


class Simulated(NamedTuple):
    """One level's misses in all the runs of a block, by array. `exact` if nothing was sampled."""

    misses: dict[tuple[Step, str], float]
    exact: bool


def simulate(
    program: Step,
    rank: int,
    runs: Mapping[Step, float],
    analysis: Analysis,
    levels: Sequence[Level],
    share: float,
) -> Iterator[tuple[int, Simulated]]:
    """The levels that can be simulated, by number, with this share of the usual effort."""
    private = [at for at, level in enumerate(levels) if level.indexed]
    blocks = _that_matter(program, runs, analysis, private) if private else {}
    if not 0 < blocks.get(program, 0) <= MAX_PATHS * share:
        return
    paths, line = paths_to(blocks, program, rank), levels[0].line
    habits, bases = habits_of(paths, line), addresses(analysis.extents)
    if not habits.keys() <= analysis.loops.keys():
        return
    whole: Trace | None = None
    for at in private:
        plans, chosen, trace = dict.fromkeys(habits, Plan()), paths, whole
        exact = length(paths, plans, rank, line) <= USUAL_LENGTH * share
        if not exact:
            planners = {
                loop: Planner(analysis.loops[loop], habit, at, levels[at].capacity)
                for loop, habit in habits.items()
            }
            if (affordable := _affordable(paths, planners, rank, line, share)) is None:
                continue
            plans, chosen = affordable
        try:
            trace = trace or Tracer(plans, bases, rank, line, MAX_LENGTH * 5 // 4).trace(chosen)
        except TooLongError:
            continue
        whole = trace if exact else None
        inner = [levels[one] for one in private if one <= at]
        yield at, Simulated(_counted(trace, chosen, inner), exact)


def _that_matter(
    program: Step, runs: Mapping[Step, float], analysis: Analysis, levels: list[int]
) -> dict[Step, int]:
    """The blocks to simulate and the steps around them, each with its accesses written out."""
    charges = np.array(list(analysis.charges.values()) or [[0.0]])
    if not charges.any():
        return {}
    scattered = [reference.pattern == "scattered" for reference in analysis.charges]
    misses = [origins.misses_in(charges, level) for level in levels]
    if any(one[scattered].sum() > 25 * NEGLIGIBLE * one.sum() for one in misses):
        return {}
    spare, blocks = NEGLIGIBLE * min(one.sum() for one in misses), {}
    sizes = {
        block: sum(1 + access.size // 64 for access in block.node.accesses)
        for block in analysis.runs
        if type(block.node) is Compute and analysis.runs[block] > 0
    }
    for block in sorted(sizes, key=lambda block: runs[block] * sizes[block]):
        if (spare := spare - runs[block] * sizes[block]) < 0 and sizes[block]:
            blocks[block] = sizes[block]
    if sum(blocks.values()) > MAX_PATHS:
        return {}

    def inside(step: Step) -> int:
        if step not in blocks:
            blocks[step] = sum(map(inside, step.children))
        return blocks[step]

    inside(program)
    return {step: size for step, size in blocks.items() if size}


def _affordable(
    paths: list[Path], planners: Mapping[Step, Planner], rank: int, line: int, share: float
) -> tuple[dict[Step, Plan], list[Path]] | None:
    """The most accurate plans that take the usual time, or little more than the shortest do."""
    options = [{loop: one.plan(effort) for loop, one in planners.items()} for effort in EFFORTS]
    paths = needed(paths, options[0])
    shortest = length(paths, options[-1], rank, line)
    if shortest > MAX_LENGTH * share:
        return None
    allowed = min(max(USUAL_LENGTH * share, 2 * shortest), MAX_LENGTH * share)
    return next(one for one in options if length(paths, one, rank, line) <= allowed), paths


def _counted(
    trace: Trace, paths: Sequence[Path], levels: Sequence[Level]
) -> dict[tuple[Step, str], float]:
    """The misses in the last of these levels, each of which sees what the one before missed."""
    lines = trace.addresses // levels[0].line
    left = np.arange(len(lines))
    for level in levels:
        left = left[lru.missed(lines[left], int(level.sets), level.ways)]
    sums = np.bincount(trace.paths[left], trace.weights[left], len(paths))
    found: dict[tuple[Step, str], float] = {}
    for path, misses in zip(paths, sums.tolist(), strict=True):
        key = path.block, path.access.name
        found[key] = found.get(key, 0.0) + misses
    return found
