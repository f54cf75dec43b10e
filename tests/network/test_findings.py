"""What `p3t simulate` finds in source programs, and what it must not."""

import json
import subprocess
from pathlib import Path

import pytest

from estimator import estimate, simulate
from estimator.cli import run

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
PROGRAM = """#include <mpi.h>
#define W MPI_COMM_WORLD
#define SEND(n, to, tag) MPI_Send(a, n, MPI_DOUBLE, to, tag, W)
#define RECV(n, from, tag) MPI_Recv(b, n, MPI_DOUBLE, from, tag, W, &s)
double a[100000], b[100000]; double measure(void);
int main(int argc, char **argv) {
  int me, p, i, flag; MPI_Status s; MPI_Request r[64]; MPI_Comm other;
  MPI_Init(&argc, &argv); MPI_Comm_rank(W, &me); MPI_Comm_size(W, &p);
  int next = (me + 1) %% p, last = (me + p - 1) %% p;
%s
  MPI_Finalize();
  return 0;
}
"""
FIRST = 10  # the line of the body
WORK = "for (i = 0; i < 100000; i++) a[i] = a[i] / 3;"


@pytest.fixture
def program(write):
    def written(body):
        write({"a.c": PROGRAM % body})
        return "a.c"

    return written


def found(result):
    return [(one.code, one.span.line - FIRST) for one in result.findings]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("RECV(1, last, 0);\nSEND(1, next, 0);", "3 ranks wait for each other"),
        ("SEND(100000, next, 0);\nRECV(100000, last, 0);", "to receive 800,000 B"),
        ("MPI_Ssend(a, 1, MPI_DOUBLE, next, 0, W);\nRECV(1, last, 0);", "in MPI_Ssend at a.c:10"),
        ("if (me == 0) RECV(1, 1, 5);\nif (me == 1) SEND(1, 0, 6);", "that rank has finished"),
        ("if (me == 0) RECV(1, MPI_ANY_SOURCE, 5);", "waits for any rank"),
        ("if (me) MPI_Barrier(W);", "in MPI_Barrier at a.c:10, waits for rank 0"),
        ("if (me) MPI_Barrier(W); else MPI_Bcast(a, 1, MPI_DOUBLE, 0, W);", "meets"),
        (
            "while (a[me] > MPI_Wtime()) { RECV(1, last, 0);\nSEND(1, next, 0); }",
            "in a cycle",
        ),
        (
            "MPI_Comm_dup(W, &other); MPI_Send(a, 1, MPI_INT, next, 0, other); RECV(1, last, 0);",
            "in a cycle",
        ),
    ],
)
def test_deadlocks(program, body, words):
    result = simulate(program(body), ranks=3)
    assert (result.deadlocked, found(result)[0]) == (True, ("deadlock", 0))
    assert words in result.findings[0].message


def test_a_deadlock_after_many_iterations_is_reached(program):
    body = """for (i = 0; i < 1000000000 + me; i++)
        MPI_Sendrecv(a, 1, MPI_DOUBLE, next, 0, b, 1, MPI_DOUBLE, last, 0, W, &s);"""
    result = simulate(program(body), ranks=2)
    assert result.deadlocked
    assert "rank 1, in MPI_Sendrecv" in result.findings[0].message


CORRECT = {
    "a count that only the sender knows": """
        int n = 3; if (me == 0) { n += measure() > 9; SEND(n, 1, (int)measure()); }
        if (me == 1) RECV(9, 0, 0);""",
    "a stop that only a message tells": """
        if (me == 0) { for (i = 0; i < 7; i++) SEND(1, 1, 0); a[0] = measure() - 1; SEND(1, 1, 0); }
        if (me == 1) do RECV(1, 0, 0); while (b[0] >= 0);""",
    "branches that agree": """
        if (me == 0 && measure() < 1) SEND(1, 1, 0);
        if (me == 1) { if (measure() >= 1) ; else RECV(1, 0, 0); }""",
    "answers in the order of arrival": f"""
        if (me == 0) for (i = 1; i < p; i++) {{
            RECV(9000, MPI_ANY_SOURCE, 0); SEND(9000, s.MPI_SOURCE, 0); }}
        else {{ if (me == 1) {WORK} SEND(9000, 0, 0); RECV(9000, 0, 0); }}""",
    "a receive that is cancelled": """
        MPI_Irecv(b, 1, MPI_DOUBLE, last, 0, W, r); MPI_Cancel(r); MPI_Wait(r, &s);""",
    "a test before the send": """
        MPI_Irecv(b, 1, MPI_DOUBLE, last, 0, W, r); MPI_Test(r, &flag, &s);
        SEND(1, next, 0); if (!flag) MPI_Wait(r, &s);""",
    "a request that is freed": """
        MPI_Isend(a, 9000, MPI_DOUBLE, next, 0, W, r); MPI_Request_free(r);
        MPI_Isend(a, 1, MPI_DOUBLE, next, 1, W, r); RECV(1, last, 1); MPI_Wait(r, &s);
        RECV(9000, last, 0);""",
    "a buffered send": """
        MPI_Buffer_attach(b + 50000, 400000);
        MPI_Bsend(a, 9000, MPI_DOUBLE, next, 0, W); RECV(9000, last, 0);""",
    "collectives in different places": """
        MPI_Comm_split(W, me % 2, -me, &other);
        if (me) { MPI_Ibarrier(W, r); MPI_Bcast(a, 9, MPI_DOUBLE, 0, other); MPI_Wait(r, &s); }
        else { MPI_Bcast(a, 9, MPI_DOUBLE, 0, other); MPI_Ibarrier(W, r); MPI_Wait(r, &s); }""",
    "many requests, one by one": """
        for (i = 0; i < 30; i++) MPI_Irecv(b + i, 1, MPI_DOUBLE, last, i, W, r + i);
        for (i = 29; i >= 0; i--) SEND(1, next, i);
        for (i = 0; i < 10; i++) MPI_Wait(r + 2 * i, &s);
        for (i = 0; i < 20; i++) MPI_Waitany(30, r, &flag, &s);""",
}


@pytest.mark.parametrize("body", CORRECT.values(), ids=CORRECT)
def test_a_program_that_mpich_runs_has_no_deadlock(program, body):
    source = program(body)
    Path("m.c").write_text("double measure(void) { return 0; }\n")
    subprocess.run(["mpicc.mpich", source, "m.c"], check=True, timeout=60)
    subprocess.run(["mpiexec.mpich", "-n", "3", "./a.out"], check=True, timeout=60)
    result = simulate(source, ranks=3)
    assert not result.deadlocked
    assert {"deadlock", "needs-buffering", "truncated-message"}.isdisjoint(dict(found(result)))


@pytest.mark.parametrize(
    ("body", "ranks", "finding"),
    [
        ("SEND(1, next, 0);\nRECV(1, last, 0);", 4, ("needs-buffering", 0)),
        (
            "MPI_Isend(a, 1, MPI_DOUBLE, next, 0, W, r);\nMPI_Wait(r, &s); RECV(1, last, 0);",
            2,
            ("needs-buffering", 0),
        ),
        ("if (me) SEND(2, 0, 0);\nelse RECV(1, 1, 0);", 2, ("truncated-message", 1)),
        ("if (me) SEND(2, 0, 0);", 2, ("unmatched-send", 0)),
        ("MPI_Irecv(b, 1, MPI_DOUBLE, last, 0, W, r);", 2, ("unmatched-receive", 0)),
        (f"if (me) {{ {WORK} SEND(1, 0, 0); }}\nelse RECV(1, 1, 0);", 2, ("late-sender", 1)),
        (
            f"if (me) SEND(9000, 0, 0);\nelse {{ {WORK} RECV(9000, 1, 0); }}",
            2,
            ("late-receiver", 0),
        ),
        (f"if (me) {WORK}\nMPI_Barrier(W);", 2, ("late-member", 1)),
    ],
)
def test_findings_are_at_their_lines(program, body, ranks, finding):
    assert found(simulate(program(body), ranks=ranks)) == [finding]


def test_a_fan_in_grows_with_the_ranks(program):
    source = program("if (me) SEND(1, 0, 0);\nelse for (i = p - 1; i > 0; i--) RECV(1, i, 0);")
    result = simulate(source, ranks=300, ranks_per_node=1, by_rank=True)
    assert ("growing-queue", 0) in found(result)
    assert result.by_rank.unexpected_max[0] == 298
    (site,) = result.matching.sites
    assert (site.line, site.call, site.queues["unexpected_hit_depth"].max) == (11, "MPI_Recv", 298)


def test_an_estimate_warns_of_a_deadlock_and_goes_on(program):
    result = estimate(program(f"RECV(1, last, 0);\nSEND(1, next, 0); {WORK}"), ranks=3)
    assert [(one.code, one.span.line) for one in result.warnings] == [("deadlock", FIRST)]
    assert result.time.compute > 0


def test_an_estimate_and_a_simulation_agree():
    options = {"ranks": 12, "machine": "bgq", "ranks_per_node": 4, "arguments": ["300", "40"]}
    full = simulate(EXAMPLES / "heat2d.c", exact=True, **options)
    assert (full.findings, full.short_cuts) == ((), ())
    assert [(one.call, one.algorithm) for one in full.collectives] == [
        ("MPI_Allreduce", "recursive doubling")
    ]
    queues = full.matching.queues
    assert queues["posted_length"].count + queues["unexpected_length"].count == 40 * 34
    total = estimate(EXAMPLES / "heat2d.c", **options).time.total
    assert total == pytest.approx(full.time["total"], rel=0.01)


@pytest.mark.parametrize("example", ["heat2d.c", "wavefront.f"])
def test_exported_goal_runs_like_its_source(write, capsys, example):
    def report(*words):
        assert run(["simulate", "--by-rank", "--format", "json", *words]) == 0
        return json.loads(capsys.readouterr().out)

    source, small = [str(EXAMPLES / example), "-n", "9"], ["--", "90", "5"]
    first = report(*source, "--goal", "a.goal", "--timeline", "t.json", *small)
    # GOAL has no calls, so there a rank takes in a message as soon as it is not calculating.
    assert report("a.goal")["time"]["total"] == pytest.approx(first["time"]["total"], rel=0.1)
    plain = simulate(source[0], ranks=9, arguments=small[1:], loggops="o=100", by_rank=True)
    assert report("a.goal", "--loggops", "o=100")["by_rank"]["finish"] == list(plain.by_rank.finish)
    slices = [one for one in json.loads(Path("t.json").read_text())["traceEvents"] if "dur" in one]
    last = max(one["ts"] + one["dur"] for one in slices)
    assert last == pytest.approx(first["time"]["total"] * 1e6, rel=1e-4)


def test_too_many_ranks_are_refused_at_once(capsys):
    assert run(["simulate", str(EXAMPLES / "heat2d.c"), "-n", "4000000"]) == 2
    assert "up to 2,097,152 ranks" in capsys.readouterr().err
