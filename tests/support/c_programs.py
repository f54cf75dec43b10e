"""Run a C program with gcc and evaluate it with p3t, and compare what its CHECKs saw.

`CHECK(e)` is a loop whose trip count comes from `e`, so its line's iterations show the value.
"""

import subprocess
from collections import Counter
from contextlib import chdir

from estimator.cost.counts import count
from estimator.evaluate.options import Options
from estimator.evaluate.program import evaluate
from estimator.frontends.c.reader import read
from estimator.frontends.source import Source
from tests.support.oracles import require

_HEADERS = "assert complex ctype errno getopt math stdarg stdbool stddef stdint stdio stdlib string"
PRELUDE = "".join(f"#include <{name}.h>\n" for name in [*_HEADERS.split(), "unistd", "sys/stat"])
PRELUDE += r"""
#define TRIPS(...) ((long)(__VA_ARGS__) % 10007 + 10007)
#ifdef ORACLE
#define CHECK(...) printf("\nCHECK %d %ld\n", __LINE__, TRIPS(__VA_ARGS__))
#else
#define CHECK(...) for (long k_ = 0, n_ = TRIPS(__VA_ARGS__); k_ < n_; k_++) sink += 1.0
#endif
double sink;
static int hash(const char *s) { int h = 0; while (*s) h = (h * 31 + *s++) % 9973; return h; }
"""


def skeleton_of(folder, text, argv=()):
    (folder / "a.c").write_text(PRELUDE + text)
    with chdir(folder):
        units = read([Source(folder / "a.c")], lambda _: None)
        return evaluate(units, Options(argv=tuple(argv)), lambda _: None)


def agree_with_gcc(folder, text, argv=()):
    gcc = require("gcc")
    regions = count(skeleton_of(folder, text, argv)).regions
    subprocess.run([gcc, "-w", "-DORACLE", "a.c", "-lm"], cwd=folder, check=True)
    run = subprocess.run(["./a.out", *argv], cwd=folder, check=True, capture_output=True, text=True)
    expected, found = Counter(), Counter()
    for line in run.stdout.splitlines():
        if line.startswith("CHECK "):
            expected[int(line.split()[1])] += int(line.split()[2])
    for region, tally in regions.items():
        if tally.iterations.sum() > 1000:
            found[region.span.line] += -1 if "iterations" in tally.assumed else tally.iterations[0]
    lines = (PRELUDE + text).splitlines()
    wrong = [
        f"{lines[at - 1].strip()}: gcc {expected[at] - 10007}, p3t {found[at] - 10007}"
        for at in sorted(expected | found)
        if expected[at] != found[at]
    ]
    assert expected
    assert not wrong, "\n".join(wrong)
