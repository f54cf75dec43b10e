"""Cache misses against cachegrind's, for a compiled kernel and its skeleton."""

import subprocess

import pytest

from estimator.machine.loading import load
from tests.support.oracles import require
from tests.support.timed import array, block, loop, timed

PROGRAM = """
double a[N][N] __attribute__((aligned(4096))), x[N] __attribute__((aligned(4096))), total;
__attribute__((noinline)) void kernel(void) {
    double sum = 0;
    for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) sum += a[i][j] * x[j];
    for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) sum += a[j][i];
    total = sum;
}
int main(void) { kernel(); }
"""


def measured(folder, n):
    (folder / "k.c").write_text(PROGRAM)
    subprocess.run([require("gcc"), "-O1", f"-DN={n}", "k.c"], cwd=folder, check=True)
    caches = ["--cache-sim=yes", "--D1=8192,8,64", "--LL=131072,16,64"]
    tool = [require("valgrind"), "--tool=cachegrind", *caches, "--cachegrind-out-file=out"]
    subprocess.run([*tool, "./a.out"], cwd=folder, check=True, capture_output=True)
    lines = (folder / "out").read_text().splitlines()
    events = next(line for line in lines if line.startswith("events:")).split()[1:]
    counts = dict(
        zip(events, map(int, lines[lines.index("fn=kernel") + 1].split()[1:]), strict=True)
    )
    return {"L1": counts["D1mr"] + counts["D1mw"], "L2": counts["DLmr"] + counts["DLmw"]}


@pytest.mark.parametrize("n", [256, 301])
def test_rows_then_columns(tmp_path, n):
    a, x = array(n, n), array(n)
    rows = loop(n, lambda i: loop(n, lambda j: block(a(i, j), x(j))))
    columns = loop(n, lambda i: loop(n, lambda j: block(a(j, i))))
    # Like cachegrind's, milan's private caches do not hash addresses.
    sizes = "{L1: {size: 8 KiB}, L2: {size: 128 KiB, ways: 16}, L3: null}"
    (tmp_path / "m.yaml").write_text(f"format_version: 1\nextends: milan\ncaches: {sizes}\n")
    predicted = timed(rows, columns, machine=load(str(tmp_path / "m.yaml"))).program.cache_misses
    assert predicted == pytest.approx(measured(tmp_path, n), rel=0.05)
