"""The text report's tables for HPF: how data are dealt out, and what the compiler sends."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from rich.text import Text

from estimator.api import Distribution, Transfer
from estimator.reports.quantities import count, seconds, size
from estimator.reports.tables import Cell, columns, marked, place
from estimator.reports.terminal import literal, printable

_NAMES = 3  # in one row


def alike(every: Sequence[Distribution]) -> list[list[Distribution]]:
    """Real programs repeat one distribution in many routines, and need only one row for it."""
    groups: dict[Hashable, list[Distribution]] = defaultdict(list)
    for one in every:
        groups[one.extents, one.formats, one.grid, one.dynamic].append(one)
    return list(groups.values())


def distributions(groups: Sequence[Sequence[Distribution]]) -> Iterator[Text]:
    headings = ["name", "extents", "distribution", "processors", "where"]
    return columns(headings, list(map(_distribution, groups)), left=len(headings))


def _distribution(group: Sequence[Distribution]) -> list[Cell]:
    first, names = group[0], list(dict.fromkeys(one.name for one in group))
    others = len({(one.file, one.line) for one in group}) - 1
    return [
        literal(", ".join(names[:_NAMES]) + ", ..." * (len(names) > _NAMES)),
        _shape(first.extents),
        literal(f"({','.join(first.formats)})" + " redistributed" * first.dynamic),
        _shape(first.grid),
        literal(f"{first.file}:{first.line}", "bold").append(f" and {others} more" * bool(others)),
    ]


def _shape(extents: Sequence[int]) -> str:
    return " x ".join(map(str, extents)) or "1"


def slowest(every: Sequence[Transfer], limit: int | None) -> list[Transfer]:
    return sorted(every, key=lambda transfer: -transfer.time.total)[:limit]


def movement(transfer: Transfer) -> str:
    return printable(f"{transfer.pattern} of {transfer.array}")


def transfers(shown: Sequence[Transfer]) -> Iterator[Text]:
    cells: dict[str, list[Cell]] = {
        "time": [marked(seconds(one.time.total), one) for one in shown],
        "messages": [marked(count(one.messages), one, "messages") for one in shown],
        "bytes": [marked(size(one.bytes), one, "bytes") for one in shown],
    }
    if any(one.collectives for one in shown):
        cells["collectives"] = [
            marked(count(sum(one.collectives.values())), one, "collectives") for one in shown
        ]
    cells["at"] = [str(one.placed) for one in shown]
    cells["what"] = list(map(movement, shown))
    cells["where"] = list(map(place, shown))
    return columns(list(cells), list(zip(*cells.values(), strict=True)), left=2)
