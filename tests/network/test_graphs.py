"""Graphs under plain LogGOPS against a short reference, and their matching statistics."""

import json
import os
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from estimator.network.core import loading
from tests.support import loggops
from tests.support.loggops import Op, graphs, reference

PARAMETERS = [
    {"L": 2500, "o": 1500, "g": 1000, "G": 6, "O": 0, "S": 65535},
    {"L": 900, "o": 200, "g": 1700, "G": 2, "O": 3, "S": 100},
    {"L": 10, "o": 0, "g": 0, "G": 0, "O": 0, "S": 100},  # many ties
]


def flag(parameters):
    return ",".join(f"{name}={value}" for name, value in parameters.items())


def test_ci_runs_the_compiled_core():
    assert loading.compiled() or not os.environ.get("CI")


@settings(max_examples=60)
@given(graphs(), st.sampled_from(PARAMETERS))
def test_random_graphs_agree_with_the_reference(either_core, goal, graph, parameters):
    finish, ended, seen = reference(*graph, **parameters)
    result = goal(loggops.text(*graph), loggops=flag(parameters))
    assert [round(time * 1e9) for time in result.by_rank.finish] == finish
    assert result.deadlocked != ended
    for queue in ("posted", "unexpected"):
        longest = [max(seen[f"{queue}_length", rank], default=0) for rank in range(graph[0])]
        assert list(getattr(result.by_rank, f"{queue}_max")) == longest
    if ended:
        for (name, rank), samples in seen.items():
            if max(samples, default=0) < 16:  # from there on, buckets hold several values
                assert dict(result.by_rank.queues[rank][name].histogram) == Counter(samples)


@settings(max_examples=20)
@given(graphs())
def test_a_graph_written_out_runs_the_same(goal, graph):
    first = goal(loggops.text(*graph), goal=True, ranks_per_node=2)
    assert goal(first.goal, ranks_per_node=2).by_rank == first.by_rank


def reversed_fan_in(senders, each):
    """All messages arrive before rank 0 receives them, the last first."""
    sends = [Op(rank, "send", 8, 0, tag) for tag in range(each) for rank in range(1, senders + 1)]
    for before, after in zip(sends, sends[senders:], strict=False):
        after.needs = [(before, "requires")]
    wait = Op(0, "calc", 10**9)
    receives = [Op(0, "recv", 8, op.rank, op.tag, [(wait, "requires")]) for op in sends[::-1]]
    return senders + 1, [wait, *receives, *sends]


@pytest.mark.parametrize("senders", [10, 60])  # a long queue is searched through an index
def test_structures_are_compared_on_the_same_run(either_core, goal, senders):
    result = goal(loggops.text(*reversed_fan_in(senders, 5)), match_table=20, ranks_per_node=1)
    messages, matching = 5 * senders, result.matching
    hits = matching.queues["unexpected_hit_depth"]
    assert (hits.count, hits.max, hits.mean) == (messages, messages, (messages + 1) / 2)
    assert matching.queues["unexpected_bytes"].max == 8 * messages
    assert matching.searches["list"].max_depth == messages
    assert matching.searches["per_source"].max_depth == 5
    assert matching.searches["hashed"].mean_depth < matching.searches["list"].mean_depth / 10
    assert matching.table_share == 20 / messages
    searching = messages * (messages - 1) / 2 * 12 / 2.5e9
    assert matching.searches["list"].time == pytest.approx(searching)
    assert result.time["total"] > 1 + searching
    assert "growing-queue" in [finding.code for finding in result.findings]


def test_a_deadlock_names_its_cycle(goal):
    ops = [Op(rank, "send", 10**6, (rank + 1) % 3) for rank in range(3)]
    ops += [Op(op.peer, "recv", 10**6, op.rank, 0, [(ops[op.peer], "requires")]) for op in ops]
    (finding,) = goal(loggops.text(3, ops)).findings
    assert (finding.code, finding.span.line) == ("deadlock", 3)
    assert finding.message.startswith("3 ranks wait for each other in a cycle")
    assert "rank 2, in send at " in finding.message


@pytest.mark.parametrize(
    ("ops", "code"),
    [
        ([Op(0, "send", 8, 1)], "unmatched-send"),
        ([Op(0, "recv", 8, 1)], "deadlock"),
        ([Op(0, "recv", 8, 1), Op(1, "send", 9, 0)], "truncated-message"),
    ],
)
def test_no_operation_is_dropped_silently(goal, ops, code):
    finding = goal(loggops.text(2, ops)).findings[0]
    assert (finding.code, finding.span.line) == (code, 3)


@pytest.mark.parametrize("options", [{}, {"loggops": "S=100"}])
@pytest.mark.parametrize(("late", "code"), [("send", "late-sender"), ("recv", "late-receiver")])
def test_the_late_side_is_found_and_is_on_the_critical_path(goal, options, late, code):
    ops = {"send": Op(0, "send", 20_000, 1), "recv": Op(1, "recv", 20_000, 0)}
    work = Op(ops[late].rank, "calc", 10**7)
    ops[late].needs = [(work, "requires")]
    result = goal(loggops.text(2, [work, *ops.values()]), **options)
    assert [finding.code for finding in result.findings] == [code]
    assert (result.critical_path[0].call, result.critical_path[0].rank) == ("calc", work.rank)
    assert sum(part.time for part in result.critical_path) == pytest.approx(result.time["total"])


def test_a_timeline_has_every_operation_and_message(goal):
    ranks, ops = reversed_fan_in(3, 2)
    events = json.loads(goal(loggops.text(ranks, ops), timeline=True).timeline)["traceEvents"]
    assert Counter(one["name"] for one in events if one["ph"] == "X") == Counter(
        op.kind for op in ops
    )
    assert Counter(one["ph"] for one in events if one["ph"] in "sf") == {"s": 6, "f": 6}
    tracks = {side: {one["tid"] for one in events if one["ph"] == side} for side in "sf"}
    assert tracks == {"s": {3, 5, 7}, "f": {1}}
