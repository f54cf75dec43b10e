"""Cache misses against closed forms and against an LRU cache simulated access by access."""

import numpy as np
import pytest

from estimator.ir.nodes import Workshare
from estimator.skeleton.nodes import If
from estimator.symbolic.algebra import add, eq, floordiv, floormod, minimum, mul, sub
from tests.support.timed import addresses, array, block, each, loop, round_machine, routine, timed


def simulated(body):
    lines = (np.concatenate(list(addresses(body, {}))) // 64).tolist()
    misses = {}
    for name, cache in round_machine().caches.items():
        count, ways = cache.sets, cache.ways
        sets, missed = [{} for _ in range(count)], []
        for line in lines:
            held = sets[line % count]
            if held.pop(line, None) is None:
                missed.append(line)
                if len(held) == ways:
                    del held[next(iter(held))]
            held[line] = True
        misses[name], lines = len(missed), missed
    return misses


def nest(trips, body):
    """Loops inside one another. A trip count may be a function of the outer indices."""

    def inside(indices):
        if len(indices) == len(trips):
            return body(*indices)
        count = trips[len(indices)]
        return loop(count(*indices) if callable(count) else count, lambda i: inside([*indices, i]))

    return inside([])


def product(n):
    a, b, c = array(n, n), array(n, n), array(n, n)
    return [nest([n, n, n], lambda i, j, k: block(a(i, k), b(k, j), c(i, j, write=True)))]


def columns(rows, width):
    a = array(rows, width)
    return [nest([width, rows], lambda j, i: block(a(i, j)))]


def column_pairs(rows, width):
    """Each column fills half of the sets: the same half as the other one, half of the time."""
    a = array(rows, width)
    return [nest([32, width, rows], lambda i, j, k: block(a(k, i), a(k, j)))]


def star(a, *at):
    shifted = [
        a(*(add(i, 1 + step * (axis == moved)) for axis, i in enumerate(at)))
        for moved in range(len(at))
        for step in (-1, 1)
    ]
    return [*shifted, a(*(add(i, 1) for i in at))]


def jacobi(steps, *shape):
    a, b = array(*shape), array(*shape)

    def sweep(old, new):
        inner = [n - 2 for n in shape]
        return nest(inner, lambda *at: block(*star(old, *at), new(*(add(i, 1) for i in at))))

    return [loop(steps, lambda _: [sweep(a, b), sweep(b, a)])]


def flat_stencil(n, width):
    a = array(n + 2 * width)
    return [loop(n, lambda i: block(a(i), a(add(i, width)), a(add(i, 2 * width))))]


def triangle(n):
    a, x = array(n, n), array(n)
    return [nest([n, lambda i: add(i, 1)], lambda i, j: block(a(i, j), x(j)))]


def elimination(n):
    a = array(n, n)

    def update(k, i, j):
        i, j = add(add(k, 1), i), add(add(k, 1), j)
        return block(a(i, k), a(k, j), a(i, j))

    return [nest([n, lambda k: sub(n - 1, k), lambda k, _: sub(n - 1, k)], update)]


def tiled_transpose(n, tile):
    a, b, tiles = array(n, n), array(n, n), -(-n // tile)

    def move(ii, jj, i, j):
        i, j = add(mul(ii, tile), i), add(mul(jj, tile), j)
        return block(a(i, j), b(j, i, write=True))

    def left(outer):
        return minimum(tile, sub(n, mul(outer, tile)))

    return [nest([tiles, tiles, lambda ii, _: left(ii), lambda _, jj, __: left(jj)], move)]


def two_buffers(steps, n):
    a = array(2, n)
    return [
        nest([steps, n], lambda t, i: block(a(floormod(t, 2), i), a(floormod(add(t, 1), 2), i)))
    ]


def coarsening(n):
    fine, coarse = array(n), array(n)
    return [nest([3, n], lambda _, i: block(fine(i), coarse(floordiv(i, 2))))]


def many_streams(count):
    arrays = [array(1000) for _ in range(count)]
    return [loop(1000, lambda i: block(*(a(i) for a in arrays)))]


def planes_written_out(count):
    a = array(count + 1, 20, 30)
    planes = [
        nest([20, 25], lambda j, i, k=k: block(a(k, j, i), a(k + 1, j, i))) for k in range(count)
    ]
    return [loop(2, lambda _: planes)]


def rare_output():
    a, log = array(500), array(30000)

    def step(t):
        output = If((eq(floormod(t, 50), 0),), (loop(30000, lambda i: block(log(i))),))
        return [loop(500, lambda i: block(a(i))), output]

    return [loop(200, step)]


NESTS = {
    "product in L1": lambda: product(15),
    "product in L2": lambda: product(50),
    "product with conflicts": lambda: product(64),
    "columns that stay": lambda: columns(60, 264),
    "columns that conflict": lambda: columns(60, 256),
    "pairs of columns": lambda: column_pairs(56, 144),
    "columns too long": lambda: columns(300, 99),
    "rows that stay": lambda: jacobi(2, 100, 150),
    "rows too long": lambda: jacobi(2, 20, 900),
    "steps that stay": lambda: jacobi(20, 20, 20),
    "planes": lambda: jacobi(2, 20, 30, 35),
    "near neighbours": lambda: flat_stencil(30000, 100),
    "far neighbours": lambda: flat_stencil(30000, 2000),
    "triangle": lambda: triangle(300),
    "elimination": lambda: elimination(90),
    "tiles": lambda: tiled_transpose(200, 16),
    "two buffers that stay": lambda: two_buffers(50, 400),
    "two buffers": lambda: two_buffers(20, 3000),
    "half steps": lambda: coarsening(4000),
    "streams within the ways": lambda: many_streams(8),
    "streams beyond the ways": lambda: many_streams(10),
    "planes written out": lambda: planes_written_out(70),
    "rare output": rare_output,
}


@pytest.mark.parametrize("name", NESTS)
def test_misses_agree_with_simulation(name):
    body = NESTS[name]()
    assert timed(*body).program.cache_misses == pytest.approx(simulated(body), rel=0.1)


def test_a_stream_misses_once_a_line_at_any_size():
    a = array(8 * 10**12)
    misses = timed(loop(8 * 10**12, lambda i: block(a(i)))).program.cache_misses
    assert misses == {"L1": 10**12, "L2": 10**12}


def test_arrays_too_large_for_a_trace_are_left_to_footprints():
    a, b = array(2**60), array(2**60)
    misses = timed(loop(8000, lambda i: block(a(i), b(i)))).program.cache_misses
    assert misses == {"L1": 2000, "L2": 2000}


def test_a_later_nest_finds_what_an_earlier_one_left():
    a = array(4000)
    first, second = (loop(4000, lambda i: block(a(i))) for _ in range(2))
    regions = timed(first, routine(second)).regions
    assert regions[first.region].cache_misses == {"L1": 500, "L2": 500}
    assert regions[second.region].cache_misses == {"L1": 500, "L2": 0}


def test_ranks_on_a_node_share_its_last_level():
    a = array(4000)
    body = nest([10, 4000], lambda _, i: block(a(i)))
    assert timed(body, ranks=8, per_node=2).program.cache_misses["L2"] == 8 * 500
    assert timed(body, ranks=8, per_node=8).program.cache_misses["L2"] == 8 * 5000


def test_threads_bring_their_own_first_levels():
    a = array(3200)
    body = loop(10, lambda _: loop(3200, lambda i: block(a(i)), workshare=Workshare()))
    assert timed(body).program.cache_misses["L1"] == 4000
    assert timed(body, threads=4).program.cache_misses["L1"] == 400


def test_indirect_accesses_hit_as_often_as_the_array_fits():
    x = array(4096)  # four times L1
    timing = timed(loop(10**6, lambda _: block(x(0, indirect=True))))
    assert timing.program.cache_misses == pytest.approx({"L1": 750_000, "L2": 512}, rel=0.01)
    assert [one.code for one in timing.assumptions] == ["indirect-access"]


def test_each_class_of_ranks_has_its_own_misses_and_junk_is_ignored():
    a = array(8000)
    trips = each([8000, 800, -(2**62), 2**62])
    body = If((each([1, 1, 0, 0]),), (nest([10, trips], lambda _, i: block(a(i))),))
    assert timed(body, ranks=4).program.cache_misses == {"L1": 10_000 + 100, "L2": 1000 + 100}


def test_many_unlike_ranks_are_scaled_by_their_work():
    a, sizes = array(10**8), [80_000 + 8 * rank for rank in range(5000)]
    misses = timed(loop(each(sizes), lambda i: block(a(i))), ranks=5000).program.cache_misses
    assert misses["L2"] == pytest.approx(sum(sizes) / 8, rel=0.01)


def test_work_that_only_some_rank_does_still_misses():
    arrays = [array(800 * (rank + 1)) for rank in range(7)]
    tasks = [loop(800 * (rank + 1), lambda i, a=a: block(a(i))) for rank, a in enumerate(arrays)]
    body = [
        If((each(int(at == rank) for at in range(7)),), (task,)) for rank, task in enumerate(tasks)
    ]
    regions = timed(*body, ranks=7).regions
    assert [regions[task.region].cache_misses["L2"] for task in tasks] == [*range(100, 800, 100)]
