from hypothesis import given
from hypothesis import strategies as st

from estimator.skeleton.folding import fold
from estimator.skeleton.nodes import Compute, Loop, Operations


def blocks(numbers):
    return [(Compute(Operations(add=number), ()),) for number in numbers]


def unrolled(block):
    for node in block:
        if isinstance(node, Loop):
            yield from list(unrolled(node.body)) * node.index.trips
        else:
            yield node.operations.add


def size(block):
    return sum(1 + size(node.body) if isinstance(node, Loop) else 1 for node in block)


@given(st.lists(st.tuples(st.lists(st.integers(0, 2), max_size=4), st.integers(1, 5)), max_size=6))
def test_folding_loses_nothing(stretches):
    numbers = [number for pattern, repeats in stretches for number in pattern * repeats]
    assert list(unrolled(fold(blocks(numbers), "owner"))) == numbers


def test_rare_steps_fold_into_an_outer_loop():
    assert size(fold(blocks(([0] * 99 + [1]) * 50), "owner")) == 4
