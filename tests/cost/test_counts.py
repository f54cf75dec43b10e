from collections import Counter

import numpy as np
import pytest
from hypothesis import given

from estimator.cost.counts import count
from estimator.diagnostics import InputError
from estimator.skeleton.nodes import Collective, If, Scope, Skeleton, Unmodelled
from estimator.symbolic.algebra import floormod, le, mul, negation
from estimator.symbolic.values import Chance, Index, Vector, poly
from tests.support.nests import RANKS, outcomes, seeded
from tests.support.skeletons import (
    HERE,
    LOOPS,
    ROUTINES,
    WORLD,
    executed,
    flops,
    programs,
    send,
    skeleton_of,
    source_loop,
)

OUTER, INNER, OTHER = LOOPS
F, G = ROUTINES


def counted(*body, ranks=2):
    return count(Skeleton(ranks, body, (*LOOPS, *ROUTINES)))


def index(trips, depth=0):
    return Index.of("loop", depth, trips)


@seeded(120)
@given(programs(chances=True))
def test_any_program_agrees_with_running_it(program):
    expected = [Counter() for _ in range(RANKS)]
    for rank, mean in enumerate(expected):
        for taken, probability in outcomes():
            for key, amount in executed(program, {"rank": rank, **taken}).items():
                mean[key] += probability * amount
    counts = count(skeleton_of(program))
    for region, tally in [(None, counts.program), *counts.regions.items()]:
        for name in ("iterations", "flops", "messages", "bytes", *["entries"] * bool(region)):
            assert getattr(tally, name).tolist() == [round(c[region, name]) for c in expected]
        barriers = round(sum(mean[region, "barrier"] for mean in expected))
        assert tally.collectives == ({"barrier": barriers} if barriers else {})
        assert not tally.assumed


def test_shared_subtrees_are_not_walked_again():
    call = Scope(G, (flops(1),))
    for _ in range(80):
        call = Scope(F, (call, call))
    counts = counted(call)
    assert counts.regions[F].entries.tolist() == [2**80 - 1] * 2
    assert counts.regions[F].flops.tolist() == counts.regions[G].flops.tolist() == [2**80] * 2


def test_the_sum_over_ranks_does_not_overflow():
    counts = counted(source_loop(OUTER, index(2**60), flops(1)), ranks=65536)
    assert counts.program.flops.sum() == 2**76
    assert counts.program.flops.strides == (0,)


def test_a_nonblocking_collective_has_its_own_name():
    counts = counted(
        Collective(HERE, "bcast", WORLD, 8), Collective(HERE, "bcast", WORLD, 8, slot=0)
    )
    assert counts.program.collectives == {"bcast": 2, "ibcast": 2}


def test_junk_under_a_mask_is_no_runaway():
    junk = index(Vector(np.array([3, 2**62])))
    nest = source_loop(OUTER, junk, source_loop(INNER, index(junk.trips, 1), flops(1)))
    assert counted(If((Vector(np.array([1, 0])),), (nest,))).program.flops.tolist() == [9, 0]


def test_an_assumed_loop_marks_only_what_it_holds():
    inner = source_loop(INNER, index(100, 1), Scope(G, (flops(1), send(-1, 8))), assumed=True)
    counts = counted(Scope(F, (source_loop(OUTER, index(5), inner, send(0, 8)),)))
    assert counts.program.assumed == {"flops"}
    assert counts.regions[F].assumed == counts.regions[OUTER].assumed == {"flops"}
    assert counts.regions[INNER].assumed == {"iterations", "flops"}
    assert counts.regions[G].assumed == {"calls", "flops"}
    assert counts.regions[OTHER].assumed == set()


def test_a_branch_that_is_assumed_never_to_run_is_still_marked():
    never = poly(Chance.of("exit", 0.0, True))
    counts = counted(If((never,), (Scope(F, (send(0, 8),)),)), If((negation(never),), (flops(1),)))
    assert counts.program.messages.tolist() == [0, 0]
    assert counts.program.assumed == {"flops", "messages", "bytes"}
    assert counts.regions[F].assumed == {"calls", "messages", "bytes"}


def test_default_sizes_and_unmodelled_calls_mark_their_scopes_if_they_run():
    external = Unmodelled(HERE, frozenset({"flops"}))
    guessed = send(0, 8, assumed=frozenset({"bytes"}))
    counts = counted(Scope(F, (guessed,)), Scope(G, (source_loop(OUTER, index(0), external),)))
    assert counts.program.assumed == counts.regions[F].assumed == {"bytes"}
    assert counted(Scope(G, (external,))).regions[G].assumed == {"flops"}


def test_a_sampled_condition_is_a_located_assumption():
    i = index(10**9)
    irregular = le(floormod(mul(poly(i), poly(i)), 2), 0)
    counts = counted(source_loop(OUTER, i, If((irregular,), (flops(1),)), send(0, 8)))
    assert counts.program.flops[0] == pytest.approx(5e8, rel=0.01)
    assert counts.regions[OUTER].assumed == {"flops"}
    assert [(d.code, d.span) for d in counts.assumptions] == [("sampled-count", OUTER.span)]


@pytest.mark.parametrize("irregular", [False, True])
def test_a_runaway_count_is_an_error_at_its_loop(irregular):
    i = index(10**18)
    trips = floormod(mul(poly(i), poly(i)), 7) if irregular else 10**18
    with pytest.raises(InputError) as raised:
        counted(Scope(F, (source_loop(OUTER, i, source_loop(INNER, index(trips, 1), flops(1))),)))
    (diagnostic,) = raised.value.diagnostics
    assert (diagnostic.code, diagnostic.span) == ("runaway-count", (OUTER, INNER)[irregular].span)
