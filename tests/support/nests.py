"""Random loop nests, as plain trees that can be both built into values and run directly."""

import itertools
import operator
from functools import cache

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from estimator.symbolic import algebra
from estimator.symbolic.values import Chance, Index, by_rank, poly

RANKS = 6
PROBABILITIES = (0.25, 0.5)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # shrinking a nest takes minutes
        suppress_health_check=HealthCheck,
    )


def _truncated(a, b):
    return int(a / b)


# For each operation: how p3t builds it, and what it means.
OPERATIONS = {
    "add": (algebra.add, operator.add),
    "sub": (algebra.sub, operator.sub),
    "mul": (algebra.mul, operator.mul),
    "min": (algebra.minimum, min),
    "max": (algebra.maximum, max),
    "floordiv": (algebra.floordiv, operator.floordiv),
    "floormod": (algebra.floormod, operator.mod),
    "div": (algebra.div, _truncated),
    "mod": (algebra.mod, lambda a, b: a - b * _truncated(a, b)),
    "le": (algebra.le, lambda a, b: int(a <= b)),
    "eq": (algebra.eq, lambda a, b: int(a == b)),
    "not": (algebra.negation, lambda a: 1 - a),
    "and": (algebra.both, min),
    "or": (algebra.either, max),
    "select": (algebra.select, lambda condition, a, b: a if condition else b),
}


def _call(names, *args):
    return st.tuples(st.sampled_from(names.split()), *args)


@cache
def numbers(names, products=False):
    constants = st.integers(-3, 7)
    leaves = st.one_of(constants, *[st.sampled_from(names)] * 2)

    def larger(inner):
        return st.one_of(
            _call("add sub add sub min max", inner, inner),
            _call("mul", inner, inner if products else st.integers(-2, 3)),
            _call("floordiv floormod div mod", inner, st.sampled_from([2, 3, -2])),
            _call("select", _call("le", leaves, leaves), inner, inner),
        )

    return st.recursive(leaves, larger, max_leaves=3)


@cache
def truths(names, products=False, chances=False):
    tests = _call("le le eq", numbers(names, products), numbers(names, products))
    leaves = tests | st.sampled_from(["c0", "c1"]) if chances else tests
    return st.recursive(
        leaves, lambda inner: _call("not", inner) | _call("and or", inner, inner), max_leaves=3
    )


@cache
def trip_counts(names, products=False):
    shifted = _call("add", numbers(names, products), st.integers(0, 5))
    return (
        _call("min", _call("max", shifted, st.just(0)), st.just(40))
        if products
        else (_call("max", shifted, st.just(0)))
    )


@st.composite
def nests(draw, inputs=("rank",), products=False, chances=False):
    """The trips of indices i0, i1..., conditions, and a weight."""
    names, trips = inputs, []
    for depth in range(draw(st.integers(1, 3))):
        trips.append(draw(trip_counts(names, products)))
        names += (f"i{depth}",)
    conditions = draw(st.lists(truths(names, products, chances), max_size=2))
    return trips, conditions, draw(st.just(1) | numbers(names, products=True))


def build(tree, scope):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][0](*(build(arg, scope) for arg in tree[1:]))
    return scope.get(tree, tree)


def run(tree, scope):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][1](*(run(arg, scope) for arg in tree[1:]))
    return scope.get(tree, tree)


def outer_scope(**inputs):
    chances = {f"c{at}": poly(Chance.of(at, p, False)) for at, p in enumerate(PROBABILITIES)}
    return {"rank": by_rank(np.arange(RANKS)), **chances, **inputs}


def outcomes():
    """Each way that the chances can fall, with its probability."""
    for taken in itertools.product((0, 1), repeat=len(PROBABILITIES)):
        odds = [p if yes else 1 - p for yes, p in zip(taken, PROBABILITIES, strict=True)]
        yield {f"c{at}": yes for at, yes in enumerate(taken)}, float(np.prod(odds))


def built(nest, **inputs):
    """The indices, conditions and weight of a nest, as values."""
    scope, indices = outer_scope(**inputs), []
    for depth, trips in enumerate(nest[0]):
        indices.append(Index.of("loop", depth, build(trips, scope)))
        scope[f"i{depth}"] = poly(indices[-1])
    return indices, [build(tree, scope) for tree in nest[1]], build(nest[2], scope)


def brute_force(nest, scope, depth=0):
    trips, conditions, weight = nest
    if depth == len(trips):
        return run(weight, scope) if all(run(tree, scope) for tree in conditions) else 0
    values = range(run(trips[depth], scope))
    return sum(brute_force(nest, {**scope, f"i{depth}": at}, depth + 1) for at in values)
