"""Compares measured times with those predicted after `p3t calibrate PATH...`, at -O2 on one core.

    python benchmarks/own_kernels.py --machine FILE [--polybench DIR] [--cflags=FLAGS] [WORD...]

FILE is from `p3t calibrate --cc gcc`, and the programs are those of node_time.py. The exit status
is 1 unless the median error is at most 5%.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from node_time import Kernel, build, measure, own, polybench, predict

from estimator.calibrate.results import settled


def with_kernels(kernel: Kernel, machine: Path, folder: Path, *options: str) -> Path:
    """A machine that extends this one with the times of a program's nests."""
    timed = folder / f"{kernel.name}.yaml"
    words = ["calibrate", *kernel.sources, "--cc", "gcc", "--machine", machine, "-o", timed]
    words += [f"-D{name}={value}" for name, value in kernel.defines.items()]
    words += [f"-I{one}" for one in kernel.include_dirs]
    command = [sys.executable, "-m", "estimator.cli", *map(str, words), *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return timed


def summary(errors: list[float]) -> str:
    sizes = [abs(error) for error in errors]
    close = statistics.mean(size <= 0.1 for size in sizes)
    return f"median error {statistics.median(sizes):.1%}, {close:.0%} within 10%"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--machine", type=Path, metavar="FILE", required=True)
    parser.add_argument("--polybench", type=Path, metavar="DIR")
    parser.add_argument("--dataset", default="MEDIUM", help="PolyBench's size")
    parser.add_argument("--cflags", default="-O2", help="for the programs and their kernels")
    parser.add_argument("--quick", action="store_true", help="calibrate with --quick")
    asked = parser.parse_args()
    public = polybench(asked.polybench.resolve(), asked.dataset) if asked.polybench else []
    kernels = [one for one in own() + public if not asked.words or one.name in asked.words]
    if not kernels:
        parser.error("no kernel has such a name")
    options = ["--cflags", asked.cflags, *["--quick"] * asked.quick]
    print(f"{'kernel':16} {'measured':>11} {'predicted':>11} {'error':>6} {'timed':>6}")
    errors = []
    with tempfile.TemporaryDirectory() as name:
        for kernel in kernels:
            # On both sides of the calibration, so that the host is alike for both.
            program = build(kernel, Path(name), asked.cflags.split())
            (before,) = measure([program], 10)
            machine = with_kernels(kernel, asked.machine, Path(name), *options)
            time = predict(kernel, machine).time
            truth = settled(before + measure([program], 10)[0])
            errors.append(time.total / truth - 1)
            print(
                f"{kernel.name:16} {truth * 1e3:8.3f} ms {time.total * 1e3:8.3f} ms"
                f" {errors[-1]:+6.1%} {time.timed / time.total:6.0%}",
                flush=True,
            )
    print(f"{len(errors)} kernels: {summary(errors)}")
    return statistics.median(map(abs, errors)) > 0.05


if __name__ == "__main__":
    sys.exit(main())
