"""The core, its compiler and its memory, from the samples of kit/node.c.

Single operations are read off their kernels. Widths and the levels of memory are then fitted, so
that the model gives back the times of the library's other kernels.
"""

from collections.abc import Iterator

from estimator.calibrate import host, levels, singles, widths
from estimator.calibrate.machine_file import draft
from estimator.calibrate.programs import Program, bundled
from estimator.calibrate.results import Measured, Results


def figures(results: Results) -> Iterator[Measured]:
    found = list(singles.figures(results))
    geometry = list(host.figures(results))
    found += widths.figures(results, draft([*geometry, *found]))
    found += levels.figures(results, draft([*geometry, *found]))
    return iter(found)


_SOURCES = bundled("node.h", "node.c", "node_mixes.c", "node_singles.c", "node_forms.c")
PROGRAM = Program("node", _SOURCES, (9, 80), figures)
