"""An order or tiling that is allowed must keep every dependence, as enumeration finds them."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from estimator.cost.locality.bands import Band
from estimator.skeleton.nodes import Compute, Loop
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Index, poly
from tests.support.timed import array, block

TRIPS = 4
INDICES = tuple(Index.of("legality", depth, TRIPS) for depth in range(3))
ARRAYS = [array(12, 12), array(12, 12)]


def subscripts(depth):
    def made(start, factors):
        for index, factor in zip(INDICES, factors, strict=False):
            start = add(start, mul(poly(index), factor))
        return start

    factors = st.lists(st.sampled_from([0, 0, 1, 1, -1]), min_size=depth, max_size=depth)
    return st.builds(made, st.integers(4, 6), factors)


def blocks(depth):
    def made(array, row, column, write):
        return array(row, column, write=write)

    parts = st.sampled_from(ARRAYS), subscripts(depth), subscripts(depth), st.booleans()
    accesses = st.lists(st.builds(made, *parts), min_size=1, max_size=3)
    return accesses.map(lambda some: (block(*some),))


@st.composite
def bands(draw):
    depth = draw(st.integers(2, 3))
    before, after = (
        tuple(draw(st.just(()) | st.just(()) | blocks(at)) for at in range(1, depth))
        for _ in range(2)
    )
    return Band(INDICES[:depth], before, draw(blocks(depth)), after, frozenset())


def as_written(band):
    body = (Loop(band.indices[-1], band.body),)
    for index, before, after in reversed(
        [*zip(band.indices, band.before, band.after, strict=False)]
    ):
        body = (Loop(index, (*before, *body, *after)),)
    return body


def computed(body, at, memory):
    """Each write mixes all that its block has read, so a dependence that turns changes memory."""
    for node in body:
        if type(node) is Compute:
            value = 0
            for access in node.accesses:
                place = access.storage.number, int(evaluate(access.offset, at))
                value = hash((value, place, memory.get(place, 0)))
                if access.write:
                    memory[place] = value
        else:
            for number in range(node.index.trips):
                computed(node.body, {**at, node.index: number}, memory)
    return memory


@given(bands())
@settings(max_examples=80, derandomize=True, deadline=None)
def test_what_is_allowed_computes_the_same(band):
    truth = computed(as_written(band), {}, {})
    for order in permutations(range(len(band.indices))):
        if band.allows(order):
            assert computed(band.permuted(order), {}, {}) == truth
        if band.allows_tiles(order, order[1:]):
            assert computed(band.tiled(order, order[1:], 2), {}, {}) == truth


@pytest.mark.parametrize(
    ("row", "column", "allowed"),
    [(-1, 0, True), (0, -1, True), (-1, -1, True), (-1, 1, False), (1, -1, False), (4, -1, True)],
)
def test_only_a_dependence_that_runs_against_the_inner_loop_forbids_a_swap(row, column, allowed):
    a, i, j = ARRAYS[0], *(add(poly(index), 2) for index in INDICES[:2])
    body = (block(a(add(i, row), add(j, column)), a(i, j, write=True)),)
    assert Band(INDICES[:2], ((),), body, ((),), frozenset()).allows((1, 0)) == allowed
