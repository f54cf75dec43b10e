import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from estimator.symbolic.accumulation import accumulate

TIMES = 5000
REALS = st.floats(-300, 300, width=32) | st.sampled_from([0.0, 2.0**24, -(2.0**-10), 2.0**53])


@settings(max_examples=200)
@given(REALS, REALS, st.sampled_from([4, 8]))
@example(2.0**24 + 2, 3.0, 4)  # every sum is a tie
@example(0.0, 0.1, 8)
def test_it_rounds_as_adding_one_at_a_time_does(start, step, size):
    terms = np.array([start, *[step] * TIMES], dtype=f"f{size}")
    expected = np.add.accumulate(terms)
    assert np.array_equal(accumulate(start, step, size, np.arange(TIMES + 1)), expected)


def test_a_sum_stalls_once_its_step_is_too_small():
    assert accumulate(0.0, 1.0, 4, 10**15) == 2**24
