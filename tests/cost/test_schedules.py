"""Schedules against threads that take their iterations one by one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimator.cost.schedules import deal
from estimator.ir.nodes import Workshare


def played(schedule, chunk, costs, threads):
    """When the last thread ends, and the chunks that were dealt."""
    ends, left, turn = [0] * threads, list(costs), 0
    while left:
        if schedule == "guided":
            size = max(chunk or 1, -(-len(left) // threads))
        elif schedule == "static" and chunk is None:
            size = len(costs) // threads + (turn < len(costs) % threads)
        else:
            size = chunk or 1
        thread = turn % threads if schedule == "static" else ends.index(min(ends))
        ends[thread] += sum(left[:size])
        left, turn = left[size:], turn + 1
    return max(ends), turn * (schedule != "static")


@given(
    st.sampled_from(["static", "dynamic", "guided"]),
    st.none() | st.integers(1, 9),
    st.lists(st.integers(1, 50), min_size=1, max_size=60),
    st.integers(1, 9),
    st.booleans(),
)
def test_the_slowest_thread(schedule, chunk, costs, threads, even):
    costs = [1] * len(costs) if even else costs
    dealt = deal(Workshare(schedule, chunk), len(costs), threads, None if even else np.array(costs))
    slowest = dealt.imbalance * sum(costs) / threads
    assert (slowest, dealt.dispatches) == pytest.approx(played(schedule, chunk, costs, threads))


@pytest.mark.parametrize("share", [Workshare(), Workshare("dynamic"), Workshare("guided", 3)])
def test_a_huge_triangle_takes_no_longer_to_deal(share):
    imbalance = deal(share, 10**15, 8, np.arange(4096) + 0.5).imbalance
    assert imbalance == pytest.approx(2 - 1 / 8 if share.schedule == "static" else 1, rel=1e-3)
