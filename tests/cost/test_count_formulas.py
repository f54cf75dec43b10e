import numpy as np
import pytest
import sympy
from hypothesis import given

from estimator.cost.counts import count
from estimator.skeleton.nodes import If, Scope, Skeleton
from estimator.symbolic.algebra import (
    add,
    apply,
    eq,
    floordiv,
    floormod,
    le,
    lt,
    maximum,
    mul,
    sub,
)
from estimator.symbolic.values import Chance, Index, Symbol, Vector, poly
from tests.support.nests import RANKS, seeded
from tests.support.skeletons import (
    LOOPS,
    ROUTINES,
    executed,
    flops,
    programs,
    send,
    skeleton_of,
    source_loop,
)

N, STEPS = poly(Symbol.of("N", 40)), poly(Symbol.of("steps", 10))
RANK = Vector(np.arange(4))


def nest(*trips, body):
    """Each of `trips`, and `body`, is a function of the indices outside it."""

    def level(outer):
        if len(outer) == len(trips):
            return body(*outer)
        index = Index.of("loop", len(outer), maximum(trips[len(outer)](*outer), 0))
        return source_loop(LOOPS[len(outer)], index, level((*outer, poly(index))))

    return level(())


def counted(*body, ranks=1, domain=()):
    symbols = (("N", 40), ("steps", 10))
    return count(Skeleton(ranks, body, (*LOOPS, *ROUTINES), symbols=symbols, domain=domain))


def value(text, **at):
    return sympy.sympify(text, locals={name: sympy.Integer(n) for name, n in at.items()})


@seeded(40)
@given(programs(inputs=("rank", "N", "N"), room=3))
def test_formulas_agree_with_running_the_program_throughout_their_domain(program):
    counts = count(skeleton_of(program, N=poly(Symbol.of("N", 9))))
    inside = [
        n for n in (-2, 0, 1, 2, 4, 8, 9, 10, 15) if all(value(c, N=n) for c in counts.domain)
    ]
    assert 9 in inside
    for n in inside:
        runs = [executed(program, {"rank": rank, "N": n}) for rank in range(RANKS)]
        for region, tally in [(None, counts.program), *counts.regions.items()]:
            assert len(tally.formulas) == (4 if region else 3)
            for name, text in tally.formulas.items():
                key = region, "entries" if name == "calls" else name
                assert value(text, N=n) == sum(run[key] for run in runs)


def test_a_stencil():
    inner = sub(N, 2)
    counts = counted(
        nest(lambda: STEPS, lambda t: inner, lambda t, i: inner, body=lambda *_: flops(4))
    )
    assert counts.program.formulas == {"flops": "4*steps*(N - 2)**2", "messages": "0", "bytes": "0"}
    assert counts.regions[LOOPS[1]].formulas["iterations"] == "steps*(N - 2)"
    assert counts.domain == ("N >= 2", "steps >= 1")


def test_a_tetrahedron():
    counts = counted(nest(lambda: N, lambda i: i, lambda i, j: j, body=lambda *_: flops(1)))
    assert counts.program.formulas["flops"] == "N*(N - 2)*(N - 1)/6"
    assert counts.domain == ("N >= 3", "steps >= 1")


def test_a_floor_goes_only_where_the_domain_allows():
    half = nest(lambda: floordiv(N, 2), body=lambda i: flops(1))
    assert counted(half).program.formulas["flops"] == "floor(N/2)"
    even = counted(half, domain=(eq(floormod(N, 2), 0), le(N, 100), le(N, 90)))
    assert even.program.formulas["flops"] == "N/2"
    assert even.domain == ("N >= 1", "N <= 90", "steps >= 1", "Eq(Mod(N, 2), 0)")


@pytest.mark.parametrize(
    "share",
    [
        add(floordiv(N, 4), lt(RANK, floormod(N, 4))),
        sub(floordiv(mul(add(RANK, 1), N), 4), floordiv(mul(RANK, N), 4)),
    ],
)
def test_an_uneven_split_adds_up_for_any_remainder(share):
    counts = counted(nest(lambda: share, lambda i: N, body=lambda *_: flops(1)), ranks=4)
    assert counts.program.formulas["flops"] == "N**2"
    assert not any("Mod" in condition for condition in counts.domain)


def test_a_symbol_times_an_index():
    panels = nest(
        lambda: STEPS, lambda t: mul(sub(STEPS, t), N), body=lambda t, i: send(0, mul(t, N))
    )
    formulas = counted(panels).program.formulas
    assert formulas["messages"] == "N*steps*(steps + 1)/2"
    assert value(formulas["bytes"], N=7, steps=5) == sum((5 - t) * 7 * t * 7 for t in range(5))


def test_levels_of_a_fixed_hierarchy_are_written_out():
    levels = nest(lambda: 3, lambda k: apply("shr", N, k), body=lambda *_: flops(1))
    assert counted(levels).program.formulas["flops"] == "N + floor(N/4) + floor(N/2)"


def test_a_probability_is_a_fraction():
    rare = poly(Chance.of("branch", 0.1, False))
    counts = counted(nest(lambda: N, body=lambda i: If((rare,), (flops(3),))))
    assert counts.program.formulas["flops"] == "3*N/10"


def test_only_the_count_with_no_closed_form_is_left_out():
    root = apply("int", apply("fsqrt", apply("float", N)))
    counts = counted(Scope(ROUTINES[0], (nest(lambda: root, body=lambda i: flops(1)), send(0, N))))
    assert counts.program.flops.tolist() == [6]
    assert counts.regions[ROUTINES[0]].formulas == {"calls": "1", "messages": "1", "bytes": "N"}


def test_a_guard_that_cannot_be_written_fixes_its_symbol():
    guard = apply("flt", apply("float", N), 99.5)
    assert "Eq(N, 40)" in counted(flops(1), domain=(guard,)).domain
