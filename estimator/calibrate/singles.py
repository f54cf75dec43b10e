"""Figures that one kernel each gives: the clock, latencies, calls, and what is vectorised."""

from collections.abc import Iterator
from math import log2
from typing import get_args

from estimator.calibrate.results import Measured, Results
from estimator.machine.processor import Function, SetAccess, Vectorises

IN_VECTORS = 0.55  # of a scalar twin's time; four floats would take 0.25
_PLAIN_FUNCTIONS = ("exp", "log", "sin", "atan")


class Clock:
    """Turns a kernel's samples into cycles of one iteration."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.hertz = 8 / results.best(self.series("single.clock_chain"))

    def series(self, kernel: str) -> str:
        """The samples of a kernel that is timed at one length."""
        return f"{kernel}.{self._results.numbered(kernel)[0]}"

    def cycles(self, kernel: str) -> float:
        return self._results.best(self.series(kernel)) * self.hertz


def cycles_text(cycles: float) -> str:
    return f"{max(cycles, 0):.2f} cycles"


def figures(results: Results) -> Iterator[Measured]:
    clock = Clock(results)
    basis = (clock.series("single.clock_chain"),)
    method = "a chain of integer operations"
    yield Measured("core.frequency", f"{clock.hertz / 1e9:.3f} GHz", method, basis)
    yield from _operations(clock)
    yield from _optimiser(clock)
    yield Measured("optimiser.unrolls", str(int(results.facts["unrolls"])), "asked of the compiler")
    fuses = str(bool(int(results.facts["fuses"]))).lower()
    yield Measured("optimiser.fuses", fuses, "seen in how a product and a sum are rounded")
    for kind in get_args(SetAccess):
        text, basis = cycles_text(clock.cycles(f"same_set.{kind}")), (f"same_set.{kind}.0",)
        yield Measured(f"core.same_set.{kind}", text, "columns that fall on one set", basis)


def _operations(clock: Clock) -> Iterator[Measured]:
    def each(key: str, kernel: str, count: int, method: str, less: float = 0) -> Measured:
        cycles = clock.cycles(f"single.{kernel}") / count - less
        return Measured(
            f"core.{key}", cycles_text(cycles), method, (clock.series(f"single.{kernel}"),)
        )

    add, chain = clock.cycles("single.add_chain") / 4, "a chain of them"
    yield each("add_latency", "add_chain", 4, chain)
    yield each("multiply_latency", "multiply_chain", 4, chain)
    yield each("fma_latency", "fused_chain", 4, chain)
    yield each("divide_latency", "divide_chain", 4, chain)
    yield each("sqrt_latency", "root_chain", 4, chain, add)
    yield each("forward_latency", "forward_chain", 4, "a sum in memory, less its additions", add)
    yield each("integer_forward_latency", "integer_forward_chain", 4, "a count in memory", 1)
    for key in ("divide", "single_divide", "integer_divide"):
        yield each(key, f"{key}s", 2, "independent ones")
    yield each("sqrt", "roots", 2, "independent ones")

    # The model adds the loop around a call by itself.
    around = clock.cycles("mix0.scale")
    yield each("call", "call", 1, "a loop of calls, less one without", around)
    for name in get_args(Function):
        yield each(f"functions.{name}", f"call_{name}", 1, "a loop of calls", around)
    usual = sum(clock.cycles(f"single.call_{name}") for name in _PLAIN_FUNCTIONS)
    method = f"the mean of {', '.join(_PLAIN_FUNCTIONS)}"
    yield Measured("core.maths", cycles_text(usual / len(_PLAIN_FUNCTIONS) - around), method)

    basis = clock.series("single.uneven_runs"), clock.series("single.even_runs")
    extra = clock.cycles("single.uneven_runs") - clock.cycles("single.even_runs")
    length = int(basis[0].rpartition(".")[2])
    method = "loops of random lengths, less those of one length"
    yield Measured("core.branch_miss", cycles_text(extra * length), method, basis)


def _optimiser(clock: Clock) -> Iterator[Measured]:
    def ratio(first: str, second: str) -> tuple[float, tuple[str, ...]]:
        return clock.cycles(first) / clock.cycles(second), tuple(map(clock.series, (first, second)))

    def switch(key: str, is_on: bool, method: str, basis: tuple[str, ...]) -> Measured:
        return Measured(f"optimiser.{key}", str(is_on).lower(), method, basis)

    twin = "a loop against its scalar twin"
    for form in Vectorises.model_fields:
        share, basis = ratio(f"form.{form}", f"form.{form}_scalar")
        yield switch(f"vectorises.{form}", share < IN_VECTORS, twin, basis)
    share, basis = ratio("form.width", "form.width_scalar")
    floats = 2 ** min(max(round(-log2(share)), 2), 5) if share < IN_VECTORS else 2
    yield Measured("core.vector_width", f"{4 * floats} B", twin, basis)
    share, basis = ratio("form.divides", "form.divides_scalar")
    yield Measured(
        "core.divide_lanes", str(min(max(round(1 / share), 1), floats // 2)), twin, basis
    )

    share, basis = ratio("single.fixed_divides", "single.divides")
    yield switch("reciprocals", share < 0.6, "a fixed divisor against changing ones", basis)
