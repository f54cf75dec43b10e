"""What each level of the memory, the TLB and a page fault cost.

The library's kernels have traffic that is known in closed form. Level by level from L2 outwards,
the costs are fitted at which `rates.demand` gives their times, starting from their times in L1.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import log
from statistics import fmean
from typing import NamedTuple

from estimator.calibrate.least_squares import EXPOSED, Range, fit, tempered
from estimator.calibrate.results import Measured, Results
from estimator.calibrate.singles import Clock, cycles_text
from estimator.cost import rates
from estimator.cost.cache.traffic import Traffic
from estimator.cost.core.columns import Columns
from estimator.machine.processor import Tlb
from estimator.machine.schema import Machine
from estimator.machine.units import Bandwidth, Duration

REAL = 8  # bytes
MISSING = 0.4  # the share of a stream that misses a cache when that counts as full
CHASE = 2  # cycles of integer work between one load of the chase and the next

# Arrays that a kernel moves through, and how many of them it writes.
_BY_LINES = {"lines": (1, 0), "two_lines": (2, 0), "written_lines": (1, 1)}
_BY_ELEMENTS = {
    "total": (2, 0),
    "negate": (1, 1),
    "scale": (2, 1),
    "triad": (3, 1),
    "blend": (3, 1),
    "cubic": (2, 1),
}
_COLUMNS = {"column_load": 0, "column_sum": 0, "column_update": 1}
_TIMES = ("write_back", "strided", "scattered")


class Case(NamedTuple):
    """An iteration of a kernel: its samples, what it asks of the core, and its traffic."""

    series: str
    usage: rates.Usage
    traffic: Traffic


def figures(results: Results, machine: Machine) -> Iterator[Measured]:
    clock = Clock(results)
    page = int(results.facts["units"].split()[1])
    tlb, found = _tlb(results, clock, page)
    yield from found
    fault = f"{results.best('pages.fault.0') * 1e9:.0f} ns"
    yield Measured("memory.page_fault", fault, "first touches", ("pages.fault.0",))
    machine = machine.model_copy(update={"tlb": tlb})
    names = [*machine.caches, "memory"]
    for at, name in enumerate(names):
        if name not in results.facts:  # the system gave no geometry, so no data stood for it
            continue
        key = name if name == "memory" else f"caches.{name}"
        latency = clock.cycles(f"{name}.chase") - CHASE
        text = _time_text(name, latency, clock)
        yield Measured(f"{key}.latency", text, "a chain of loads at random", (f"{name}.chase.0",))
        if at:
            machine, values, error = _fitted(results, clock, machine, at)
            yield from _level(name, key, values, error, machine, clock)
    yield from _usable(results, machine)
    misses = clock.cycles("memory.chase") / clock.cycles("memory.gather")
    method = "loads at random, against a chain of them"
    yield Measured("core.outstanding_misses", f"{misses:.2f}", method, ("memory.gather.0",))


def _usable(results: Results, machine: Machine) -> Iterator[Measured]:
    """Other guests of a host, and the scatter of pages, leave a program less than a whole cache."""
    name, last = list(machine.caches.items())[-1]
    sizes = results.numbered("sizes.eighths")
    if len(machine.caches) < 3 or len(sizes) < 8 or name not in results.facts:
        return
    near, far = (results.best(f"{level}.lines.0") for level in (name, "memory"))
    times = {size: results.best(f"sizes.eighths.{size}") for size in sizes}
    inside = int(results.facts[name].split()[0]) * 8 / last.size
    points = {inside: near} | {size: time for size, time in times.items() if size > inside}
    eighths = _crossing(points, near + MISSING * (far - near)) if far > 1.2 * near else 8
    method = "the size at which a stream starts to come from memory"
    yield Measured(
        f"caches.{name}.usable",
        f"{max(round(2 * eighths), 1) / 16:g}",
        method,
        ("sizes.eighths.4",),
    )


def _crossing(points: Mapping[float, float], level: float) -> float:
    """Where a rising curve last comes up to a level; at its end if it stays below."""
    found = max(points)
    for (low, below), (high, above) in pairwise(points.items()):
        if below <= level < above:
            found = low + (high - low) * (level - below) / (above - below)
    return found


def _time_text(level: str, cycles: float, clock: Clock) -> str:
    """Caches follow the core's clock, and memory does not."""
    return f"{cycles / clock.hertz * 1e9:.3f} ns" if level == "memory" else cycles_text(cycles)


def _tlb(results: Results, clock: Clock, page: int) -> tuple[Tlb, list[Measured]]:
    """It ends where spreading the lines over pages costs half of what it does in the end."""
    sizes = results.numbered("pages.apart")
    extra = [
        (results.best(f"pages.apart.{size}") - results.best(f"pages.packed.{size}")) * clock.hertz
        for size in sizes
    ]
    miss = max(fmean(extra[-3:]), 0.0)
    entries = round(_crossing(dict(zip(sizes, extra, strict=True)), miss / 2))
    method, basis = "a line on each of many pages, against packed", (f"pages.apart.{sizes[-1]}",)
    found = [
        Measured("tlb.page", f"{page} B", "read from the operating system"),
        Measured("tlb.entries", str(entries), method, basis),
        Measured("tlb.miss", cycles_text(miss), method, basis),
    ]
    return Tlb.model_validate({one.key.removeprefix("tlb."): one.text for one in found}), found


def cases(results: Results, clock: Clock, machine: Machine, at: int) -> Iterator[Case]:
    """With data that only the level at this depth holds."""
    name, caches = [*machine.caches, "memory"][at], list(machine.caches.values())
    size, tlb = int(results.facts[name].split()[0]), machine.tlb
    line, nothing = caches[0].line, [0.0] * len(caches)
    unmapped = max(0.0, 1 - tlb.entries * tlb.page / size)

    def usage(kernel: str, columns: int = 0) -> rates.Usage:
        return rates.Usage(clock.cycles(kernel), "", Columns(columns))

    def passing(lines: float) -> list[float]:
        return [lines * line / cache.line * (depth < at) for depth, cache in enumerate(caches)]

    for kernel, (arrays, written) in (_BY_LINES | _BY_ELEMENTS).items():
        lines = 1 if kernel in _BY_LINES else REAL / line
        walks = unmapped * arrays * lines * line / tlb.page
        traffic = Traffic(
            passing(arrays * lines), nothing, nothing, passing(written * lines), walks
        )
        yield Case(f"{name}.{kernel}.0", usage(f"mix0.{kernel}"), traffic)
    for kernel, written in _COLUMNS.items():
        for overflows in (0, 1):
            misses = passing(REAL / line)
            misses[0] = 1 if overflows else misses[0]
            walks = unmapped * REAL / tlb.page
            traffic = Traffic(misses, misses, nothing, [written * one for one in misses], walks)
            yield Case(f"{name}.{kernel}.{overflows}", usage(f"mix0.{kernel}", 1), traffic)
    misses = [max(0.0, 1 - cache.size / size) for cache in caches]
    traffic = Traffic(misses, nothing, misses, nothing, unmapped)
    yield Case(f"{name}.gather.0", usage("L1.gather"), traffic)


def _fitted(
    results: Results, clock: Clock, machine: Machine, at: int
) -> tuple[Machine, dict[str, float], float]:
    """The machine with this level's costs; those, in cycles for a line; and their mean error."""
    name, line = [*machine.caches, "memory"][at], list(machine.caches.values())[at - 1].line
    found = cases(results, clock, machine, at)
    known = [(case, results.best(case.series)) for case in found]

    def adjusted(values: dict[str, float]) -> Machine:
        rate = Bandwidth(line / values["streamed"], True)
        times = {key: Duration(values[key], in_cycles=True) for key in _TIMES}
        update = {"overlap": 1 - values["exposed"], _rate_key(name): rate, **times}
        if name == "memory":
            return machine.model_copy(update={name: machine.memory.model_copy(update=update)})
        level = machine.caches[name].model_copy(update=update)
        return machine.model_copy(update={"caches": machine.caches | {name: level}})

    def errors(values: dict[str, float]) -> list[float]:
        trial = adjusted(values)
        return [
            log(rates.demand(case.usage, case.traffic, trial).seconds / seconds)
            for case, seconds in known
        ]

    streamed, scattered = clock.cycles(f"{name}.lines"), clock.cycles(f"{name}.gather")
    guesses = {"streamed": streamed, "write_back": streamed / 4, "strided": streamed}
    ranges = {key: Range(guess, 0.01, 1e5) for key, guess in guesses.items()}
    ranges |= {"scattered": Range(scattered, 0.01, 1e5), "exposed": EXPOSED}
    values = fit(lambda trial: tempered(errors(trial)), ranges)
    return adjusted(values), values, fmean(map(abs, errors(values)))


def _rate_key(level: str) -> str:
    return "core_bandwidth" if level == "memory" else "bandwidth"


def _level(
    name: str, key: str, values: dict[str, float], error: float, machine: Machine, clock: Clock
) -> Iterator[Measured]:
    source = machine.memory.core_bandwidth if name == "memory" else machine.caches[name].bandwidth
    rate = source.bytes_per_second(clock.hertz)
    text = f"{rate / 1e9:.3f} GB/s" if name == "memory" else f"{rate / clock.hertz:.2f} B/cycle"
    method = f"fitted to streams, columns and random loads, to within {error:.0%}"
    yield Measured(f"{key}.{_rate_key(name)}", text, method, (f"{name}.lines.0",))
    yield Measured(f"{key}.overlap", f"{1 - values['exposed']:.3f}", method, (f"{name}.triad.0",))
    for figure, kernel in zip(_TIMES, ("written_lines", "column_load", "gather"), strict=True):
        text = _time_text(name, values[figure], clock)
        yield Measured(f"{key}.{figure}", text, method, (f"{name}.{kernel}.0",))
