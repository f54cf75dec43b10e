"""The examples, compiled and run: p3t's counts must be exactly the real ones."""

from pathlib import Path

import pytest
import sympy

from estimator import estimate
from tests.support.real_runs import count_mpi, gcov_lines, mpi_counts

EXAMPLES = Path(__file__).parent.parent / "examples"
ADVECTION = ["settings.f90", "field.f90", "main.f90"]


@pytest.mark.parametrize(
    ("folder", "sources", "ranks", "arguments"),
    [
        (".", ["heat2d.c"], 6, ["101", "3"]),
        (".", ["wavefront.f"], 4, []),
        ("advection", ADVECTION, 3, []),
    ],
)
def test_communication_is_that_of_a_real_run(folder, sources, ranks, arguments, monkeypatch):
    monkeypatch.chdir(EXAMPLES / folder)
    real = count_mpi(sources, ranks, arguments)
    result = estimate(*sources, ranks=ranks, arguments=arguments, by_rank=True)
    assert any(real["messages_by_rank"])
    assert mpi_counts(result) == real
    assert not result.totals.assumed


@pytest.mark.parametrize(
    ("folder", "sources", "ranks", "arguments", "bodies", "flops"),
    [
        # `bodies` gives, for a loop's line, a line that runs once in each of its iterations;
        # `flops` gives those written on each line.
        (".", ["heat2d.c"], 2, ["31", "4"], {50: 51, 70: 71, 73: 74}, {51: 4, 52: 1, 53: 2}),
        (
            ".",
            ["cholesky.c"],
            1,
            [],
            {11: 19, 12: 15, 13: 14, 17: 18, 25: 28, 26: 27},
            {14: 2, 15: 1, 18: 2, 19: 1},
        ),
        (".", ["wavefront.f"], 1, [], {16: 20, 17: 18}, None),
        ("advection", ["settings.f90", "field.f90", "main.f90"], 2, [], {17: 18}, None),
    ],
)
def test_iterations_are_gcovs(folder, sources, ranks, arguments, bodies, flops, monkeypatch):
    monkeypatch.chdir(EXAMPLES / folder)
    file = sources[-1]
    ran = gcov_lines(sources, arguments, ranks)
    result = estimate(*sources, ranks=ranks, arguments=arguments)
    iterations = {loop.line: loop.iterations for loop in result.loops if loop.file == file}
    assert {line: iterations[line] for line in bodies} == {
        line: ran[file, body] for line, body in bodies.items()
    }
    if flops:
        assert result.totals.flops == sum(each * ran[file, line] for line, each in flops.items())


def test_the_formula_is_choleskys():
    result = estimate(EXAMPLES / "cholesky.c", symbols=["N"])
    n = sympy.Symbol("N")
    formula = sympy.parse_expr(result.totals.formulas["flops"], {"N": n})
    assert sympy.expand(formula - n * (n + 1) * (2 * n + 1) / 6) == 0
    assert result.symbols == {"N": 200}
