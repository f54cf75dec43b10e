"""Communication against closed forms. Between nodes, in us: L = 10, o = 1, and 1 for each kB."""

import pytest

from estimator.ir.mpi import COLLECTIVES
from estimator.skeleton.nodes import Collective, Communicator, If, Wait
from estimator.symbolic.algebra import add, eq, floormod, mul
from tests.support.exchanges import collective, on, recv, ring, send, work
from tests.support.timed import HERE, each, loop, routine, timed

US = 1e-6


def total(*body, **options):
    return timed(*body, **options).program.total / US


def ping(size):
    return on(0, 2, send(1, size), recv(1))


def pong(size):
    return on(1, 2, recv(0), send(0, size))


@pytest.mark.parametrize(
    ("size", "per_node", "one_way"),
    [(0, 1, 12), (8000, 1, 20), (8000, 2, 2.8), (10**6, 1, 12 + 20 + 1000)],
)
@pytest.mark.parametrize("order", [1, -1])
def test_ping_pong_takes_two_crossings_of_the_size_sent(size, per_node, one_way, order):
    body = loop(10**6, lambda _: [ping(size), pong(size)][::order])
    assert total(body, ranks=2, per_node=per_node) == pytest.approx(2e6 * one_way, rel=1e-5)


@pytest.mark.parametrize("size", [8, 50_000])
def test_ping_pong_with_a_loop_for_each_side(size):
    first = on(0, 2, loop(1000, lambda _: [send(1, size), recv(1)]))
    second = on(1, 2, loop(1000, lambda _: [recv(0), send(0, size)]))
    assert total(first, second, ranks=2) == pytest.approx(2000 * (12 + size / 1000), rel=0.01)


def test_transfers_posted_together_pay_one_latency():
    steps = [1, -1, 2, -2]
    receives = [recv(ring(8, -step), 4 * at) for at, step in enumerate(steps)]
    sends = [send(ring(8, step), 0, 16 + 4 * at) for at, step in enumerate(steps)]
    in_turn = [node for step in steps for node in (send(ring(8, step), 0), recv(ring(8, -step)))]
    assert total(*receives, *sends, Wait(HERE, 0, 8), ranks=8) == pytest.approx(12 + 3)
    assert total(*in_turn, ranks=8) == pytest.approx(4 * 12)


def test_work_hides_a_nonblocking_transfer():
    body = recv(ring(2, 1), 0), send(ring(2, 1), 50_000, 4), work(100), Wait(HERE, 0, 2)
    assert total(*body, ranks=2) == pytest.approx(102)


def test_ranks_share_their_node_s_link():
    body = send(ring(16, 8), 50_000), recv(ring(16, 8))
    assert total(*body, ranks=16, per_node=8) == pytest.approx(12 + 8 * 25)


def test_null_peers_are_free():
    assert total(send(-1, 10**6), recv(-1), ranks=2) == 0


def test_imbalance_becomes_waiting_at_a_barrier():
    body = loop(1000, lambda _: [work(each([100, 40])), collective("barrier", 2)])
    timing = timed(body, ranks=2)
    # The slow rank finds the other's message there; its own takes 12 to reach the other.
    assert timing.wait_by_rank == pytest.approx([0, 0.05], rel=1e-3)
    assert timing.transfer_by_rank == pytest.approx([0.002, 0.012])
    assert timing.program.total == pytest.approx(0.102 + 10 * US)


def test_imbalances_between_barriers_add_up():
    barrier = collective("barrier", 2)
    body = work(each([100, 0])), barrier, work(each([0, 100])), barrier
    assert total(*body, ranks=2) == pytest.approx(224)


def test_only_those_above_a_late_rank_in_a_tree_wait():
    timing = timed(work(each([0, 0, 0, 100])), collective("reduce", 4), ranks=4)
    assert timing.wait_by_rank / US == pytest.approx([100, 0, 100, 0])


def test_groups_wait_only_for_their_own_members():
    halves = Communicator(each([7, 7, 9, 9]), 2, each([0, 1, 0, 1]))
    timing = timed(work(each([10, 30, 50, 100])), Collective(HERE, "barrier", halves, 0), ranks=4)
    assert timing.wait_by_rank / US == pytest.approx([20, 0, 50, 0])


@pytest.mark.parametrize("ranks", [2, 5, 1000])
def test_a_pipeline_fills_once(ranks):
    before, after = each(range(-1, ranks - 1)), each([*range(1, ranks), -1])
    body = loop(500, lambda _: [recv(before), work(100), send(after, 0)])
    assert total(body, ranks=ranks) == pytest.approx(500 * 102 + (ranks - 1) * 112, rel=0.01)


def test_a_wavefront_fills_along_both_axes_in_every_sweep():
    def neighbour(down, right):
        places = [(rank // 4 + down, rank % 4 + right) for rank in range(16)]
        return each(4 * y + x if 0 <= y < 4 and 0 <= x < 4 else -1 for y, x in places)

    plane = [recv(neighbour(-1, 0)), recv(neighbour(0, -1)), work(10_000)]
    plane += [send(neighbour(0, 1), 0), send(neighbour(1, 0), 0)]
    body = loop(100, lambda _: [loop(20, lambda _: plane), collective("barrier", 16)])
    assert total(body, ranks=16) == pytest.approx(100 * (20 + 6) * 10_000, rel=0.01)


def test_a_root_waits_for_workers_that_come_later_in_the_text():
    others = If((each([0, 1, 1, 1]),), (work(1000), send(0, 0)))
    root = on(0, 4, loop(3, lambda i: recv(add(i, 1))), work(1000))
    assert total(root, others, ranks=4) == pytest.approx(2012, rel=0.01)


def test_a_long_scatter_loop_does_not_turn_later_exchanges_into_pipelines():
    ranks = 200
    root = on(0, ranks, loop(ranks - 1, lambda i: send(add(i, 1), 1000)))
    others = If((each([0] + [1] * (ranks - 1)),), (recv(0),))
    before, after = each(range(-1, ranks - 1)), each([*range(1, ranks), -1])
    steps = loop(10, lambda _: [work(1000), send(after, 0), recv(before)])
    assert total(root, others, steps, ranks=ranks) == pytest.approx(398 + 10_120, rel=0.02)


def test_sizes_and_guards_that_follow_the_index():
    def step(t):
        rarely = If((eq(floormod(t, 10), 0),), (collective("barrier", 2),))
        return [send(ring(2, 1), mul(t, 10)), recv(ring(2, 1)), rarely]

    assert total(loop(1000, step), ranks=2) == pytest.approx(12_000 + 4995 + 1200, rel=0.002)


@pytest.mark.parametrize(
    ("kind", "ranks", "size", "expected"),
    [
        ("barrier", 9, 0, 4 * 12),
        ("bcast", 16, 1000, 4 * 13),
        ("bcast", 16, 160_000, 8 * 12 + 2 * 150 + 2 * 20),
        ("bcast", 16, 960_000, (4 + 15) * 12 + 2 * 900 + 3 * 20),
        ("allreduce", 16, 1000, 4 * 13 + 4 / 8),
        ("allreduce", 16, 160_000, 8 * 12 + 2 * 150 + 2 * 20 + 150 / 8),
        ("allgather", 16, 1000, 4 * 12 + 15),
        ("allgather", 16, 50_000, 15 * 62),
        ("gather", 16, 1000, 4 * 12 + 15),
        ("alltoall", 16, 16 * 125, 4 * 13),
        ("alltoall", 16, 16 * 1000, 15 * 2),
        ("alltoall", 16, 16 * 50_000, 15 * 62),
    ],
)
def test_collectives_follow_mpich(kind, ranks, size, expected):
    """A step above the eager limit takes 20 more, and a reduction combines 8 kB in each us."""
    assert total(collective(kind, ranks, size), ranks=ranks) == pytest.approx(expected)


def test_a_collective_s_rounds_split_between_the_links():
    assert total(collective("allreduce", 32), ranks=32, per_node=8) == pytest.approx(3 * 2 + 2 * 12)


@pytest.mark.parametrize("kind", COLLECTIVES)
def test_every_collective_costs_something(kind):
    assert 0 < total(collective(kind, 6, 100), ranks=6, per_node=4) < 200


def test_parts_add_up_and_inner_regions_are_within_outer_ones():
    exchange = routine(send(ring(4, 1), 5000), recv(ring(4, -1)))
    inner = loop(7, lambda _: [work(each([5, 50, 20, 1])), exchange])
    outer = loop(30, lambda _: [inner, work(each([90, 0, 0, 10])), collective("allreduce", 4, 8)])
    timing = timed(outer, ranks=4)
    costs = [timing.regions[scope.region] for scope in (exchange, inner, outer)]
    assert 0 < costs[0].total < costs[1].total < costs[2].total == timing.program.total
    assert costs[0].own == pytest.approx(costs[0].total)
    by_rank = timing.compute_by_rank + timing.transfer_by_rank + timing.wait_by_rank
    assert by_rank == pytest.approx([timing.program.total] * 4, abs=2 * 12 * US)


def test_a_loop_is_bound_by_what_takes_its_own_time():
    inner = work(1000)
    steps = loop(30, lambda _: [inner, collective("allreduce", 4, 8)])
    timing = timed(steps, ranks=4)
    assert timing.regions[steps.region].bound == "latency"
    assert timing.regions[inner.region].bound == timing.program.bound == "division"
