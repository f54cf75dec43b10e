"""Programs that make every modelled call, run under MPICH: p3t's counts must be the real ones.

The programs show what a call gives as the size of a message, so values are compared too.
"""

import re
import subprocess
from pathlib import Path

import pytest

from estimator import estimate
from tests.support.oracles import require
from tests.support.real_runs import count_mpi, mpi_counts

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize(
    ("name", "ranks", "assumed"),
    [
        ("messages.c", 3, set()),
        ("requests.c", 3, {"polling"}),
        ("collectives.c", 3, set()),
        ("communicators.c", 4, set()),
        ("datatypes.c", 3, set()),
    ],
)
def test_c(name, ranks, assumed):
    result = estimate(PROGRAMS / name, ranks=ranks, by_rank=True)
    assert {assumption.code for assumption in result.assumptions} == assumed
    assert mpi_counts(result) == count_mpi([PROGRAMS / name], ranks)


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran(binding):
    source = PROGRAMS / "bindings.F90"
    result = estimate(source, ranks=4, defines={binding: 1}, by_rank=True)
    assert not result.assumptions
    flags = [f"-D{binding}", "-fallow-argument-mismatch"]
    assert mpi_counts(result) == count_mpi([source], 4, flags=flags)


def test_a_farm_has_its_real_totals_and_says_that_the_order_is_assumed():
    result = estimate(PROGRAMS / "farm.c", ranks=4)
    real = count_mpi([PROGRAMS / "farm.c"], 4)
    assert result.totals.messages == sum(real["messages_by_rank"])
    assert result.totals.bytes == sum(real["bytes_by_rank"])
    assert [assumption.code for assumption in result.assumptions] == ["arrival-order"]
    assert "messages" in result.totals.assumed


def test_every_constant_of_mpichs_header_is_declared(write):
    words = [require("mpicc.mpich"), "-E", "-dM", "-include", "mpi.h", "-x", "c", "/dev/null"]
    macros = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    names = set(
        re.findall(r"#define (MPI_(?!T_|AINT_FMT|IMPL|MAX_ERRHANDLER)[A-Z\d_]+) +\S", macros)
    )
    assert len(names) > 200
    uses = "".join(f"(void){name};\n" for name in sorted(names) if not name.endswith("_C"))
    write({"a.c": f"#include <mpi.h>\nint main(void) {{\n{uses}}}\n"})
    assert not estimate("a.c").assumptions
