"""Short cuts against the full event run, and loops that no full run could finish."""

import numpy as np
import pytest

from estimator.machine.loading import load
from estimator.network.core import loading
from estimator.network.programs.execution import EXACT, Effort
from estimator.skeleton.nodes import If, Wait
from estimator.symbolic.algebra import add, apply, either, eq, floormod, mul, sub
from estimator.symbolic.values import Chance, poly
from tests.support.exchanges import (
    SHORT_CUTS,
    collective,
    on,
    random_program,
    recv,
    ring,
    runner,
    send,
    work,
)
from tests.support.timed import HERE, each, loop

HURRIED = Effort(in_full=0, budget=4000)
KINDS = "barrier bcast reduce allreduce scan reduce_scatter allgather alltoall alltoallv"


def end(run):
    return run.outcome.finish.max()


def methods(run):
    return {skipped.method for skipped in run.skipped.values()}


def exchange(ranks, size, step=1, tag=0):
    back = step if ranks == 2 else sub(0, step)
    to, source = (floormod(add(each(range(ranks)), by), ranks) for by in (step, back))
    return [send(to, size, 0, tag), recv(source, tag=tag), Wait(HERE, 0, 1)]


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_stay_within_one_percent(seed):
    ranks, per_node, body = random_program(seed)
    run = runner(body, ranks=ranks, per_node=per_node)
    full, short = run(EXACT), run(SHORT_CUTS)
    assert not (full.hang or short.hang or full.skipped or full.outcome.trace.leftovers)
    assert end(short) == pytest.approx(end(full), rel=0.01)
    assert short.outcome.compute == pytest.approx(full.outcome.compute)
    assert short.outcome.seen.histograms[:, :, :-1].sum() == pytest.approx(
        full.outcome.seen.histograms[:, :, :-1].sum(), rel=0.1
    )


@pytest.mark.parametrize("seed", range(100, 105))
def test_the_core_gives_the_same_as_python(seed, monkeypatch):
    ranks, per_node, body = random_program(seed)
    run = runner(body, ranks=ranks, per_node=per_node)
    installed = run(SHORT_CUTS)
    monkeypatch.setattr(loading, "compiled", lambda: None)
    plain = run(SHORT_CUTS)
    assert np.array_equal(plain.spent, installed.spent)
    assert plain.outcome.trace == installed.outcome.trace


@pytest.mark.parametrize("kind", KINDS.split())
@pytest.mark.parametrize(("ranks", "machine"), [(13, "generic"), (16, "bgq")])
def test_rounds_stay_within_one_percent(kind, ranks, machine):
    late = work(each(np.random.default_rng(1).integers(1, 30, ranks).tolist()))
    for size in (8, 3000, 4_000_000):
        run = runner(
            late, collective(kind, ranks, size), ranks=ranks, per_node=4, machine=load(machine)
        )
        assert run(SHORT_CUTS).outcome.finish == pytest.approx(run(EXACT).outcome.finish, rel=0.01)


@pytest.mark.parametrize(
    ("kind", "size"), [("allgather", 100_000), ("alltoall", 128 * 40_000), ("alltoall", 128 * 1000)]
)
def test_sampled_rounds_stay_within_one_percent(kind, size):
    run = runner(collective(kind, 128, size), ranks=128)
    short = run(Effort(0, 1))
    assert list(short.in_rounds.values()) == [True]
    assert end(short) == pytest.approx(end(run(EXACT)), rel=0.01)


@pytest.mark.parametrize(
    "step",
    [
        lambda i: exchange(4, 100),
        lambda i: exchange(4, 100, tag=i),
        lambda i: exchange(4, 100, step=add(floormod(i, 3), 1)),
        lambda i: [If((poly(Chance.of("x", 0.25, True)),), tuple(exchange(4, 100)))],
    ],
)
def test_a_loop_that_repeats_costs_nothing_for_its_length(step):
    short, long = (runner(loop(trips, step), ranks=4) for trips in (120, 120 * 10**10))
    assert methods(long(SHORT_CUTS)) == {"steady"}
    assert long(SHORT_CUTS).outcome.trace.events < 2000
    assert end(long(SHORT_CUTS)) == pytest.approx(10**10 * end(short(EXACT)), rel=0.01)


@pytest.mark.parametrize(
    "step",
    [
        lambda i: exchange(4, mul(sub(600, i), 100)),
        lambda i: exchange(4, apply("int", apply("fsqrt", apply("float", mul(i, 10**6))))),
        lambda i: [
            *exchange(4, 100),
            If((either(eq(floormod(i, 250), 7), eq(i, 599)),), tuple(exchange(4, 5_000_000))),
        ],
    ],
)
def test_samples_stand_for_a_loop_that_does_not_repeat(step):
    run = runner(loop(600, step), ranks=4)
    short = run(HURRIED)
    assert (methods(short), short.hang) == ({"sampled"}, None)
    assert end(short) == pytest.approx(end(run(EXACT)), rel=0.01)


def test_two_loops_are_sampled_together():
    first = on(0, 2, loop(10**6, lambda i: [send(1, floormod(i, 50_021)), recv(1)]))
    second = on(1, 2, loop(10**6, lambda i: [recv(0), send(0, 0)]))
    run = runner(first, second, ranks=2)(SHORT_CUTS)
    assert (end(run), run.hang) == (pytest.approx(10**6 * (24 + 25) * 1000, rel=0.01), None)


def test_a_producer_and_its_consumer_go_at_the_slower_pace():
    producer = on(0, 2, loop(10**9, lambda _: [work(10), send(1, 0), send(1, 0)]))
    consumer = on(1, 2, loop(2 * 10**9, lambda _: [recv(0), work(20)]))
    run = runner(producer, consumer, ranks=2)(SHORT_CUTS)
    assert run.outcome.finish == pytest.approx([12e12, 42e12], rel=0.001)
    assert not run.hang and not run.outcome.trace.leftovers


def test_a_loop_that_only_piles_messages_up_is_cut_and_then_doubted():
    body = loop(10**9, lambda _: send(ring(2, 1), 0)), loop(10**9, lambda _: recv(ring(2, 1)))
    run = runner(*body, ranks=2)(HURRIED)
    assert "cut" in methods(run)
    assert "left out" in run.doubt
    assert 1e12 <= end(run) <= 2e12


def test_work_that_passes_from_rank_to_rank_makes_the_others_wait():
    def panel(k):
        owner = floormod(k, 4)
        mine = If((eq(each(range(4)), owner),), (work(10_000),))
        return [mine, collective("bcast", 4, 8, root=owner)]

    run = runner(loop(1000, panel), ranks=4)(SHORT_CUTS)
    assert end(run) == pytest.approx(1000 * 10_000e3, rel=0.01)


@pytest.mark.parametrize("effort", [EXACT, SHORT_CUTS])
def test_sweeping_out_old_causes_keeps_the_critical_path(monkeypatch, effort):
    body = loop(
        200, lambda _: [work(each([5, 90, 5, 5])), *exchange(4, 100), collective("barrier", 4)]
    )
    run = runner(body, ranks=4)
    unswept = run(effort).outcome
    monkeypatch.setattr(loading, "compiled", lambda: None)
    monkeypatch.setattr("estimator.network.core.transport.SWEEP_AFTER", -120)
    monkeypatch.setattr("estimator.network.programs.execution.SLICE", 7)
    path = run(effort).outcome.trace.critical_path
    assert path == unswept.trace.critical_path
    assert max(path.values()) == (pytest.approx(200 * 90e3), 1)
    assert sum(time for time, _ in path.values()) == pytest.approx(unswept.finish.max())
