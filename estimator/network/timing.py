"""Predicts the time of a program, and of each routine and loop: computation, transfers, waiting."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from estimator.cost.computation import Computation, Placement
from estimator.cost.steps import Step, lower
from estimator.diagnostics import Diagnostic
from estimator.machine.schema import Machine
from estimator.network.clocks import BANDWIDTH, LATENCY, WAITING, Clocks
from estimator.network.links import Links
from estimator.network.walk import INCLUSIVE, OWN, Bookings, Walk
from estimator.skeleton.nodes import Compute, Region, Scope, Skeleton
from estimator.symbolic.values import Array


@dataclass(frozen=True, slots=True)
class Cost:
    """Seconds on the rank that is slowest here, with all that is inside; misses of all ranks.

    `own` is the part of `total` in no inner loop and, for a routine, in no callee. `bound` names
    what takes most of the time.
    """

    total: float
    compute: float
    transfer: float
    wait: float
    own: float
    cache_misses: dict[str, int]
    bound: str


@dataclass(frozen=True, slots=True)
class Timing:
    program: Cost
    regions: dict[Region, Cost]
    compute_by_rank: Array
    transfer_by_rank: Array
    wait_by_rank: Array
    assumptions: tuple[Diagnostic, ...]


def predict(
    skeleton: Skeleton,
    machine: Machine,
    threads: int,
    ranks_per_node: int,
    progress: Callable[[str], None],
) -> Timing:
    placement = Placement(machine, min(ranks_per_node, skeleton.ranks), threads)
    steps = lower(skeleton)
    computation = Computation(steps, placement, progress)
    progress("timing the communication")
    links = Links(machine, skeleton.ranks, placement.ranks_per_node)
    clocks = Clocks(links, None)
    bookings = Walk(clocks, computation).run(steps[-1])
    if clocks.needs_sizes:
        clocks = Clocks(links, clocks.typical)
        bookings = Walk(clocks, computation).run(steps[-1])
    ran = [step.node.region for step in steps if type(step.node) is Scope]
    regions = dict.fromkeys((*skeleton.regions, *ran))
    return Timing(
        _cost(None, computation, bookings),
        {region: _cost(region, computation, bookings) for region in regions},
        computation.work(None).seconds[computation.labels],
        clocks.spent[LATENCY] + clocks.spent[BANDWIDTH],
        clocks.spent[WAITING],
        tuple(_assumptions(steps, placement)),
    )


def _cost(region: Region | None, computation: Computation, bookings: Bookings) -> Cost:
    work, labels = computation.work(region), computation.labels
    if region in bookings:
        spent = bookings[region][INCLUSIVE]
        # Of the ranks that end together, the slowest is the one that the others waited for.
        rank = (work.seconds[labels] + spent.sum(axis=0) - 1e-9 * spent[WAITING]).argmax()
        column, own = labels[rank], max(0.0, bookings[region][OWN, :, rank].sum())
        latency, bandwidth, wait = np.maximum(spent[:, rank], 0).tolist()
    else:
        column, own = work.seconds.argmax(), 0.0
        latency = bandwidth = wait = 0.0
    compute, transfer = float(work.seconds[column]), latency + bandwidth
    total = compute + transfer + wait
    shares = {name: float(seconds[column]) for name, seconds in work.bounds.items()}
    shares.update(latency=latency, bandwidth=bandwidth, waiting=wait)
    bound = max(shares, key=shares.__getitem__) if total else ""
    own = min(float(own + work.own[column]), total)
    return Cost(total, compute, transfer, wait, own, work.misses, bound)


def _assumptions(steps: Sequence[Step], placement: Placement) -> Iterator[Diagnostic]:
    """One for a node that is overfull, and one for all the arrays that data index."""
    machine = placement.machine
    busy = placement.ranks_per_node * placement.threads
    if busy > machine.node.cores:
        yield Diagnostic(
            "shared-cores",
            f"{busy} threads share the {machine.node.cores} cores of a node of {machine.name};"
            " assumed no faster than one thread on each core",
            help="use fewer ranks on a node, or fewer threads",
        )
    indirect: dict[str, Region | None] = {}
    for step in steps:
        if type(step.node) is Compute and step.context.indices:
            for access in step.node.accesses:
                if access.indirect:
                    indirect.setdefault(access.name, step.place.region)
    if indirect:
        names = [f"`{name}`" for name in indirect]
        listed = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
        region = next(iter(indirect.values()))
        yield Diagnostic(
            "indirect-access",
            f"subscripts of {listed} depend on data; assumed to fall anywhere in the array",
            region.span if region else None,
            "only cache misses and times rest on this; ordered subscripts miss less",
        )
