"""Computation time against closed forms, on a machine with round figures."""

import pytest

from estimator.ir.nodes import Workshare
from estimator.skeleton.nodes import If, Scope
from estimator.symbolic.algebra import mul
from estimator.symbolic.values import Chance, poly
from tests.support.timed import array, block, each, loop, routine, timed

NS = 1e-9


def in_cache(body, **hints):
    """The nanoseconds of one iteration on data in L1, and its bound."""
    a = array(500)
    cost = timed(loop(10**6, lambda _: loop(200, lambda i: body(a, i), **hints))).program
    return round(cost.total / 2e8 / NS, 3), cost.bound


def test_unit_strides_vectorise_and_additions_fuse():
    assert in_cache(lambda a, i: block(a(i, write=True), add=8, multiply=8)) == (2, "flops")
    assert in_cache(lambda a, i: block(a(mul(i, 2), write=True), add=8)) == (8, "flops")


def test_divisions_and_calls():
    assert in_cache(lambda a, i: block(divide=1, sqrt=1)) == (50, "division")
    assert in_cache(lambda a, i: block(maths=2))[1] == "maths calls"


@pytest.mark.parametrize(("per_node", "rate"), [(1, 8e9), (2, 8e9), (8, 2e9)])
def test_ranks_share_the_memory_bandwidth(per_node, rate):
    a, b = array(10**8), array(10**8)
    copy = loop(10**8, lambda i: block(a(i), b(i, write=True)))
    cost = timed(copy, ranks=8, per_node=per_node).program
    assert (cost.total, cost.bound) == (pytest.approx(24e8 / rate, rel=1e-4), "memory")


def test_a_rank_that_works_alone_has_the_memory_to_itself():
    a = array(10**8)
    body = If((each([1] + [0] * 7),), (loop(10**8, lambda i: block(a(i))),))
    timing = timed(body, ranks=8, per_node=8)
    assert timing.compute_by_rank == pytest.approx([0.1] + [0] * 7)


def test_scattered_misses_cost_latency():
    a = array(10**6, 100)
    assert timed(loop(10**6, lambda i: block(a(i, 0)))).program.total == pytest.approx(25e6 * NS)


def test_threads_divide_a_shared_loop_and_pay_to_fork():
    body = loop(10, lambda _: block(divide=1000), workshare=Workshare())
    assert timed(body).program.total == pytest.approx(10 * 20e-6)
    assert timed(body, threads=4).program.total == pytest.approx(3 * 20e-6 + 2e-6)


def test_more_threads_than_cores_gain_nothing_and_are_reported():
    timing = timed(loop(160, lambda _: block(divide=1000), workshare=Workshare()), threads=16)
    assert timing.program.total == pytest.approx(20 * 20e-6 + 2e-6)
    assert [one.code for one in timing.assumptions] == ["shared-cores"]


def test_a_chance_counts_once_however_often_it_is_tested():
    chance = poly(Chance.of("branch", 0.25, True))
    body = If((chance,), (If((chance,), (block(divide=100),)),))
    assert timed(body).program.total == pytest.approx(500 * NS)


def test_own_time_leaves_out_inner_loops_and_a_routine_also_its_callees():
    inner = loop(10, lambda _: block(divide=1))
    callee = routine(block(divide=2), inner)
    outer = loop(5, lambda _: [block(divide=4), callee])
    caller = routine(block(divide=8), outer, callee)
    costs = timed(caller).regions
    found = [(costs[s.region].total, costs[s.region].own) for s in (inner, callee, outer, caller)]
    divisions = [(60, 60), (72, 12), (80, 30), (100, 8)]
    assert found == [pytest.approx((20 * NS * total, 20 * NS * own)) for total, own in divisions]


def test_recursion_counts_once_and_shared_subtrees_are_not_written_out():
    call = routine(block(divide=1))
    for _ in range(60):
        call = Scope(call.region, (block(divide=1), call, call))
    cost = timed(call).regions[call.region]
    assert (cost.total, cost.own) == pytest.approx([2**61 * 20 * NS] * 2)
