"""Measures how long p3t takes, and its peak memory.

    python benchmarks/speed.py                      the examples
    python benchmarks/speed.py PATH... [OPTIONS]    any program, with `p3t estimate`'s options

A cold run starts with an empty cache of parsed files. Each figure is the median of three runs.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import estimator

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
RUNS = 3
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    """CPU time includes child processes; memory is that of the largest one."""

    wall: float
    cpu: float
    megabytes: float


def run(words: list[str], cache: str) -> Usage:
    command = [sys.executable, "-m", "estimator.cli", "estimate", *words]
    environment = {**os.environ, "P3T_CACHE_DIR": cache}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as child:
        _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"p3t estimate {' '.join(words)} failed")
    wall = time.perf_counter() - start
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * MAXRSS_UNIT / 1e6)


def measure(title: str, words: list[str]) -> Usage:
    """Prints a cold and a warm row, and returns the cold one."""
    runs: dict[str, list[Usage]] = {"cold": [], "warm": []}
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            for usages in runs.values():
                usages.append(run(words, cache))
    medians = {
        state: Usage(*map(statistics.median, zip(*usages, strict=True)))
        for state, usages in runs.items()
    }
    for state, (wall, cpu, megabytes) in medians.items():
        print(f"{title:36} {state:5} {wall:7.2f} {cpu:7.2f} {megabytes:8.0f}", flush=True)
    return medians["cold"]


def main(words: list[str]) -> None:
    if words[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return
    compileall.compile_dir(estimator.__path__[0], quiet=1)  # as pip does for an installed package
    print(f"{'program':36} {'cache':5} {'wall s':>7} {'CPU s':>7} {'peak MB':>8}", flush=True)
    if words:
        measure(words[0][-36:], words)
        return
    kernel = str(EXAMPLES / "cholesky.c")
    measure("cholesky.c", [kernel])
    measure("cholesky.c --symbol N", [kernel, "--symbol", "N"])
    measure("wavefront.f -n 16", [str(EXAMPLES / "wavefront.f"), "-n", "16"])
    heat = [str(EXAMPLES / "heat2d.c"), "-n", "64", "--"]
    small = measure("heat2d.c -n 64 -- 1024 100", [*heat, "1024", "100"])
    large = measure("heat2d.c -n 64 -- 1024000 100000", [*heat, "1024000", "100000"])
    print(
        f"1,000 times the side and the steps: {large.wall / small.wall:.2f} times as long"
        f" ({large.cpu / small.cpu:.2f} in CPU time)"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
