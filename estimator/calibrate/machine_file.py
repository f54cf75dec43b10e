"""Turns a kit's results into the text of a machine file, and judges how noisy they are.

The file is complete. A figure that nothing measured is that of `generic`, and its source says so.
"""

import io
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from estimator.calibrate.host import layout
from estimator.calibrate.programs import Program
from estimator.calibrate.results import Measured, Results, refusal
from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.machine import loading, schema, units

NOISY = 0.15  # a spread that is worth a warning
UNUSABLE = 0.35  # if half the figures have it, an existing file is not replaced
CROWDED = 0.6  # nor if a program had less than this share of its core

NOT_MEASURED = "not measured"
_COPIED = f"{NOT_MEASURED}: the estimate of `generic`"
_BY_CORE = ("power.idle_node",)


class Calibration(NamedTuple):
    text: str
    measured: tuple[str, ...]
    unmeasured: tuple[str, ...]
    spread: float  # the median
    warnings: tuple[Diagnostic, ...]
    too_noisy: bool
    nests: Sequence[tuple[Span, float, float]] | None = None  # seconds, timed and modelled


def compose(results: Results, programs: Sequence[Program], file: str) -> Calibration:
    found = {one.key: one for one in _figures(results, programs, file)}
    spreads = {key: max(map(results.spread, one.basis)) for key, one in found.items() if one.basis}
    figures = _completed(found, layout(results).cores)
    document: dict[str, Any] = {
        "format_version": schema.FORMAT_VERSION,
        "description": f"Calibrated on {results.facts.get('date', 'an unknown date')}",
        **_nested(figures),
    }
    document["sources"] = {
        key: f"measured: {one.method}; spread {spreads[key]:.1%}" if key in spreads else one.method
        for key, one in figures.items()
    }
    text = _yaml(document)
    loaded(text, file)
    missing = [key for key, one in figures.items() if one.method.startswith(NOT_MEASURED)]
    measured = tuple(key for key in figures if key not in missing)
    typical = median(spreads.values()) if spreads else 0.0
    return Calibration(text, measured, tuple(missing), typical, *noise(results, programs, spreads))


def draft(figures: Sequence[Measured]) -> schema.Machine:
    """The machine as far as it is known, for fitting further figures."""
    completed = _completed({one.key: one for one in figures}, cores=1)
    return schema.Machine.model_validate({"name": "draft", **_nested(completed)})


def _nested(figures: dict[str, Measured]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, one in figures.items():
        *sections, last = key.split(".")
        inside = document
        for section in sections:
            inside = inside.setdefault(section, {})
        inside[last] = _scalar(one.text)
    return document


def _figures(results: Results, programs: Sequence[Program], file: str) -> Iterator[Measured]:
    for part in ("command", "version", "flags"):
        if (fact := results.facts.get(f"compiler.{part}")) is not None:
            yield Measured(f"compiler.{part}", fact, "used for the calibration")
    for program in programs:
        if program.name in results.ended:
            try:
                yield from program.figures(results)
            except (LookupError, ValueError, ArithmeticError) as error:
                message = f"the output of `{program.name}` is incomplete or damaged ({error!r})"
                raise refusal(message, Span(file)) from None
        elif not program.needs:
            raise refusal(f"the output of `{program.name}` is missing or cut short", Span(file))


def _completed(found: dict[str, Measured], cores: int) -> dict[str, Measured]:
    """In the order of `generic`. Caches are the host's own levels, where it gave them."""
    generic = loading.load("generic")
    levels = [
        key.split(".")[1] for key in found if key.startswith("caches.") and key.endswith(".size")
    ]
    figures: dict[str, Measured] = {}
    for key, text, _ in generic.figures:
        section, level, *_ = key.split(".")
        if key in _BY_CORE:
            text = f"{units.power(text) * cores / generic.node.cores:.3g} W"
        if section != "caches" or not levels:
            figures[key] = Measured(key, text, _COPIED)
        elif level in levels:
            deeper = levels[levels.index(level) + 1 :] if level == [*generic.caches][-1] else []
            for name in (level, *deeper):
                renamed = key.replace(level, name)
                figures[renamed] = Measured(renamed, text, _COPIED)
    return figures | found


def _scalar(text: str) -> str | int | float:
    """Numbers and switches go unquoted, as the JSON Schema has them."""
    if text in ("true", "false"):
        return text == "true"
    if text.isdecimal():
        return int(text)
    return float(text) if text.replace(".", "", 1).isdecimal() else text


def _yaml(document: dict[str, Any]) -> str:
    writer, text = YAML(), io.StringIO()
    writer.width = 1000
    writer.dump(document, text)
    return text.getvalue()


def loaded(text: str, file: str) -> schema.Machine:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "calibrated.yaml")
        path.write_text(text, encoding="utf-8")
        try:
            return loading.load(str(path))
        except InputError as error:
            faults = "; ".join(one.message for one in error.diagnostics)
            advice = "calibrate again on an idle node"
            raise refusal(
                f"the measurements give no machine: {faults}", Span(file), advice
            ) from None


def noise(
    results: Results, programs: Sequence[Program], spreads: dict[str, float]
) -> tuple[tuple[Diagnostic, ...], bool]:
    advice = "calibrate again when nothing else runs on the node, and without --quick"
    troubles = (text for name, text in results.facts.items() if name.startswith("trouble."))
    warnings = [Diagnostic("not-measured", text, help=advice) for text in troubles]
    # Threads and ranks may sleep of their own accord.
    serial = [results.ended[program.name] for program in programs if program.needs in ("", "nest")]
    seconds, busy = sum(one.seconds for one in serial), sum(one.busy for one in serial)
    crowded = seconds > 1 and busy < CROWDED * seconds
    if seconds > 1 and busy < (1 - NOISY) * seconds:
        message = f"other work had the core for {1 - busy / seconds:.0%} of the calibration"
        warnings.append(Diagnostic("noisy-measurement", message, help=advice))
    if noisy := sorted((key for key in spreads if spreads[key] > NOISY), key=spreads.__getitem__):
        worst = ", ".join(f"`{key}` ({spreads[key]:.0%})" for key in reversed(noisy[-3:]))
        message = (
            f"{len(noisy)} of {len(spreads)} figures vary by over {NOISY:.0%}, most of all {worst}"
        )
        warnings.append(Diagnostic("noisy-measurement", message, help=advice))
    scattered = 2 * sum(spread > UNUSABLE for spread in spreads.values()) > len(spreads)
    return tuple(warnings), crowded or scattered
