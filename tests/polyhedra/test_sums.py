import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given

from estimator.diagnostics import InputError
from estimator.polyhedra import barvinok, enumeration
from estimator.polyhedra.amounts import spread
from estimator.polyhedra.nests import Nest
from estimator.polyhedra.points import Points
from estimator.polyhedra.quasipolynomials import closed_form
from estimator.polyhedra.sums import RunawayError, Summation, total
from estimator.symbolic.algebra import (
    add,
    apply,
    both,
    either,
    eq,
    floordiv,
    floormod,
    le,
    maximum,
    mul,
    negation,
    sub,
)
from estimator.symbolic.values import Chance, Index, Table, Vector, poly
from tests.support.nests import RANKS, brute_force, built, nests, outcomes, seeded


def loop(depth, trips):
    index = Index.of("loop", depth, trips)
    return index, poly(index)


def vector(*entries):
    return Vector(np.array(entries))


@seeded(100)
@given(nests(products=True, chances=True))
def test_any_nest_agrees_with_brute_force(nest):
    expected = [
        sum(p * brute_force(nest, {"rank": rank, **taken}) for taken, p in outcomes())
        for rank in range(RANKS)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(enumeration, "CHUNK", 37)
        assert total(*built(nest), RANKS).tolist() == expected


@pytest.mark.parametrize("separately", [0, RANKS])
@seeded(60)
@given(nests())
def test_barvinok_agrees_with_brute_force(separately, nest):
    nest = (*nest[:2], ("add", "i0", "rank") if nest[2] != 1 else 1)
    indices, conditions, weight = built(nest)
    loops = tuple((index, index.trips) for index in indices)
    points = Points(np.arange(RANKS))
    summed = Nest(loops, tuple(conditions), (weight,))
    found = closed_form(summed, points, separately=separately, questions=RANKS)
    expected = [brute_force(nest, {"rank": rank}) for rank in range(RANKS)]
    assert spread(found, RANKS).tolist() == expected


def test_a_tetrahedron_beyond_int64_is_exact():
    n = 10**9 + 7
    i, at_i = loop(0, n)
    j, at_j = loop(1, at_i)
    k, _ = loop(2, at_j)
    assert total([i, j, k], [], 1, 2).tolist() == [n * (n - 1) * (n - 2) // 6] * 2


def test_a_box_beyond_int64_is_exact():
    i, _ = loop(0, vector(2**40, 3))
    j, _ = loop(1, 2**40 + 1)
    assert total([i, j], [], 5, 2).tolist() == [5 * 2**40 * (2**40 + 1), 15 * (2**40 + 1)]


def test_every_rank_of_65536_has_its_own_slab_of_a_triangle():
    ranks, rows = 65536, 10**5
    i, at_i = loop(0, rows)
    j, _ = loop(1, add(at_i, Vector(np.arange(ranks) * rows)))
    expected = [rank * rows * rows + rows * (rows - 1) // 2 for rank in range(ranks)]
    assert total([i, j], [], 1, ranks).tolist() == expected


def test_junk_on_masked_ranks_is_never_used():
    i, at_i = loop(0, vector(10, 2**62, -5))
    j, _ = loop(1, floordiv(mul(at_i, at_i), vector(2, 0, -1)))
    expected = sum(n * n // 2 for n in range(10))
    assert total([i, j], [vector(1, 0, 0)], 1, 3).tolist() == [expected, 0, 0]


def test_a_triangle_under_a_doubling_loop_is_closed_for_each_level():
    level, at_level = loop(0, 30)
    i, at_i = loop(1, apply("shl", 1, at_level))
    j, _ = loop(2, at_i)
    assert total([level, i, j], [], 1, 1)[0] == sum(2**n * (2**n - 1) // 2 for n in range(30))


def test_rows_of_a_table_bound_a_huge_inner_loop():
    lengths = [3, 10**12, 0, 7]
    row, at_row = loop(0, 4)
    k, at_k = loop(1, apply("lookup", Table(np.array(lengths)), at_row))
    assert total([row, k], [le(2, at_k)], 1, 1)[0] == sum(max(n - 2, 0) for n in lengths)


def test_a_repeated_chance_counts_once_and_cases_add():
    a, b = (poly(Chance.of(name, p, False)) for name, p in (("a", 0.25), ("b", 0.5)))
    i, _ = loop(0, 1000)
    assert total([i], [a, both(a, b)], 1, 1)[0] == 125
    assert total([i], [either(both(a, b), both(negation(a), b))], 1, 1)[0] == 500
    assert total([i], [a, negation(a)], 1, 1)[0] == 0


def test_a_condition_past_every_limit_is_sampled_the_same_way_each_time():
    n = 10**6
    (i, x), (j, y) = loop(0, n), loop(1, n)
    circle = Nest(((i, n), (j, n)), (le(add(mul(x, x), mul(y, y)), n * n),))
    first, second = Summation(), Summation()
    area = first.weighted(circle, 1, np.arange(1))
    assert first.sampled
    assert area == second.weighted(circle, 1, np.arange(1))
    assert area == pytest.approx(np.pi / 4 * n * n, rel=0.005)


def test_bounds_past_every_limit_are_refused():
    i, at_i = loop(0, 10**9)
    j, _ = loop(1, floormod(mul(at_i, at_i), 1001))
    with pytest.raises(RunawayError, match="no closed form"):
        total([i, j], [], 1, 1)
    with pytest.raises(RunawayError, match="1e30"):
        total([loop(depth, 10**11)[0] for depth in range(3)], [], 1, 1)


def test_a_worker_that_runs_out_of_time_is_replaced(monkeypatch):
    i, at_i = loop(0, 300)
    j, at_j = loop(1, 300)
    steps = [(7, 3), (11, 5), (13, 2), (17, 9), (19, 4)]
    conditions = [negation(eq(floormod(add(at_i, mul(at_j, b)), a), 1)) for a, b in steps]
    monkeypatch.setattr(barvinok, "CPU_SECONDS", 0.05)
    expected = sum(
        all((x + b * y) % a != 1 for a, b in steps) for x in range(300) for y in range(300)
    )
    assert total([i, j], conditions, 1, 1)[0] == expected
    monkeypatch.undo()
    i, at_i = loop(0, 10**10)
    assert total([i], [eq(floormod(at_i, 10), 3)], 1, 1)[0] == 10**9


def test_plain_islpy_is_named_as_the_cause(tmp_path, monkeypatch):
    (tmp_path / "islpy.py").write_text(
        "from unittest.mock import Mock\ndim_type = Mock()\nclass Set: pass\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    barvinok._worker.cache_clear()
    i, at_i = loop(0, 10**10 + 1)
    j, _ = loop(1, maximum(sub(at_i, 5), 0))
    with pytest.raises(InputError, match="plain islpy has replaced islpy-barvinok"):
        total([i, j], [], 1, 1)


def test_boxes_need_neither_isl_nor_sympy():
    script = """
import sys
from estimator.polyhedra.sums import total
from estimator.symbolic.values import Index
assert total([Index.of(0, 0, 10**9), Index.of(1, 1, 10**9)], [], 2, 65536)[-1] == 2 * 10**18
assert not {"islpy", "sympy", "estimator.polyhedra.barvinok"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
