"""Reads measured runs from a CSV file, as people and spreadsheets save it."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from math import isfinite
from statistics import median
from typing import NamedTuple, NoReturn

from estimator.diagnostics import Diagnostic, InputError, Span

MAX_BYTES = 2**22
MAX_SETTINGS = 1000

COLUMNS = ("ranks", "threads", "frequency", "memory_mode", "seconds", "joules")
_HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_UNITS = {
    "frequency": _HERTZ,
    "memory_mode": {**_HERTZ, "%": 0.01},
    "seconds": {"s": 1.0, "ms": 1e-3},
    "joules": {"j": 1.0, "kj": 1e3},
}
_EXAMPLES = dict(zip(COLUMNS, ("4", "8", "2.4GHz", "50%", "12.7", "1830"), strict=True))
_QUANTITY = re.compile(r"([0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?|[0-9]+\.) *([a-z%]*)")


class Setting(NamedTuple):
    """Only the ratios of clocks, and of the memory's speeds, matter."""

    ranks: float = 1
    threads: float = 1
    frequency: float = 1
    memory_mode: float = 1


class Run(NamedTuple):
    """The medians of a setting's rows. `written` has its cells as they are in the first."""

    setting: Setting
    line: int
    written: dict[str, str]
    seconds: float | None
    joules: float | None


def refuse(message: str, span: Span, advice: str = "") -> NoReturn:
    raise InputError(Diagnostic("bad-runs", message, span, advice))


def read(file: str) -> tuple[list[Run], list[Diagnostic]]:
    """With a warning if there are columns that mean nothing here."""
    rows = _rows(_text(file), file)
    line, headings = next(rows, (1, []))
    names = [re.sub(r"[\s-]+", "_", heading.lower()) for heading in headings]
    advice = f"name the columns in the first row, from: {', '.join(COLUMNS)}"
    if "seconds" not in names:
        refuse("there is no column `seconds`", Span(file, line), advice)
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        refuse(f"there are two columns `{twice[0]}`", Span(file, line))
    warnings = [
        Diagnostic(
            "unknown-column", f"the column `{name}` is passed over", Span(file, line), advice
        )
        for name in names
        if name and name not in COLUMNS
    ]
    groups: dict[Setting, list[Run]] = {}
    kinds: dict[str, str] = {}
    for line, cells in rows:
        if any(cells[len(names) :]):
            refuse("this row has more cells than there are columns", Span(file, line))
        run = _run(
            dict(zip(names, cells + [""] * len(names), strict=False)), Span(file, line), kinds
        )
        groups.setdefault(run.setting, []).append(run)
        if len(groups) > MAX_SETTINGS:
            refuse(f"there are more than {MAX_SETTINGS} different settings", Span(file, line))
    return [_typical(group) for group in groups.values()], warnings


def _typical(group: list[Run]) -> Run:
    seconds = [run.seconds for run in group if run.seconds]
    joules = [run.joules for run in group if run.joules]
    return group[0]._replace(
        seconds=median(seconds) if seconds else None, joules=median(joules) if joules else None
    )


def _text(file: str) -> str:
    try:
        with open(file, "rb") as source:
            data = source.read(MAX_BYTES + 1)
    except OSError as error:
        refuse(f"cannot be read: {error.strerror}", Span(file))
    if len(data) > MAX_BYTES:
        refuse(f"a table of runs may have at most {MAX_BYTES} bytes", Span(file))
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _rows(text: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """Less blank rows and comments. Where commas do not part cells, they are decimal points."""
    lines = list(io.StringIO(text, newline=None))
    kept = ["\n" if line.lstrip().startswith(("#", "sep=")) else line for line in lines]
    first = next((line for line in kept if line.strip()), "")
    delimiter = max(",;\t", key=first.count)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            if any(cells):
                yield (
                    reader.line_num,
                    [c if delimiter == "," else c.replace(",", ".") for c in cells],
                )
    except csv.Error as error:
        refuse(f"this is not CSV: {error}", Span(file, reader.line_num))


def _run(cells: dict[str, str], span: Span, kinds: dict[str, str]) -> Run:
    """`kinds` remembers each setting's kind of unit, which must not change."""
    numbers: dict[str, float] = {}
    for name in COLUMNS:
        if name not in cells or (name not in Setting._fields and not cells[name]):
            continue
        found, units = _QUANTITY.fullmatch(cells[name].lower()), {"": 1.0, **_UNITS.get(name, {})}
        number = float(found[1]) * units.get(found[2], 0) if found else 0.0
        is_count = name in ("ranks", "threads")
        if not (found and isfinite(number) and 1e-12 <= number <= 1e15) or (
            is_count and number % 1
        ):
            message = f"`{name}` cannot be `{cells[name][:40]}`"
            refuse(message, span, f"write a positive figure, such as {_EXAMPLES[name]}")
        kind = "Hz" if found[2] in _HERTZ else found[2]
        if name in Setting._fields and kinds.setdefault(name, kind) != kind:
            refuse(f"`{name}` has another kind of unit than in the rows above", span)
        numbers[name] = float(f"{number:.12g}")  # 2400 MHz is 2.4 GHz
    seconds, joules = numbers.pop("seconds", None), numbers.pop("joules", None)
    if joules and not seconds:
        refuse("a run with `joules` needs its `seconds`", span)
    return Run(Setting(**numbers), span.line, {n: cells[n] for n in numbers}, seconds, joules)
