"""Predicts the time of a program, and of each routine and loop."""

from dataclasses import dataclass

from estimator.diagnostics import Diagnostic
from estimator.skeleton.nodes import Region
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
