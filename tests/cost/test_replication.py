import numpy as np
import pytest

from estimator.cost.counts import count
from estimator.skeleton.nodes import Access, Collective, Communicator, If, Recv, Skeleton, Storage
from estimator.symbolic.algebra import add, le
from estimator.symbolic.values import Index, Vector, poly
from tests.support.skeletons import HERE, LOOPS, WORLD, flops, send, source_loop

A, B, C = (Storage(number, 800, 8) for number in range(3))
RANK = Vector(np.arange(4))
ROOT, OTHERS = Vector(np.array([1, 0, 0, 0])), Vector(np.array([0, 1, 1, 1]))
HUNDRED = Index.of("loop", 0, 100)


def copy(source, target, work=1, shift=0, index=HUNDRED, **more):
    offset = add(poly(index), shift)
    accesses = Access(source, offset, 8, False, "x"), Access(target, offset, 8, True, "y")
    return source_loop(LOOPS[0], index, flops(work, *accesses, **more))


def replicated(*body):
    return count(Skeleton(4, body)).program.replicated_flops


def test_the_same_work_counts_beyond_the_first_rank_that_does_it():
    assert replicated(copy(A, B)) == 300
    assert replicated(If((OTHERS,), (copy(A, B), copy(B, C)))) == 400
    assert replicated(If((ROOT,), (copy(A, B),))) == 0


@pytest.mark.parametrize(
    "nest",
    [
        copy(A, B, shift=RANK),
        copy(A, B, varies=True),
        copy(A, B, index=Index.of("loop", 0, RANK)),
        source_loop(LOOPS[1], HUNDRED, If((le(poly(HUNDRED), RANK),), (flops(1),))),
        source_loop(LOOPS[1], Index.of("steps", 0, RANK), send(0, 8), copy(A, B)),
    ],
)
def test_work_that_depends_on_the_rank_is_not_replicated(nest):
    assert replicated(nest) == 0


def test_distinct_values_spread_through_storage_in_any_order():
    assert replicated(copy(B, C), copy(A, B), Recv(HERE, WORLD, 0, 0, 8, into=A)) == 0
    assert replicated(copy(A, B), copy(B, C, varies=True), copy(C, C)) == 300


@pytest.mark.parametrize(
    ("kind", "group", "expected"),
    [("bcast", 0, 300), ("allreduce", 0, 300), ("scatter", 0, 0), ("bcast", ROOT, 0)],
)
def test_only_some_collectives_leave_the_same_values(kind, group, expected):
    filled = Collective(HERE, kind, Communicator(group, 4, RANK), 8, into=A)
    assert replicated(filled, copy(A, B)) == expected


def test_what_one_rank_writes_is_distinct_until_it_is_broadcast():
    setup = If((ROOT,), (copy(C, A),))
    assert replicated(setup, copy(A, B)) == 0
    assert replicated(setup, Collective(HERE, "bcast", WORLD, 8, into=A), copy(A, B)) == 300
