"""Reading GOAL: its spellings, and its errors."""

import json

import pytest

from estimator import InputError
from estimator.cli import run

PING = """num_ranks 2
rank 0 {
l1: calc 100
l2: send 8b to 1 tag 0
l2 requires l1
}
rank 1 {
l1: recv 8b from 0 tag 0
}
"""


@pytest.mark.parametrize(
    "text",
    [
        PING,
        PING.replace("\n", "\r\n").encode("utf-8-sig"),
        PING.encode("utf-16"),
        PING.replace(" ", "\t ").upper().strip(),
        PING.replace(" tag 0", "").replace("l1: recv", "recv"),
        PING.replace("tag 0", "tag 0 cpu 0 nic 0 // send 1b to 0").replace("{", "{ /* } \n */"),
        PING.replace("from 0 tag 0", "from -1 tag -1").replace(" {\n", "{").replace("\n}", "}"),
        PING.replace("l2 requires l1\n", "").replace("l1: calc", "l2 requires l1\nl1: calc"),
    ],
)
def test_spellings_give_one_result(goal, text):
    finish = goal(text, loggops="L=1000,o=10,G=1").by_rank.finish
    assert finish == pytest.approx([110e-9, 1127e-9])


def test_processors_of_a_rank_work_side_by_side(goal):
    text = "num_ranks 1 rank 0 { calc 100 cpu 0\n calc 70 cpu 1\n calc 70 cpu 1 }"
    assert goal(text, loggops="o=0").time["total"] == pytest.approx(140e-9)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("to 1", "to 2", 4, "a rank must be from 0 to 1"),
        ("to 1", "to -1", 4, "a rank must be from 0 to 1"),
        ("from 0", "from -2", 8, "a rank must be from -1 to 1"),
        ("rank 1", "rank 2", 7, "a rank must be"),
        ("rank 1", "rank 0", 7, "already has a block"),
        ("8b to", "8 to", 4, "not a GOAL statement"),
        ("8b to", "8b from", 4, "not a GOAL statement"),
        ("calc 100", "calc 1.5", 3, "not a GOAL statement"),
        ("calc 100", "calc 100us", 3, "not a GOAL statement"),
        ("calc 100", "calc -1", 3, "a time must be"),
        ("calc 100", "calc " + "9" * 25, 3, "a time must be"),
        ("l2: send", "l1: send", 4, "already has the label"),
        ("requires l1", "requires l7", 5, "no operation with the label `l7`"),
        ("l2 requires l1", "l2 requires l1\nl1 irequires l2", 4, "depends on itself"),
        ("l2 requires l1", "l2 requires l2", 4, "depends on itself"),
        ("l1\n}", "l1", 6, "still open"),
        ("tag 0\n}\n", "tag 0", 7, "has no `}`"),
        ("rank 1 {\n", "", 7, "outside any rank"),
        ("num_ranks 2", "", 2, "must come before"),
        ("num_ranks 2", "num_ranks 99999999999", 1, "`num_ranks` must be"),
        ("calc 100", "calc 100 cpu 99999999", 1, "come to more than"),
        ("rank 1", "/* rank 1", 7, "never ends"),
        (PING, "", 1, "no `num_ranks`"),
        (PING, "\0\1\2", 1, "not a GOAL statement"),
    ],
)
def test_errors_are_located(goal, old, new, line, words):
    with pytest.raises(InputError) as error:
        goal(PING.replace(old, new))
    (diagnostic,) = error.value.diagnostics
    assert (diagnostic.span.line, words in diagnostic.message) == (line, True)


@pytest.mark.parametrize(
    "words",
    [
        ["--loggops", "L=1us"],
        ["--loggops", "L=nan"],
        ["--loggops", "l=1"],
        ["--loggops", "L=1,L=2"],
        ["--mapping", "snake"],
        ["--match-table", "0"],
        ["-n", "3"],
        ["--goal", "a.goal"],
        ["--timeline", "x", "-o", "x"],
        ["b.goal"],
    ],
)
def test_bad_options_exit_with_2(write, capsys, words):
    write({"a.goal": PING})
    assert run(["simulate", "a.goal", *words]) == 2
    assert capsys.readouterr().err.startswith("error[")


def test_the_command_reports_and_exits_with_1_on_a_deadlock(write, capsys):
    write({"a.goal": PING, "b.goal": PING.replace("from 0 tag 0", "from 0 tag 1")})
    assert run(["simulate", "a.goal", "--format", "json", "--by-rank"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["events"], report["by_rank"]["posted_max"]) == (4, [0, 1])
    assert run(["simulate", "a.goal", "--all", "--by-rank"]) == 0
    assert "Histogram of posted length" in capsys.readouterr().out
    assert run(["simulate", "b.goal"]) == 1
    assert "error[deadlock]" in capsys.readouterr().out
