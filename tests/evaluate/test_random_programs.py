"""Random rank-guarded programs against gcc, which runs them once for each rank."""

import pytest

from estimator import estimate
from tests.support.random_programs import disagreements, real_counts, write_program


def compare(seed, data, folder):
    path, ranks = folder / "program.c", 1 + seed % 4
    path.write_text(write_program(seed, data))
    result = estimate(path, ranks=ranks, by_rank=True)
    return result, disagreements(result, real_counts(path, ranks))


@pytest.mark.parametrize("seed", [*range(18, 31), *range(32, 40), *range(41, 50)])
def test_a_program_without_data_is_counted_exactly(seed, tmp_path):
    result, wrong = compare(seed, False, tmp_path)
    assert not wrong
    assert not result.totals.assumed


@pytest.mark.parametrize("seed", [40, 82, 85, 87])
def test_a_count_that_evaluation_gives_up_on_is_marked(seed, tmp_path):
    assert not compare(seed, False, tmp_path)[1]


@pytest.mark.parametrize("seed", [70, 85, *range(42, 46), *range(50, 56)])
def test_a_count_that_data_changes_is_marked(seed, tmp_path):
    assert not compare(seed, True, tmp_path)[1]
