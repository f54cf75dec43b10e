"""Programs that refuse to run, or that never end."""

import pytest

from estimator import InputError, estimate
from tests.support.snippets import refusal, run

pytestmark = pytest.mark.usefixtures("write")


@pytest.mark.parametrize("ending", ["MPI_Abort(MPI_COMM_WORLD, 1);", "exit(2);", "return 1;"])
def test_an_abort_is_told_in_the_programs_words(ending):
    body = f'if (size % 2) {{ if (!rank) printf("%d ranks make no pairs\\n", size);\n{ending} }}'
    error = refusal(body, ranks=3)
    assert (error.code, error.span.line) == ("program-aborts", 4)
    assert "3 ranks make no pairs" in error.message
    assert run(body + " SEND(1);", ranks=4).totals.messages == 4


def test_fortran_that_complains_and_stops_has_aborted(write):
    text = """program p
      use mpi
      call mpi_init(ierr)
      call mpi_comm_size(mpi_comm_world, np, ierr)
      if (np /= 4) then
        print *, 'This program needs 4 processes, not', np
        stop
      end if
    end"""
    write({"p.f90": text})
    with pytest.raises(InputError, match="needs 4 processes, not 3"):
        estimate("p.f90", ranks=3)
    assert estimate("p.f90", ranks=4).totals.messages == 0


@pytest.mark.parametrize(
    "body",
    [
        "while (1) b[0] += 1;",
        "for (int i = 0; i < 10; i += rank / size) b[i] += 1;",
        "for (int i = 1; i != 10; i += 2) b[0] += 1;",
        "again: b[0] += 1; goto again;",
    ],
)
def test_an_endless_loop_is_refused_at_its_line(body):
    error = refusal(body, ranks=2)
    assert (error.code, error.span.line) == ("endless-loop", 3)


def test_endless_recursion_is_refused():
    assert refusal("f(1);", "int f(int n) { return f(n + 1); }").code == "endless-recursion"


def test_a_runaway_count_is_refused_at_a_loop():
    nest = "".join(f"for (long {i} = 0; {i} < 1L << 40; {i}++)\n" for i in "ijkl")
    error = refusal(f"{nest} b[0] += 1;")
    assert error.code == "runaway-count"
    assert 3 <= error.span.line <= 6
