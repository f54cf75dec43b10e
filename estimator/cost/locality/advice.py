"""The padding, loop order or tiles that would most lower the misses of the worst nests."""

from collections.abc import Iterator
from contextlib import suppress

from estimator.cost.cache.tables import CAPACITY, CONFLICT
from estimator.cost.locality.findings import Finding, listed
from estimator.cost.locality.gains import OF_COST, Gain, Nest
from estimator.cost.locality.orders import Movable
from estimator.cost.locality.padding import paddings
from estimator.cost.locality.survey import Survey
from estimator.cost.locality.trials import OutOfBudget, Trials
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Region

MAX_NESTS = 4
MAX_SIZE = 300  # steps and accesses in a nest
MAX_DEPTH = 3  # of its loops, and one more if one is short
SHORT = 8  # iterations


def advise(survey: Survey) -> list[Finding]:
    """For the worst nest first."""
    trials = Trials(survey.model.share)
    found: dict[object, Finding] = {}
    padded: dict[Step, Gain | None] = {}
    with suppress(OutOfBudget):
        for loops in _worst(survey):
            if loops[0] not in padded:
                nest = Nest(survey, trials, loops[0])
                padded[loops[0]] = gain = _padding(survey, nest)
                if gain:
                    names, level = nest.culprits(CONFLICT)
                    message = f"lines of {listed(names)} fall on the same sets of {level}"
                    finding = nest.finding(
                        "cache-padding", f"{message}, and evict each other", gain
                    )
                    found.setdefault((finding.region.span.line, finding.change), finding)
            for finding in _reorderings(survey, trials, loops):
                found.setdefault(finding[:2], finding)
    return list(found.values())


def _worst(survey: Survey) -> Iterator[list[Step]]:
    """The loops around the blocks that fetch most lines again, outermost first."""
    costs: dict[Region | None, dict[Step, float]] = {}
    for block, table in survey.blocks.items():
        if (loop := survey.loop_around(block)) is not None:
            alike = costs.setdefault(loop.place.region, {})
            alike[loop] = alike.get(loop, 0.0) + survey.cost(table[CAPACITY] + table[CONFLICT])
    for alike in sorted(costs.values(), key=lambda one: -sum(one.values()))[:MAX_NESTS]:
        matters = sum(alike.values()) > OF_COST * survey.cost(survey.misses)
        if matters and (loops := _around(survey, max(alike, key=alike.__getitem__))):
            yield loops


def _around(survey: Survey, innermost: Step) -> list[Step]:
    loops: list[Step] = []
    loop: Step | None = innermost
    while loop is not None and loop.size <= MAX_SIZE and not loop.communicates:
        loops.insert(0, loop)
        if len(loops) >= MAX_DEPTH + any(one.weight_on(survey.rank) <= SHORT for one in loops):
            break
        loop = survey.loop_around(loop)
    return loops


def _padding(survey: Survey, nest: Nest) -> Gain | None:
    if not nest.is_worthwhile(nest.table[CONFLICT] * 2):
        return None
    line = survey.model.share.machine.caches["L1"].line
    return nest.best(paddings(nest.block, nest.loop, survey.rank, nest.culprits(CONFLICT)[0], line))


def _reorderings(survey: Survey, trials: Trials, loops: list[Step]) -> Iterator[Finding]:
    """An interchange, of as many loops as may move; then tiles, if they save clearly more."""
    depth = len(loops)
    spans = [(first, end) for end in range(depth, 1, -1) for first in range(end - 1)]
    nests = [Nest(survey, trials, loop) for loop in loops[:-1]]
    bands = [
        (nests[first], movable)
        for first, end in spans
        if nests[first].has_room()
        if (movable := Movable.of(loops[first:end], survey.alike(loops[first:end]), survey.rank))
    ]
    rival, orders = None, {}
    for nest, movable in bands:
        candidates = dict(movable.interchanges())
        if rival := nest.best(candidates.values()):
            orders[movable] = next(key for key, one in candidates.items() if one is rival.candidate)
            yield _finding("cache-interchange", nest, rival)
            break
    tried = set()
    for nest, movable in bands:
        if nest.loop not in tried and (tilings := list(movable.tilings(orders.get(movable)))):
            tried.add(nest.loop)
            if gain := nest.best(tilings, rival):
                yield _finding("cache-tiling", nest, gain)
                return


def _finding(code: str, nest: Nest, gain: Gain) -> Finding:
    names, level = nest.culprits(CAPACITY, CONFLICT)
    message = f"lines of {listed(names)} leave {level} before this nest uses them again"
    return nest.finding(code, message, gain)
