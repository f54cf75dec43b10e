"""The reuse that each loop carries between its iterations, and the cliffs that it is near."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from estimator.cost.cache.eviction import Level, load_of
from estimator.cost.cache.tables import CAPACITY
from estimator.cost.cache.traffic import RankModel
from estimator.cost.locality.findings import FEW, Finding, listed
from estimator.cost.locality.survey import Survey
from estimator.cost.locality.working_sets import Carried, Formula, Sizes, carried
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Region

BUDGET = 1500  # steps and accesses, over all the loops that are described
WORTHWHILE = 0.1  # of the lines that a loop's iterations touch
NEAR = 1.2  # a working set within this factor of a capacity is near its cliff
STEEP = 0.25  # of the program's misses at a level


class Reuse(NamedTuple):
    """On the busiest rank, a loop uses so many `lines` of its `arrays` again.

    A cache must hold `formula` bytes for that, and the first that keeps them is the `level`.
    `limits` has, for each level, the condition on the sizes under which they fit.
    """

    arrays: tuple[str, ...]
    lines: float
    formula: Formula
    level: str
    limits: Mapping[str, str]


class _Need(NamedTuple):
    """A loop's reuse as one level sees it."""

    carried: Carried
    formula: Formula
    level: Level
    lost: float  # the share of the reused lines

    @property
    def capacity(self) -> float:
        """In bytes."""
        return self.level.capacity * self.level.line


def describe(survey: Survey) -> tuple[dict[Region, Reuse], list[Finding]]:
    """For the loops that reuse most."""
    found: dict[Region, Reuse] = {}
    cliffs: dict[tuple[str, tuple[str, ...]], Finding] = {}
    model, left = survey.model, BUDGET
    for loop in _by_stake(model):
        region = loop.place.region
        if region is None or region.kind != "loop" or region in found or loop.size > left:
            continue
        left -= loop.size
        sizes = Sizes(loop, model.rank)
        needs = dict(_needs(model, loop, sizes))
        first = next(iter(needs.values()))
        reused, formula = first.carried.reused, first.formula
        if (lines := sum(reused.values())) < 1 or (
            not formula.sizes and 4 * formula.at({}) < first.capacity
        ):
            continue
        ranked = sorted(reused, key=reused.__getitem__, reverse=True)
        storages = [one for one in ranked if reused[one] >= WORTHWHILE * reused[ranked[0]]]
        arrays = tuple(dict.fromkeys(name for one in storages for name in sizes.names[one]))
        limits = {name: need.formula.limit(need.capacity) for name, need in needs.items()}
        found[region] = Reuse(
            arrays,
            lines * model.runs[loop],
            formula,
            next((name for name, need in needs.items() if need.lost < 0.5), "memory"),
            {name: limit for name, limit in limits.items() if limit},
        )
        for at, (name, need) in enumerate(needs.items()):
            if cliff := _cliff(survey, loop, found[region], need, at):
                cliffs.setdefault((name, arrays), cliff)
    return found, list(cliffs.values())


def _by_stake(model: RankModel) -> list[Step]:
    """The loops around other loops, those that reuse most lines first."""
    stakes = {}
    for loop, looks in next(iter(model.analyses.values())).loops.items():
        if any(child.loops for child in loop.children):
            touched = sum(one.trips * one.once for look in looks for one in look)
            again = touched - sum(one.lines for look in looks for one in look)
            if again > WORTHWHILE * touched:
                stakes[loop] = again / len(looks) * model.runs[loop]
    return sorted(filter(stakes.get, stakes), key=stakes.__getitem__, reverse=True)


def _needs(model: RankModel, loop: Step, sizes: Sizes) -> Iterator[tuple[str, _Need]]:
    share, known = model.share, dict[int, tuple[Carried, Formula]]()
    spread = loop.forks and not loop.place.shared
    lines = [cache.line for cache in share.machine.caches.values()]
    for at, (name, line) in enumerate(zip(share.machine.caches, lines, strict=True)):
        levels = share.caches(share.threads if spread else 1, line).levels
        if line not in known:
            reuse = carried(model.analyses[line].loops[loop], len(levels))
            known[line] = reuse, sizes.formula(reuse.between, line)
        number, (reuse, formula) = lines[:at].count(line), known[line]
        lost = min(1.0, reuse.lost[number] / max(sum(reuse.reused.values()), 1e-9))
        yield name, _Need(reuse, formula, levels[number], lost)


def _cliff(survey: Survey, loop: Step, reuse: Reuse, need: _Need, at: int) -> Finding | None:
    """If a small change of size would change the program's misses at a level by much."""
    name, region, formula = survey.levels[at], loop.place.region, need.formula
    filled = sum(need.carried.between.values()) / need.level.capacity
    if not (need.carried.steady and 1 / NEAR < filled < NEAR) or region is None:
        return None
    # Lines that crowd into a few sets are lost at any size.
    looks = survey.model.analyses[need.level.line].loops[loop]
    if any(load_of(path.piece, need.level).lumps for path in looks[0][0].paths):
        return None
    table, is_over = survey.of_region(region)[:, at], need.lost >= 0.5
    stake = sum(need.carried.reused.values()) * survey.model.runs[loop]
    lost = min(stake * need.lost, table[CAPACITY:].sum())
    change = -lost if is_over else stake - lost
    if (is_over and filled < 1) or abs(change) < max(FEW, STEEP * survey.misses[at]):
        return None
    message = f"to reuse {listed(reuse.arrays)}, this loop needs {filled:.0%} of {name}"
    if name in reuse.limits:
        sizes = ", ".join(f"{size} = {value}" for size, value in formula.sizes.items())
        message += f", which holds that while {reuse.limits[name]} (here {sizes})"
    message += "; so near the limit, its misses are uncertain"
    factors = np.ones(len(survey.levels))
    factors[at] = 1 + change / max(table.sum(), 1.0)
    side = "clearly fits" if is_over else "clearly does not fit"
    return Finding(
        "cache-cliff", region, message, f"for the same work at a size that {side}", factors
    )
