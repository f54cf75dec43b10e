"""The three parts of a block's time on a busy node, against closed forms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from estimator.cost.cos import Crowd
from estimator.cost.rates import Demand
from tests.support.timed import round_machine


def machine(**node):
    """8 cores, and 16 GB/s."""
    return round_machine().model_copy(update={"node": round_machine().node.model_copy(update=node)})


def demand(core, memory, overlap, faults=0.0):
    """A core streams at 8 GB/s."""
    return Demand(core, (0.0, memory), memory, overlap, memory * 8e9, faults, "flops")


def parts(crowd, *arguments):
    return tuple(crowd.split(*arguments)[:3])


def test_one_core_alone():
    assert parts(Crowd(machine(), 1, 1), demand(3, 2, 1.5)) == (1.5, 1.5, 0.5)


@pytest.mark.parametrize(("ranks", "threads"), [(8, 1), (2, 4), (1, 8)])
def test_a_saturated_memory_hides_the_computation(ranks, threads):
    split = Crowd(machine(), ranks, threads).split(demand(3, 2, 1.5))
    assert split == (0, 3, 5, 3.5, "memory")


def test_others_lengthen_the_wait_before_the_memory_saturates():
    # The other thread loads the memory by 0.5 / 9.5.
    waiting = 1 + 0.4 * 0.5 / 9.5
    expected = (9 - waiting / 2, waiting / 2, waiting / 2)
    assert parts(Crowd(machine(contention=0.4), 1, 2), demand(9, 1, 0.5)) == approx(expected)


def test_each_domain_saturates_by_itself():
    node, stream = machine(memory_domains=4), demand(0, 1, 0)
    assert [Crowd(node, 1, n).split(stream).seconds for n in (1, 4, 5, 8)] == [2, 2, 4, 4]
    assert Crowd(node, 1, 8).split(stream, in_one_domain=1).seconds == 16


def test_hardware_threads_share_a_core_and_fill_each_others_stalls():
    node = machine(threads_per_core=2, smt_gain=1.25)
    cached = Demand(4, (1, 0), 1, 0, 0, 0, "flops")
    assert parts(Crowd(node, 1, 16), cached) == approx((6.4 - 0.8, 0.8, 0.8))
    assert Crowd(node, 1, 32).split(cached).seconds == approx(2 * 7.2)


def test_busy_cores_lose_clock_and_threads_queue_for_page_faults():
    node = machine(all_core_speed=0.8, serial_faults=0.5)
    assert parts(Crowd(node, 8, 1), demand(4, 0, 0, faults=1)) == approx((6, 0, 0))
    assert parts(Crowd(node, 1, 8), demand(4, 0, 0, faults=1)) == approx((9.5, 0, 0))


@given(st.floats(0, 9), st.floats(0, 9), st.floats(0, 1), st.integers(1, 40))
def test_company_never_helps_and_no_part_is_negative(core, memory, hidden, threads):
    node = machine(contention=0.3, all_core_speed=0.9, memory_domains=2)
    block = demand(core, memory, hidden * min(core, memory))
    fewer, more = (Crowd(node, 1, n).split(block) for n in (threads, threads + 1))
    assert more.seconds >= fewer.seconds - 1e-9
    assert min(more[:3]) >= -1e-9
