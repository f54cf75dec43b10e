"""The options and results that only HPF programs have."""

import json
from pathlib import Path

import pytest

from estimator import InputError, estimate, simulate
from estimator.cli import run

SHIFT = """program smooth
  integer, parameter :: n = 400
  real(8) :: u(n, n), v(n, n)
!HPF$ PROCESSORS p(4)
!HPF$ DISTRIBUTE u(*, BLOCK) ONTO p
!HPF$ ALIGN v(i, j) WITH u(i, j)
  do j = 2, n
    do i = 1, n
      v(i, j) = 2 * u(i, j-1)
    end do
  end do
end
"""
PLAIN = "".join(line for line in SHIFT.splitlines(True) if "HPF" not in line)
COLUMN = 400 * 8


def codes(diagnostics):
    return [one.code for one in diagnostics]


def test_a_transfer_is_named_at_its_line(write):
    write({"a.f90": SHIFT})
    result = estimate("a.f90", ranks=4, by_rank=True)
    (shift,) = result.transfers
    assert (shift.pattern, shift.array, shift.line, shift.placed) == ("shift", "u", 9, 7)
    assert shift.by_rank.bytes == (COLUMN, COLUMN, COLUMN, 0)
    assert 0 < shift.time.total < result.time.total
    (u,) = result.distributions
    assert (u.name, u.line, u.extents) == ("u", 5, (400, 400))
    assert (u.formats, u.grid, u.dynamic) == (("*", "BLOCK"), (4,), False)
    outer = result.loops[0]
    assert (outer.iterations, outer.by_rank.iterations) == (399, (99, 100, 100, 100))


def test_iterations_are_those_of_the_sequential_program(write):
    write({"a.f90": SHIFT})
    outer = estimate("a.f90", ranks=4, distribute=["u(BLOCK,*)"], by_rank=True).loops[0]
    assert (outer.iterations, sum(outer.by_rank.iterations)) == (399, 4 * 399)


@pytest.mark.parametrize("command", [estimate, simulate])
def test_processors_set_the_ranks_only_by_default(write, command):
    write({"a.f90": SHIFT})
    result = command("a.f90")
    assert result.ranks == 4
    assert "ranks-from-processors" in codes(result.notes)
    assert "ranks-from-processors" not in codes(command("a.f90", ranks=4).notes)
    with pytest.raises(InputError, match=r"a\.f90:[45]"):
        command("a.f90", ranks=2)


def test_the_largest_arrangement_sets_the_ranks(write):
    more = "!HPF$ PROCESSORS q(6)\n!HPF$ DISTRIBUTE v(*, BLOCK) ONTO q"
    write({"a.f90": SHIFT.replace("!HPF$ ALIGN v(i, j) WITH u(i, j)", more)})
    result = estimate("a.f90")
    assert (result.ranks, result.ranks_per_node) == (6, 6)
    assert codes(result.notes).count("ranks-from-processors") == 1


def test_calibration_takes_its_ranks_from_processors_too(write):
    write({"a.f90": SHIFT})
    assert run(["calibrate", "a.f90", "--machine", "generic", "--emit", "kit"]) == 0
    assert list(Path("kit").glob("*nest*"))


def test_flags_join_the_project_file(write, capsys):
    settings = 'format_version = 1\nformat = "json"\ndistribute = ["u(BLOCK,*)"]\n'
    write({"a.f90": SHIFT, "p3t.toml": settings})

    def totals(*flags):
        assert run(["estimate", "a.f90", "-n", "4", *flags]) == 0
        report = json.loads(capsys.readouterr().out)
        assert sum(one["bytes"] for one in report["transfers"]) == report["totals"]["bytes"]
        return report["totals"]["messages"], report["totals"]["bytes"]

    columns = "--distribute", "U(*,BLOCK) ONTO (2)"
    assert totals() == (0, 0)
    assert totals(*columns) == (1, COLUMN)
    assert totals(*columns, "--without", "vectorization") == (400, COLUMN)


def test_the_text_report_has_both_tables(write, capsys):
    write({"a.f90": SHIFT})
    assert run(["estimate", "a.f90", "--symbol", "n"]) == 0
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "u 400 x 400 (*,BLOCK) 4 a.f90:5" in rows
    assert any(row.endswith(" 3 9.60 kB 7 shift of u a.f90:9 smooth") for row in rows)
    assert "a.f90:9 smooth, shift of u" in rows


def test_other_programs_have_no_transfers(write):
    write({"a.f90": PLAIN})
    result = estimate("a.f90", without=["coalescing"])
    assert (result.transfers, result.distributions) == ((), ())
    assert codes(result.warnings) == ["not-hpf"]
    assert not estimate(
        "a.f90", ranks=2, without=["coalescing"], distribute=["u(*,BLOCK)"]
    ).warnings


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("estimate a.f90 --without fusion", "schedule-reuse"),
        ("estimate a.f90 --distribute u(BLOCK", "--distribute"),
        ("estimate a.f90 --distribute w(BLOCK)", "`w`"),
        ("estimate a.c --distribute u(BLOCK)", "no Fortran"),
        ("simulate a.c --without coalescing", "no Fortran"),
        ("simulate a.goal --distribute u(BLOCK)", "GOAL"),
        ("calibrate --distribute u(BLOCK)", "need the program's PATH"),
    ],
)
def test_a_misplaced_option_exits_2(write, capsys, words, message):
    write({"a.f90": SHIFT, "a.c": "int main(void) { return 0; }\n", "a.goal": "num_ranks 1\n"})
    assert run(words.split()) == 2
    assert message in " ".join(capsys.readouterr().err.split())


def test_a_skeleton_keeps_its_distribution(write):
    write({"a.f90": SHIFT})
    write({"saved": simulate("a.f90", skeleton=True).skeleton})
    result = estimate("saved", distribute=["u(BLOCK,*)"])
    assert result.totals.bytes == 3 * COLUMN
    assert "--distribute" in result.warnings[0].message
