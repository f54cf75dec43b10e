"""The parts of the simulation against plain loops, and its samples against a whole trace."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from estimator.cost.cache import lru, simulation
from estimator.cost.cache.sets import Orbits, Sieve
from tests.cost.cache.test_misses import elimination, product, simulated
from tests.support.timed import timed

quick = settings(max_examples=60, derandomize=True, deadline=None)
sieves = st.builds(Sieve, st.sampled_from([1, 2, 8, 64]), st.just(64), st.sampled_from([32, 64]))


@given(st.lists(st.integers(0, 40), max_size=200), st.integers(1, 5), st.integers(1, 4))
@quick
def test_the_cache_is_lru(lines, sets, ways):
    held, missed = [[] for _ in range(sets)], []
    for at, line in enumerate(lines):
        stack = held[line % sets]
        missed += [at] * (line not in stack)
        stack[:] = [line, *(other for other in stack if other != line)][:ways]
    assert lru.missed(np.array(lines, dtype=np.int32), sets, ways).tolist() == missed


@given(sieves)
@quick
def test_a_sieve_keeps_one_line_of_each_group(sieve):
    addresses = np.arange(256) * sieve.line
    kept = addresses[sieve.keeps(addresses)]
    assert sieve.renumbered(kept).tolist() == list(range(256 // sieve.group))


@given(
    sieves,
    st.sampled_from([0, 8, -8, 24, 64, 1920, -2048, 4096, 8200]) | st.integers(-9000, 9000),
    st.lists(st.tuples(st.integers(10**7, 10**8), st.integers(0, 700)), min_size=1, max_size=3),
)
@quick
def test_orbits_meet_just_the_lines_that_are_kept(sieve, step, runs):
    expected = [
        (run, at)
        for run, (start, count) in enumerate(runs)
        for at in np.flatnonzero(sieve.keeps(start + step * np.arange(count)))
    ]
    found = Orbits(sieve, step).met(*np.array(runs).T)
    assert list(zip(*found, strict=True)) == expected


@pytest.mark.parametrize("body", [product(56), elimination(100)], ids=["product", "triangle"])
def test_a_tenth_of_a_trace_gives_its_misses(body, monkeypatch):
    monkeypatch.setattr(simulation, "USUAL_LENGTH", 50_000)
    assert timed(*body).program.cache_misses == pytest.approx(simulated(body), rel=0.05)
