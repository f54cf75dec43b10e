"""What `p3t machines` prints."""

import json
from itertools import groupby

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from estimator.machine import loading
from estimator.machine.describe import describe
from estimator.machine.schema import json_schema
from estimator.reports.tables import labelled
from estimator.reports.terminal import Screen, literal, printable, unbroken


def listing(screen: Screen) -> str:
    rows = [(name, literal(loading.load(name).description)) for name in loading.bundled()]
    closing = Text("`p3t machines NAME` shows one in full. --machine also takes a file.", "dim")
    return screen.show([Text("Bundled machines", "bold"), labelled(rows), Text(), closing])


def details(name: str, screen: Screen) -> str:
    """Figures that follow one another from one source name it once."""
    machine = loading.load(name)
    figures = describe(machine)
    width = max(len(key) for key, _, _ in figures)
    parts: list[RenderableType] = [
        Text.assemble(literal(machine.name, "bold"), ": ", literal(machine.description)),
        Text(),
    ]
    for source, rows in groupby(figures, key=lambda figure: figure[2]):
        parts += (unbroken(printable(f"{key:{width}}  {value}")) for key, value, _ in rows)
        parts.append(Padding(literal(f"source: {source}", "dim"), (0, 0, 0, 4)))
    return screen.show(parts)


def schema() -> str:
    return json.dumps(json_schema(), indent=2) + "\n"
