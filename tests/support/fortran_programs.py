"""Read small Fortran programs, and list the values that p3t and gfortran give to `call see(n)`."""

import subprocess
from pathlib import Path

from estimator.evaluate.options import Options
from estimator.evaluate.program import evaluate
from estimator.frontends.fortran.reader import read
from estimator.frontends.fortran.syntax.tree import parts
from estimator.frontends.source import Source
from estimator.skeleton import nodes
from estimator.symbolic import numeric
from tests.support.oracles import require

_PRINTS = "subroutine see(n)\nprint *, n\nend\n"
_SENDS = """subroutine see(n)
use mpi
real x(1)
call mpi_sendrecv_replace(x, n, mpi_byte, 0, 0, 0, 0, mpi_comm_world, mpi_status_ignore, ierror)
end
"""


def units_of(*paths, **options):
    return read([Source(Path(path), **options) for path in paths], lambda _: None)


def nodes_of(kind, units):
    trees = tuple((unit.setup, *(routine.body for routine in unit.routines)) for unit in units)
    return [part for part in parts(trees) if isinstance(part, kind)]


def seen_by_gfortran(folder, program):
    (folder / "prints.f90").write_text(_PRINTS)
    command = [require("gfortran"), "-std=legacy", "-w", program, "prints.f90", "-o", "real"]
    subprocess.run(command, cwd=folder, check=True)
    output = subprocess.run([folder / "real"], capture_output=True, text=True, check=True).stdout
    return list(map(int, output.split()))


def seen_by_p3t(folder, *paths):
    """Each value is the size of a message, which the evaluator has to work out."""
    (folder / "sends.f90").write_text(_SENDS)
    skeleton = evaluate(units_of(*paths, folder / "sends.f90"), Options(), lambda _: None)
    assert [str(assumption) for assumption in skeleton.assumptions] == []
    return list(_sizes(skeleton.body, {}))


def _sizes(block, at):
    def number(value):
        return int(numeric.evaluate(value, at, 0))

    for node in block:
        match node:
            case nodes.Send():
                yield number(node.bytes)
            case nodes.Loop():
                for trip in range(number(node.index.trips)):
                    yield from _sizes(node.body, {**at, node.index: trip})
            case nodes.If() if all(map(number, node.conditions)):
                yield from _sizes(node.body, at)
            case nodes.Scope():
                yield from _sizes(node.body, at)
