"""The pipes, window and loop costs at which the model gives the times of kit/node_mixes.c."""

from collections.abc import Iterator
from importlib.resources import files
from math import log
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

from estimator.calibrate.least_squares import Range, fit
from estimator.calibrate.results import Measured, Results
from estimator.calibrate.singles import cycles_text
from estimator.cost.core import pipeline
from estimator.cost.core.pipeline import Work
from estimator.machine.processor import Core
from estimator.machine.schema import Machine
from estimator.machine.units import Duration

PLACES = ("mix0", "mix1", "mix2", "mix3")

_RANGES = {
    "issue_width": Range(5, 0.5, 16),
    "float_pipes": Range(3, 0.1, 8),
    "add_pipes": Range(2, 0.1, 8),
    "multiply_pipes": Range(2, 0.1, 8),
    "integer_pipes": Range(4, 0.5, 12),
    "load_pipes": Range(2, 0.1, 8),
    "store_pipes": Range(1, 0.1, 8),
    "window": Range(100, 1, 2000),
    "overlap": Range(0.9, 0.01, 0.998),
    "loop_turn": Range(1, 0.01, 20),
    "loop_start": Range(1, 0.01, 50),
}
_TIMES = ("loop_turn", "loop_start")


class Mix(NamedTuple):
    name: str
    work: Work
    trips: int
    cycles: float  # of an iteration, as measured


def works(machine: Machine) -> dict[str, Work]:
    """What the model takes an iteration of each mix to be."""
    from estimator.cost.core.bodies import parts_of
    from estimator.cost.core.loops import Compiler
    from estimator.cost.steps import lower
    from estimator.evaluate.options import Options
    from estimator.evaluate.program import evaluate
    from estimator.frontends.c.reader import read
    from estimator.frontends.source import Source
    from estimator.skeleton.nodes import Loop

    source = Source(Path(str(files(__package__) / "kit" / "node_mixes.c")), (("P3T_MODEL", "1"),))
    steps = lower(evaluate(read([source], lambda _: None), Options(), lambda _: None))
    compiler, found = Compiler(steps, machine), {}
    for step in steps:
        if type(step.node) is Loop and not any(child.loops for child in step.children):
            region, parts = step.place.region, parts_of(step)
            if region and parts and (loop := compiler.compile(step, parts)):
                found[region.routine] = loop.scalar
    return found


def mixes(results: Results, machine: Machine) -> Iterator[Mix]:
    for name, work in works(machine).items():
        for trips in results.numbered(f"{PLACES[0]}.{name}"):
            seconds = geometric_mean(results.best(f"{place}.{name}.{trips}") for place in PLACES)
            yield Mix(name, work, trips, seconds * machine.core.frequency)


def adjusted(core: Core, values: dict[str, float]) -> Core:
    times = {key: Duration(values[key], in_cycles=True) for key in _TIMES}
    return core.model_copy(update=values | times)


def figures(results: Results, machine: Machine) -> Iterator[Measured]:
    known = list(mixes(results, machine))

    def errors(values: dict[str, float]) -> list[float]:
        core = adjusted(machine.core, values)
        return [log(pipeline.cycles(mix.work, core, mix.trips)[0] / mix.cycles) for mix in known]

    values = fit(errors, _RANGES)
    method = f"fitted to {len(known)} loops, to within {fmean(map(abs, errors(values))):.0%}"
    basis = tuple(f"{PLACES[0]}.{mix.name}.{mix.trips}" for mix in known)
    typical = (sorted(basis, key=results.spread)[len(basis) // 2],)
    for key, value in values.items():
        text = cycles_text(value) if key in _TIMES else f"{value:.3f}"
        yield Measured(f"core.{key}", text, method, typical)
    rate = values["load_pipes"] * machine.core.vector_width
    yield Measured("caches.L1.bandwidth", f"{rate:.1f} B/cycle", "a vector for each load pipe")
