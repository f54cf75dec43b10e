"""Compares predicted with measured times of OpenMP kernels on two threads, at -O2.

    python benchmarks/two_threads.py --machine FILE [--own-kernels] [WORD]

FILE is from `p3t calibrate --cc gcc`. It runs the kernels of thread_kernels/ whose names hold WORD.
The exit status is 1 unless the median errors of the time and of the speed-up are at most 10%.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from node_time import FOLDER, Kernel, build, measure, predict
from own_kernels import summary, with_kernels

from estimator.calibrate.results import settled

ROUNDS = 25


def measured(programs: list[Path]) -> list[tuple[float, float]]:
    """Each program's seconds on one thread and on two, taken in turn."""
    samples: list[tuple[list[float], list[float]]] = [([], []) for _ in programs]
    for turn in range(2 * ROUNDS):
        os.environ.update(OMP_NUM_THREADS=str(turn % 2 + 1), OMP_PROC_BIND="true")
        for both, times in zip(samples, measure(programs, 1), strict=True):
            both[turn % 2].extend(times)
    return [(settled(one), settled(two)) for one, two in samples]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--machine", type=Path, metavar="FILE", required=True)
    parser.add_argument("--own-kernels", action="store_true", help="time each one's nests first")
    asked = parser.parse_args()
    files = sorted(
        one for one in FOLDER.with_name("thread_kernels").iterdir() if asked.word in one.stem
    )
    kernels = [Kernel(file.stem, "kernel", (file, FOLDER / "main.c"), {}) for file in files]
    if not kernels:
        parser.error("no kernel has such a name")
    print(f"{'kernel':18} {'measured':>11} {'error':>6} {'speed-up':>9} {'predicted':>9}")
    times, speed_ups = [], []
    with tempfile.TemporaryDirectory() as name:
        programs = [build(kernel, Path(name), ["-O2", "-fopenmp"]) for kernel in kernels]
        for kernel, (one, two) in zip(kernels, measured(programs), strict=True):
            machine = asked.machine
            if asked.own_kernels:
                machine = with_kernels(kernel, machine, Path(name), "--quick", "--threads", "2")
            alone, both = (predict(kernel, machine, threads).time.total for threads in (1, 2))
            times.append(both / two - 1)
            speed_ups.append(alone / both / (one / two) - 1)
            print(
                f"{kernel.name:18} {two * 1e3:8.3f} ms {times[-1]:+6.0%} {one / two:9.2f}"
                f" {alone / both:9.2f}",
                flush=True,
            )
    print(f"time on two threads: {summary(times)}\nspeed-up: {summary(speed_ups)}")
    return any(statistics.median(map(abs, errors)) > 0.1 for errors in (times, speed_ups))


if __name__ == "__main__":
    sys.exit(main())
