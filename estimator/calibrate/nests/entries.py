"""Puts the times of a program's kernels into the text of a machine file, beside what it holds."""

import io
from collections.abc import Callable, Sequence
from statistics import median, median_low
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from estimator.calibrate.nests import alone
from estimator.calibrate.nests.files import sample_name
from estimator.calibrate.nests.kernels import Kernel
from estimator.calibrate.results import Results
from estimator.diagnostics import Span
from estimator.machine.schema import Machine


class Entry(NamedTuple):
    """Seconds of one run: as timed, and as the model alone has it."""

    key: str
    span: Span
    time: float
    modelled: float
    spread: float
    by_place: float  # how much longer it takes where its code lies worst than where it lies best


def entries(
    kernels: Sequence[Kernel], results: Results, machine: Machine, progress: Callable[[str], None]
) -> list[Entry]:
    found = []
    for kernel in kernels:
        name = sample_name(kernel.key)
        names = [f"{name}.{place}" for place in results.numbered(name)]
        times = [results.best(one) for one in names]
        if times and all(times):
            progress(f"modelling the kernel of {kernel.region.span}")
            seconds = median_low(times), alone.modelled(kernel.steps, kernel.region, machine)
            doubts = median(map(results.spread, names)), max(times) / min(times) - 1
            found.append(Entry(kernel.key, kernel.region.span, *seconds, *doubts))
    return found


def with_entries(text: str, found: Sequence[Entry], results: Results) -> str:
    """Comments and other entries stay."""
    editor, edited = YAML(), io.StringIO()
    editor.width, editor.preserve_quotes = 1000, True
    document: dict[str, Any] = editor.load(text)
    for section in ("nests", "sources") if found else ():
        document[section] = document.get(section) or {}
    flags, date = (results.facts.get(name, "") for name in ("compiler.flags", "date"))
    for one in found:
        document["nests"][one.key] = {"time": _time(one.time), "modelled": _time(one.modelled)}
        document["sources"][f"nests.{one.key}"] = (
            f"measured: a kernel for {one.span} at `{flags}`, on {date}; spread {one.spread:.1%};"
            f" the place of its code matters by {one.by_place:.0%}"
        )
    editor.dump(document, edited)
    return edited.getvalue()


def _time(seconds: float) -> str:
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "us"))
    factor, unit = next((one for one in units if seconds >= one[0]), (1e-9, "ns"))
    return f"{seconds / factor:.5g} {unit}"
