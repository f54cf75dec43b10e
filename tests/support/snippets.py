"""Short C programs, estimated. The first line of a snippet is line 3 of `main.c`."""

from pathlib import Path

import pytest

from estimator import InputError, estimate

_PRELUDE = """#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int rank, size;
double a[100000], b[100000];
void start(void) {
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 100000; i++) a[i] = rand();
}
#define SEND(n) MPI_Sendrecv(a, n, MPI_CHAR, rank, 0, b, sizeof b, MPI_CHAR, rank, 0, \\
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE)
"""


def run(body, routines="", **options):
    """Estimates a main program in which `a` holds data, and `SEND(n)` sends n bytes."""
    Path("prelude.h").write_text(f"{_PRELUDE}{routines}\n")
    opening = '#include "prelude.h"\nint main(int argc, char **argv) { start();'
    Path("main.c").write_text(f"{opening}\n{body}\nMPI_Finalize(); return 0; }}\n")
    return estimate("main.c", by_rank=True, **options)


def loop_at(result, line):
    (loop,) = (loop for loop in result.loops if (loop.routine, loop.line) == ("main", line))
    return loop


def assumed_at(result):
    """The assumptions, as (code, line)."""
    return {(a.code, a.span.line) for a in result.assumptions}


def refusal(body, routines="", **options):
    with pytest.raises(InputError) as raised:
        run(body, routines, **options)
    return raised.value.diagnostics[0]
