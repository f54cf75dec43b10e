import json
import shlex
from pathlib import Path

import pytest

from estimator import advise, estimate, simulate
from estimator.api import stages
from estimator.api.advising.reasons import reasons
from estimator.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"
SWEEP = """program sweep
  integer, parameter :: n = 512
  real(8) :: u(n, n)
!HPF$ PROCESSORS p(4)
!HPF$ DISTRIBUTE u(*, BLOCK) ONTO p
  do j = 2, n
    do i = 1, n
      u(i, j) = u(i, j) / u(i, j-1)
    end do
  end do
end
"""
PLAIN = "".join(line for line in SWEEP.splitlines(True) if "HPF" not in line)


def as_written(ranking):
    (found,) = (one for one in ranking.candidates if one.as_written)
    return found


def causes(found):
    return [(one.code, one.span and one.span.line) for one in found]


def test_cyclic_columns_beat_block_columns_for_a_large_lu():
    ranking = advise(EXAMPLES / "lu_hpf.f90", ranks=4, budget=4)
    order = [one.distribute for one in ranking.candidates]
    assert order.index(("a(*,CYCLIC) ONTO (4)",)) < order.index(())
    assert causes(as_written(ranking).reasons)[0] == ("imbalance", 13)
    assert (len(order), ranking.complete) == (4, False)


def test_a_grid_beats_strips_for_a_large_stencil_on_many_processors():
    keywords = {"ranks": 1024, "set": {"n": 8192}, "distribute": ["u(*,BLOCK)"], "budget": 3}
    ranking = advise(EXAMPLES / "jacobi_hpf.f90", **keywords)
    best = ranking.candidates[0]
    assert best.distribute == ("u(BLOCK,BLOCK) ONTO (32,32)",)
    assert ranking.candidates[best.against].as_written
    assert ("bytes", 16) in causes(best.reasons)


def test_the_printed_flags_reproduce_the_best_time(write, capsys):
    write({"a.f90": SWEEP})
    assert run(["advise", "a.f90", "--budget", "3"]) == 0
    text = capsys.readouterr().out
    flags = next(line for line in text.splitlines() if line.startswith("  -n 4 "))
    assert shlex.split(flags)[2:] == ["--distribute", "u(BLOCK,*) ONTO (4)"]
    assert "pipeline of `u` --> a.f90:8" in " ".join(text.split())
    assert run(["estimate", "a.f90", *shlex.split(flags)]) == 0
    assert capsys.readouterr().out.split()[2:4] == text.split()[2:4]


def test_it_says_when_the_program_is_already_best(write, capsys):
    write({"a.f90": SWEEP.replace("(*, BLOCK)", "(BLOCK, *)")})
    assert run(["advise", "a.f90", "--budget", "3"]) == 0
    text = capsys.readouterr().out
    assert "already the best" in text
    assert "Assumptions" not in text


def test_it_says_what_the_ranking_rests_on(write, capsys):
    unknown = SWEEP.replace("  do j", "  call random_number(u)\n  do while (u(1, 1) > 0.1)\n  do j")
    write({"a.f90": unknown.replace("\nend\n", "\n  u = u / 2\n  end do\nend\n")})
    assert run(["advise", "a.f90", "--budget", "2"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("Best time: ~")
    assert "the ranking rests on them" in text


@pytest.mark.parametrize("ranks", [2, 8])
def test_a_fixed_arrangement_does_not_fix_the_candidates(write, ranks):
    write({"a.f90": SWEEP})
    ranking = advise("a.f90", ranks=ranks, budget=3)
    assert ranking.candidates[0].distribute == (f"u(BLOCK,*) ONTO ({ranks})",)
    assert bool(as_written(ranking).errors) == (ranks < 4)


def test_a_failure_loses_no_other_candidate(write, capsys, monkeypatch):
    def faulty(request, progress, real=stages.run):
        if request.distribute == ("u(BLOCK,*) ONTO (4)",):
            raise ZeroDivisionError
        return real(request, progress)

    write({"a.f90": SWEEP})
    monkeypatch.setattr(stages, "run", faulty)
    assert run(["advise", "a.f90", "--budget", "3", "--format", "json"]) == 0
    report = json.loads(capsys.readouterr().out)
    first, second, failed = report["candidates"]
    assert report["format_version"] == 1
    assert first["estimate"]["time"]["total"] < second["estimate"]["time"]["total"]
    assert (first["against"], second["against"], failed["estimate"]) == (1, 0, None)
    assert "ZeroDivisionError" in failed["errors"][0]["message"]
    assert run(["advise", "a.f90", "--budget", "3"]) == 0
    assert "Failed\n--distribute 'u(BLOCK,*) ONTO (4)'\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("slow", "fast", "cause"),
    [
        ({"distribute": ["u(*,*)"]}, {"distribute": ["u(BLOCK,*)"]}, "replicated-work"),
        ({"distribute": ["u(BLOCK,*) ONTO (1)"]}, {"distribute": ["u(BLOCK,*)"]}, "imbalance"),
        ({}, {"distribute": ["u(BLOCK,*)"]}, "pipeline"),
    ],
)
def test_the_reason_is_the_difference_that_was_made(write, slow, fast, cause):
    write({"a.f90": SWEEP})
    slower, faster = (estimate("a.f90", ranks=4, **keywords) for keywords in (slow, fast))
    assert reasons(slower, faster)[0].code == reasons(faster, slower)[0].code == cause
    assert reasons(slower, faster)[0].message != reasons(faster, slower)[0].message
    assert reasons(slower, slower)[0].code == "same-time"


def test_misses_are_blamed_on_the_loop_that_has_them(write):
    rows = "do i = 1, n\n    do j = 2, n"
    write({"a.f90": SWEEP.replace(" / ", " + ").replace("do j = 2, n\n    do i = 1, n", rows)})
    write({"b.f90": SWEEP.replace(" / ", " + ")})
    keywords = {"ranks": 4, "distribute": ["u(BLOCK,*)"], "set": {"n": 8192}}
    slower, faster = (estimate(file, **keywords) for file in ("a.f90", "b.f90"))
    assert causes(reasons(slower, faster))[0] == ("cache-misses", 7)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plain.f90 -n 4", "--distribute 'u(BLOCK,*)'"),
        ("plain.f90 --distribute u(BLOCK,*)", "-n 16"),
        ("a.f90 --budget 0", "--budget"),
        ("saved", "HPF source"),
    ],
)
def test_bad_input_exits_2(write, capsys, words, message):
    write({"a.f90": SWEEP, "plain.f90": PLAIN})
    write({"saved": simulate("plain.f90", skeleton=True).skeleton})
    assert run(["advise", *words.split()]) == 2
    assert message in capsys.readouterr().err
