"""What data decide is assumed at its line, marked in the counts, and can be settled."""

import pytest

from tests.support.snippets import assumed_at, loop_at, run

pytestmark = pytest.mark.usefixtures("write")

CONVERGES = "while (a[7] > 1e-6) {\nfor (int i = 0; i < 1000; i++) a[i] *= 0.5;\nSEND(8); }"


def test_a_convergence_loop_gets_default_trips():
    result = run(CONVERGES)
    assert assumed_at(result) == {("unknown-trips", 3)}
    assert (result.totals.flops, result.totals.messages) == (100_000, 100)
    assert result.totals.assumed == {"flops", "messages", "bytes"}
    assert "iterations" in loop_at(result, 4).assumed


@pytest.mark.parametrize(
    ("directive", "assume"), [("#pragma p3t trips(37)\n", []), ("", ["main.c:3:trips=37"])]
)
def test_given_trips_make_the_counts_exact(directive, assume):
    result = run(directive + CONVERGES, assume=assume)
    assert (result.totals.flops, result.totals.messages) == (37_000, 37)
    assert not result.assumptions and not result.totals.assumed


@pytest.mark.parametrize(
    "body",
    [
        "for (int t = 0; t < 500; t++) { SEND(1); if (a[t] < 1e-6) break; }",
        "int t = 0; for (;;) { SEND(1); t++; if (a[t] > 9 || t >= 500) break; }",
        "for (int t = 0; t < 500 && a[t] > 0; t++) SEND(1);",
    ],
)
def test_a_loop_that_data_may_end_runs_to_its_bound(body):
    result = run(body)
    assert assumed_at(result) == {("unknown-exit", 3)}
    assert result.totals.messages == 500
    assert "messages" in result.totals.assumed


def test_what_follows_from_an_assumed_end_is_assumed_too():
    result = run("int t = 0;\nwhile (a[t] > 0) t++;\nfor (int i = 0; i < t; i++) b[i] += 1;")
    assert "iterations" in loop_at(result, 5).assumed


@pytest.mark.parametrize(
    ("assume", "flops", "assumed"), [([], 500, {"flops"}), (["main.c:4:prob=0.1"], 100, set())]
)
def test_a_branch_on_data_is_weighted(assume, flops, assumed):
    result = run("for (int i = 0; i < 1000; i++)\nif (a[i] > 0) b[i] += 1;", assume=assume)
    assert (result.totals.flops, result.totals.assumed) == (flops, assumed)
    assert "iterations" not in loop_at(result, 3).assumed


def test_a_branch_that_changes_no_count_is_no_assumption():
    result = run("for (int i = 0; i < 1000; i++) if (a[i] > b[0]) b[0] = a[i];")
    assert not result.assumptions


def test_an_error_exit_is_not_taken():
    result = run('for (int i = 0; i < 9; i++) { if (a[i] < 0) { puts("bad"); exit(1); } SEND(1); }')
    assert (result.totals.messages, result.assumptions) == (9, ())


def test_a_size_that_data_give_marks_bytes_but_not_messages():
    result = run("SEND((int) a[3]);")
    assert result.totals.assumed == {"bytes"}
    assert [a.span.line for a in result.assumptions] == [3]


def test_a_routine_that_is_not_in_the_sources_is_not_free():
    result = run("solve(a, 100);", "void solve(double *, int);")
    assert assumed_at(result) == {("unknown-routine", 3)}
    assert "flops" in result.totals.assumed


def test_a_settlement_that_reaches_nothing_is_reported():
    result = run("for (int i = 0; i < 9; i++) b[i] += 1;", assume=["main.c:3:trips=5"])
    assert result.totals.flops == 9
    assert [note.code for note in (*result.notes, *result.warnings)] == ["unused-assume"]
