"""Folding must never change a value: random expressions against plain integer arithmetic."""

from itertools import product

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from estimator.symbolic import algebra
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.ranges import extremes
from estimator.symbolic.solving import NEVER, first
from estimator.symbolic.values import Index, Unknown, by_rank, poly

RANKS, OUTER = 3, 9
I = Index.of("test", 0, OUTER)  # noqa: E741
J = Index.of("test", 1, algebra.add(poly(I), 1))
LEAVES = {"i": poly(I), "j": poly(J), "rank": by_rank(np.arange(RANKS))}
POINTS = [
    {"i": i, "j": j, "rank": rank}
    for i, rank in product(range(OUTER), range(RANKS))
    for j in range(i + 1)
]
MEANINGS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "minimum": min,
    "maximum": max,
    "le": lambda a, b: int(a <= b),
    "lt": lambda a, b: int(a < b),
    "eq": lambda a, b: int(a == b),
}
DIVISIONS = {
    "floordiv": lambda a, b: a // b,
    "floormod": lambda a, b: a % b,
    "div": lambda a, b: int(a / b),
    "mod": lambda a, b: a - b * int(a / b),
}


def trees(names):
    return st.recursive(
        st.sampled_from(names) | st.integers(-7, 7),
        lambda part: (
            st.tuples(st.sampled_from(list(MEANINGS)), part, part)
            | st.tuples(st.sampled_from(list(DIVISIONS)), part, st.sampled_from([-3, 1, 2, 3, 4]))
        ),
        max_leaves=7,
    )


def built(tree):
    if isinstance(tree, tuple):
        return getattr(algebra, tree[0])(built(tree[1]), built(tree[2]))
    return LEAVES.get(tree, tree)


def meant(tree, point):
    if isinstance(tree, tuple):
        return (MEANINGS | DIVISIONS)[tree[0]](meant(tree[1], point), meant(tree[2], point))
    return point.get(tree, tree)


@settings(max_examples=300)
@given(trees(["i", "j", "rank"]))
def test_a_value_means_its_expression_and_keeps_within_its_bounds(tree):
    value = built(tree)
    assume(not isinstance(value, Unknown))
    at = {name: np.array([point[name] for point in POINTS]) for name in LEAVES}
    expected = [meant(tree, point) for point in POINTS]
    assert np.all(evaluate(value, {I: at["i"], J: at["j"]}, at["rank"]) == np.array(expected))
    low, high = extremes(value)
    assert low <= min(expected) and max(expected) <= high


@given(trees(["i", "j", "rank"]), st.sampled_from(POINTS))
def test_substituting_is_evaluating(tree, point):
    value = algebra.substitute(built(tree), {I: point["i"], J: point["j"]})
    assume(not isinstance(value, Unknown))
    assert evaluate(value, {}, point["rank"]) == meant(tree, point)


@settings(max_examples=200)
@given(st.tuples(st.sampled_from(["le", "lt", "eq"]), *[trees(["i", "rank"])] * 2))
def test_the_first_iteration_that_meets_a_condition(tree):
    condition = built(tree)
    assume(not isinstance(condition, Unknown))
    found = first(condition, I, RANKS)
    for rank in range(RANKS):
        meeting = [i for i in range(OUTER) if meant(tree, {"i": i, "rank": rank})]
        assert min(evaluate(found, {}, rank), OUTER) == min([*meeting, OUTER])


def test_an_odd_counter_never_meets_an_even_end():
    index = Index.of("test", 0, NEVER)
    assert first(algebra.eq(algebra.add(algebra.mul(poly(index), 2), 1), 10), index, 1) == NEVER


def test_a_quotient_whose_bounds_pass_64_bits_stays_symbolic():
    far = Index.of("far", 0, 2**50)
    part = algebra.floormod(poly(far), 2**40)
    assert evaluate(algebra.floordiv(algebra.mul(part, part), 7), {far: 10}) == 14
