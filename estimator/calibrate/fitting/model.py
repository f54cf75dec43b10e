"""The COS model of a whole program, as a few figures that its runs can settle.

It is the law of `cost/cos.py` for one block, with a serial part. A program mixes many blocks, so
the overlap has two limits of its own: a share of the work, and a share of the wait.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from estimator.calibrate import least_squares
from estimator.calibrate.least_squares import Range
from estimator.symbolic.values import Array

PULL = 1e-3  # of a figure to its start, which decides only what the runs leave open
SLIGHT, NOTHING = 0.003, 1e-7


class Conditions(NamedTuple):
    """By run: its threads in all, and its clock and memory speed over the highest."""

    threads: Array
    clock: Array
    memory: Array
    cores: float

    def of(self, chosen: Array) -> "Conditions":
        return Conditions(self.threads[chosen], self.clock[chosen], self.memory[chosen], self.cores)


Figures = Mapping[str, float]

# For each figure, its upper bound. Times are in units of a typical run's work on one thread.
TIME = {
    "work": 1e3,
    "wait": 1e3,
    "work_hides": 1.0,
    "wait_hides": 1.0,
    "serial": 1.0,
    "saturation": 1.0,  # the share of the memory's bandwidth that one thread draws
    "contention": 1.0,
    "overhead": 1e3,  # for each doubling of the threads
    "smt": 1.0,  # what a core's further thread adds to its speed
}
POWER = {"idle": 1e3, "computing": 1e3, "stalled": 1e3, "exponent": 4.0}


def parts(figures: Figures, at: Conditions) -> Array:
    """C, O and S: three rows."""
    cores = np.minimum(at.threads, at.cores)
    workers = cores + figures["smt"] * cores * np.log2(at.threads / cores)
    load = np.minimum(1, (workers - 1) * figures["saturation"])
    share = (1 + figures["contention"] * load) / workers
    serial, parallel = figures["serial"], 1 - figures["serial"]
    work, wait = figures["work"] / at.clock, figures["wait"] / at.memory
    works = work * serial, work * parallel / workers
    waits = wait * serial, wait * parallel * np.maximum(share, figures["saturation"])
    overlap = sum(
        np.minimum(figures["work_hides"] * one, figures["wait_hides"] * other)
        for one, other in zip(works, waits, strict=True)
    )
    overhead = figures["overhead"] * np.log2(at.threads) / at.clock
    return np.array([sum(works) - overlap + overhead, overlap, sum(waits) - overlap])


def seconds(figures: Figures, at: Conditions) -> Array:
    return np.asarray(parts(figures, at).sum(axis=0))


def joules(figures: Figures, at: Conditions) -> Array:
    computing, overlap, stall = parts(figures, at)
    cores = np.minimum(at.threads, at.cores) * at.clock ** figures["exponent"]
    busy = figures["computing"] * (computing + overlap) + figures["stalled"] * stall
    return np.asarray(figures["idle"] * (computing + overlap + stall) + cores * busy)


def fitted(
    law: Callable[[Figures, Conditions], Array],
    start: Mapping[str, float],
    free: Mapping[str, float],
    at: Conditions,
    measured: Array,
) -> tuple[dict[str, float], float]:
    """The figures with the least relative error, and its root mean square."""

    def errors(figures: Figures) -> list[float]:
        found: list[float] = np.log(law({**start, **figures}, at) / measured).tolist()
        return found

    ranges = {name: Range(max(start[name], SLIGHT), NOTHING, most) for name, most in free.items()}
    best = least_squares.fit(errors, ranges, PULL)
    return {**start, **best}, float(np.mean(np.square(errors(best))) ** 0.5)
