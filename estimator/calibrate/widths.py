"""The pipes, window and loop costs at which the model gives the times of kit/node_mixes.c."""

from collections.abc import Iterator
from importlib.resources import files
from math import log
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

from estimator.calibrate.least_squares import EXPOSED, Range, fit, tempered
from estimator.calibrate.results import Measured, Results
from estimator.calibrate.singles import cycles_text
from estimator.cost.core import pipeline
from estimator.cost.core.pipeline import Work
from estimator.machine.processor import Core
from estimator.machine.schema import Machine
from estimator.machine.units import Duration

PLACES = ("mix0", "mix1", "mix2", "mix3")
RUNS = 64  # as in kit/node.h

_RANGES = {
    "issue_width": Range(5, 0.5, 16),
    "float_pipes": Range(3, 0.1, 8),
    "add_pipes": Range(2, 0.1, 8),
    "multiply_pipes": Range(2, 0.1, 8),
    "integer_pipes": Range(4, 0.5, 12),
    "load_pipes": Range(2, 0.1, 8),
    "store_pipes": Range(1, 0.1, 8),
    "window": Range(100, 1, 2000),
    "exposed": EXPOSED,
    "loop_turn": Range(1, 0.01, 20),
    "loop_start": Range(1, 0.01, 50),
}
_TIMES = ("loop_turn", "loop_start")


class Mix(NamedTuple):
    name: str
    inner: Work
    outer: Work
    trips: int
    cycles: float  # of an iteration, as measured

    def modelled(self, core: Core) -> float:
        between, _ = pipeline.cycles(self.outer, core, RUNS)
        return pipeline.cycles(self.inner, core, self.trips)[0] + between / self.trips


def works(machine: Machine) -> dict[str, list[Work]]:
    """What the model takes each mix to be: an iteration of its inner loop, and of its outer."""
    from estimator.cost.core.loops import Compiler
    from estimator.cost.steps import lower
    from estimator.evaluate.options import Options
    from estimator.evaluate.program import evaluate
    from estimator.frontends.c.reader import read
    from estimator.frontends.source import Source
    from estimator.skeleton.nodes import Loop

    source = Source(Path(str(files(__package__) / "kit" / "node_mixes.c")), (("P3T_MODEL", "1"),))
    steps = lower(evaluate(read([source], lambda _: None), Options(), lambda _: None))
    compiler = Compiler(steps, machine)
    found: dict[str, list[Work]] = {}
    for step in steps:
        region = step.place.region
        if type(step.node) is Loop and region and (loop := compiler.compile(step)):
            found.setdefault(region.routine, []).append(loop.scalar)
    del found["main"]
    return found


def mixes(results: Results, machine: Machine) -> Iterator[Mix]:
    for name, loops in works(machine).items():
        for trips in results.numbered(f"{PLACES[0]}.{name}"):
            seconds = geometric_mean(results.best(f"{place}.{name}.{trips}") for place in PLACES)
            yield Mix(name, loops[0], loops[1], trips, seconds * machine.core.frequency)


def _keyed(values: dict[str, float]) -> dict[str, float]:
    keyed = dict(values)
    keyed["overlap"] = 1 - keyed.pop("exposed")
    return keyed


def adjusted(core: Core, values: dict[str, float]) -> Core:
    times = {key: Duration(values[key], in_cycles=True) for key in _TIMES}
    return core.model_copy(update=_keyed(values) | times)


def figures(results: Results, machine: Machine) -> Iterator[Measured]:
    known = list(mixes(results, machine))

    def errors(values: dict[str, float]) -> list[float]:
        core = adjusted(machine.core, values)
        return [log(mix.modelled(core) / mix.cycles) for mix in known]

    values = fit(lambda trial: tempered(errors(trial)), _RANGES)
    method = f"fitted to {len(known)} loops, to within {fmean(map(abs, errors(values))):.0%}"
    basis = tuple(f"{PLACES[0]}.{mix.name}.{mix.trips}" for mix in known)
    typical = (sorted(basis, key=results.spread)[len(basis) // 2],)
    for key, value in _keyed(values).items():
        text = cycles_text(value) if key in _TIMES else f"{value:.3f}"
        yield Measured(f"core.{key}", text, method, typical)
    rate = values["load_pipes"] * machine.core.vector_width
    yield Measured("caches.L1.bandwidth", f"{rate:.1f} B/cycle", "a vector for each load pipe")
