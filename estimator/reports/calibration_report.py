"""What `p3t calibrate` prints once it has written a machine file."""

import shlex
from pathlib import Path

from rich.text import Text

from estimator.calibrate.machine_file import Calibration
from estimator.reports.quantities import counted, seconds
from estimator.reports.tables import labelled
from estimator.reports.terminal import Screen, literal


def _covering(keys: tuple[str, ...], others: tuple[str, ...]) -> list[str]:
    """The keys, with a section's name for all of it where it holds none of the others."""

    def shortest(key: str) -> str:
        sections = (key.rsplit(".", cut)[0] for cut in range(key.count("."), 0, -1))
        clean = (one for one in sections if not any(x.startswith(f"{one}.") for x in others))
        return next(clean, key)

    return list(dict.fromkeys(map(shortest, keys)))


def render(found: Calibration, file: Path, screen: Screen) -> str:
    name = shlex.quote(str(file))
    rows = [
        ("measured", literal(f"{len(found.measured)} figures, median spread {found.spread:.1%}")),
        ("not measured", literal(", ".join(_covering(found.unmeasured, found.measured)))),
    ][: 2 * bool(found.measured)]
    if found.nests is not None:
        rows.append(("timed", literal(counted(len(found.nests), "loop nest"))))
    for span, time, modelled in found.nests or ():
        text = f"{seconds(time):>8} a run, {time / modelled:.2f} times the model's: {span}"
        rows.append(("", literal(text)))
    rows += [
        ("to see it", literal(f"p3t machines {name}")),
        ("to use it", literal(f"p3t estimate --machine {name} PATH")),
    ]
    return screen.show([Text.assemble("Wrote ", literal(str(file), "bold")), labelled(rows)])
