"""Misses by array, limits of reuse, cliffs and advice, as a user of the API sees them."""

import json

import pytest
import sympy

from estimator import estimate
from estimator.reports import json_report, text_report
from estimator.reports.terminal import Screen

STENCIL = """
double u[300][N], v[300][N];
int main(void) {
  for (int i = 1; i < 299; i++)
    for (int j = 1; j < N - 1; j++)
      v[i][j] = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1];
}
"""
COLUMNS = """
double a[N][N], b[N][N], x[N], s, t; int k, at[N];
double f(double);
void nest(double *p) {
  for (int j = 1; j < N - 1; j++) {
    BEFORE;
    for (int i = 1; i < LAST; i++) { BODY; }
  }
}
int main(void) { nest(&a[5][5]); }
"""
FORTRAN = """
program p
  real(8), allocatable :: a(:, :)
  allocate(a(1024, 300))
  call sweep(a, 1024, 300)
end
subroutine sweep(a, m, n)
  real(8) a(m, n), t
  do i = 1, m
    do j = 1, n
      t = a(i, j)
      a(i, j) = t * t
    end do
  end do
end
"""


@pytest.fixture
def run(tmp_path):
    def run(text, suffix=".c", options=None, **defines):
        (file := tmp_path / f"k{suffix}").write_text(text)
        return estimate(file, defines=defines, **{"machine": "milan", **(options or {})})

    return run


def changes(result):
    return {advice.code.removeprefix("cache-"): advice for advice in result.advice}


def test_arrays_add_up_to_each_regions_misses(run):
    result = run(STENCIL, options={"ranks": 3}, N=2000)
    for part in (result.totals, *result.loops, *result.routines):
        for level, misses in part.cache_misses.items():
            assert sum(one.cache_misses[level] for one in part.arrays) == pytest.approx(
                misses, abs=6
            )
    u, v = result.totals.arrays
    rows = 3 * 2000 / 8
    assert (u.name, v.name) == ("u", "v")
    assert u.first_touch["L1"] == pytest.approx(300 * rows, rel=0.01)
    assert u.capacity["L1"] == pytest.approx(2 * 297 * rows, rel=0.01)
    assert (u.capacity["L2"], u.write_backs["L1"]) == (0, 0)
    assert v.write_backs["L1"] == pytest.approx(298 * rows, rel=0.01)


def test_misses_triple_across_the_stated_limit(run):
    reuse = run(STENCIL, options={"symbols": ["N"]}, N=500).loops[0].reuse
    n = sympy.Symbol("N")
    assert sympy.parse_expr(reuse.formula, {"N": n}) == 4 * 8 * n
    assert (reuse.arrays, reuse.level, reuse.limits["L1"]) == (("u",), "L1", "N <= 1024")
    for size, times, level in ((900, 1, "L1"), (1250, 3, "L2")):
        result = run(STENCIL, N=size)
        assert result.totals.arrays[0].cache_misses["L1"] == pytest.approx(
            times * 300 * size / 8, rel=0.05
        )
        reuse = result.loops[0].reuse
        assert (reuse.level, reuse.formula, reuse.sizes) == (level, "32*n_j", {"n_j": size - 2})


def test_a_shared_cache_has_a_lower_limit_for_each_rank(run):
    alone, crowded = (run(STENCIL, options={"ranks": n}, N=500).loops[0].reuse for n in (1, 128))
    assert alone.limits == {"L1": "n_j <= 1024", "L2": "n_j <= 16384", "L3": "n_j <= 1048576"}
    assert crowded.limits == {**alone.limits, "L3": "n_j <= 131072"}


def test_a_cliff_is_announced_only_nearby_and_with_its_height(run):
    assert not run(STENCIL, N=600).advice
    assert "cliff" not in changes(run(STENCIL, N=2000))
    cliff = changes(run(STENCIL, N=900))["cliff"]
    beyond = run(STENCIL, N=1500).totals.cache_misses["L1"] * 900 / 1500
    assert cliff.span.line == 4
    assert cliff.cache_misses_after["L1"] == pytest.approx(beyond, rel=0.05)


def columns(run, body, before="", last="N - 1", n=701):
    return run(COLUMNS, BODY=body, BEFORE=before, LAST=last, N=n)


@pytest.mark.parametrize(
    ("body", "before", "proviso"),
    [
        ("a[i][j] = a[i - 1][j] + a[i][j - 1]", "", ""),
        ("t = a[i][j]; a[i][j] = t * t", "", ""),
        ("s += a[i][j]", "", "; this reorders the sum into `s`"),
        (
            "x[j] += a[i][j]",
            "x[j] = 0",
            ", with the statements between the loops in nests of their own",
        ),
    ],
)
def test_a_legal_interchange_leaves_one_miss_for_each_line(run, body, before, proviso):
    advice = changes(columns(run, body, before))["interchange"]
    assert advice.change == f"nest the loops in the order `i`, `j`{proviso}"
    assert advice.cache_misses_after["L1"] == pytest.approx(700 * 700 / 8, rel=0.05)


@pytest.mark.parametrize(
    "nest",
    [
        {"body": "a[i][j] = a[i + 1][j - 1]"},
        {"body": "a[i][j] = t; t = b[i][j]"},
        {"body": "s = s / 2 + a[i][j]"},
        {"body": "s += a[i][j]; b[i][j] = s"},
        {"body": "if (a[i][j] > 0) t = a[i][j]"},
        {"body": "a[i][j] += t; t += 1", "before": "t = 0"},
        {"body": "a[i][j] = x[0]", "before": "x[0] = j"},
        {"body": "a[i][j] = f(a[i][j])"},
        {"body": "a[i][j] += *p"},
        {"body": "x[at[i]] = a[i][j]"},
        {"body": "if (a[i][j] < 0) break; a[i][j] = 1"},
        {"body": "a[i][j] = 1", "last": "j"},
    ],
    ids=str,
)
def test_a_nest_that_must_keep_its_order_is_not_reordered(run, nest):
    result = columns(run, **nest, n=1501)
    assert result.totals.cache_misses["L1"] > 500_000
    assert not changes(result).keys() & {"interchange", "tiling"}


def test_fortran_gets_the_order_and_the_padding_that_help(run):
    found = changes(run(FORTRAN, ".f90"))
    assert found["interchange"].change == "nest the loops in the order `j`, `i`"
    assert found["padding"].change == "pad the rows of `a` from 8,192 to 8,256 bytes"
    padded = run(FORTRAN.replace("1024", "1032").replace("1, m", "1, 1024"), ".f90")
    assert found["padding"].cache_misses_after == pytest.approx(
        padded.totals.cache_misses, rel=0.05
    )
    assert not padded.advice


def test_a_transpose_is_tiled_and_the_reports_say_so(run):
    result = columns(run, "a[i][j] = b[j][i]")
    assert [*changes(result)] == ["tiling"]
    report = json.loads(json_report.render(result))
    (advice,) = report["advice"]
    assert advice["cache_misses_after"]["L1"] == pytest.approx(2 * 700 * 700 / 8, rel=0.05)
    assert advice["line"] == 5
    assert report["loops"][0]["reuse"]["limits"]["L1"] == "n_i <= 455"
    assert report["totals"]["arrays"][0]["name"] == "a"
    text = " ".join(text_report.render(result, Screen()).split())
    assert f"= help: {advice['change']}: L1 misses go from 550k to 12" in text
    assert "reuses a from L2 needs 72*n_i bytes" in text
    assert "L1 489k 13% 87% 0% 488k a" in text
