"""Seeded random nests: whatever the subscripts, the misses lie between what is certain."""

import random

import pytest

from estimator.skeleton.nodes import If
from estimator.symbolic.algebra import add, floordiv, floormod, le, mul
from tests.support.timed import addresses, array, block, loop, timed


def subscript(draw, indices):
    value = draw.randrange(3)
    for index in draw.sample(indices, draw.randint(0, min(2, len(indices)))):
        forms = [index, index, index, mul(index, 2), add(mul(index, -1), 12)]
        value = add(value, draw.choice([*forms, floormod(index, 3), floordiv(index, 2)]))
    return value


def statements(draw, arrays, indices):
    nodes = []
    for _ in range(draw.randint(1, 2)):
        if len(indices) == 3 or (indices and draw.random() < 0.3):
            picked = draw.choices(arrays, k=draw.randint(1, 4))
            node = block(*(a(subscript(draw, indices), subscript(draw, indices)) for a in picked))
        else:
            trips = draw.choice([draw.randint(1, 12), 12, *indices[-1:]])
            node = loop(trips, lambda i: statements(draw, arrays, [*indices, i]))
        guarded = indices and draw.random() < 0.15
        nodes.append(If((le(draw.choice(indices), 3),), (node,)) if guarded else node)
    return nodes


@pytest.mark.parametrize("seed", range(30))
def test_misses_are_at_most_the_accesses_and_near_the_lines_touched(seed):
    draw = random.Random(seed)
    body = statements(draw, [array(50, 50), array(50, 64)], [])
    trace = [address // 64 for part in addresses(body, {}) for address in part.tolist()]
    misses = timed(*body).program.cache_misses
    assert misses["L2"] <= misses["L1"] <= len(trace)
    # Everything fits in L2. Partly filled boxes make its count rough on shapes as odd as these.
    assert len(set(trace)) / 2 <= misses["L2"] <= 2 * len(set(trace))
