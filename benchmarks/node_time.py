"""Compares predicted with measured times on this host, at -O2 on one core.

    python benchmarks/node_time.py [--polybench DIR] [--quick | --machine FILE] [WORD]

It runs the kernels of time_kernels/ whose names hold WORD, and those of PolyBench/C if given its
folder. Without --machine it calibrates, halfway through. It needs gcc and gfortran. The exit
status is 1 unless the median error is at most 10%, with 80% of the kernels within 25%.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import estimator
from estimator.calibrate.results import settled

FOLDER = Path(__file__).resolve().with_name("time_kernels")


class Kernel(NamedTuple):
    """A program that prints the seconds of its `routine`."""

    name: str
    routine: str
    sources: tuple[Path, ...]
    defines: dict[str, str]
    include_dirs: tuple[Path, ...] = ()


def own() -> list[Kernel]:
    main = FOLDER / "main.c"
    files = sorted(file for file in FOLDER.iterdir() if file != main)
    return [Kernel(file.stem, "kernel", (file, main), {}) for file in files]


def polybench(folder: Path, dataset: str) -> list[Kernel]:
    utilities = folder / "utilities"
    defines = {f"{dataset}_DATASET": "1", "POLYBENCH_TIME": "1"}
    return [
        Kernel(
            file.stem,
            f"kernel_{file.stem.replace('-', '_')}",
            (file, utilities / "polybench.c"),
            defines,
            (utilities,),
        )
        for file in sorted(folder.rglob("*.c"))
        if file.stem == file.parent.name
    ]


def build(kernel: Kernel, folder: Path, flags: Sequence[str] = ("-O2",)) -> Path:
    compiler = "gcc" if kernel.sources[0].suffix == ".c" else "gfortran"
    options = [f"-D{name}={value}" for name, value in kernel.defines.items()]
    options += [f"-I{one}" for one in kernel.include_dirs]
    command = [compiler, *flags, *options, *map(str, kernel.sources), "-o", kernel.name, "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / kernel.name


def measure(programs: list[Path], rounds: int) -> list[list[float]]:
    """In rounds, so that what disturbs the host for a while falls on all programs alike."""
    times: list[list[float]] = [[] for _ in programs]
    for _ in range(rounds):
        for program, found in zip(programs, times, strict=True):
            found.append(float(subprocess.run([program], check=True, capture_output=True).stdout))
    return times


def predict(kernel: Kernel, machine: Path, threads: int = 1) -> estimator.Routine:
    result = estimator.estimate(
        *kernel.sources,
        machine=machine,
        threads=threads,
        defines=kernel.defines,
        include_dirs=kernel.include_dirs,
    )
    return next(one for one in result.routines if one.name == kernel.routine)


def report(kernels: list[Kernel], times: list[list[float]], machine: Path) -> bool:
    """Whether the targets are met."""
    print(f"{'kernel':16} {'measured':>11} {'spread':>6} {'predicted':>11} {'error':>6}  bound")
    errors = []
    for kernel, samples in zip(kernels, times, strict=True):
        truth, routine = settled(samples), predict(kernel, machine)
        lower, middle, upper = statistics.quantiles(samples)
        error = routine.time.total / truth - 1
        errors.append(abs(error))
        print(
            f"{kernel.name:16} {truth * 1e3:8.3f} ms {(upper - lower) / 2 / middle:6.0%}"
            f" {routine.time.total * 1e3:8.3f} ms {error:+6.0%}  {routine.bound}",
            flush=True,
        )
    median, close = statistics.median(errors), statistics.mean(e <= 0.25 for e in errors)
    print(f"{len(errors)} kernels: median error {median:.1%}, {close:.0%} within 25%")
    return median <= 0.1 and close >= 0.8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--polybench", type=Path, metavar="DIR")
    parser.add_argument("--dataset", default="MEDIUM", help="PolyBench's size")
    parser.add_argument("--machine", type=Path, metavar="FILE")
    parser.add_argument("--quick", action="store_true", help="calibrate briefly")
    parser.add_argument("--rounds", type=int, default=24)
    asked = parser.parse_args()
    kernels = own() + (
        polybench(asked.polybench.resolve(), asked.dataset) if asked.polybench else []
    )
    kernels = [kernel for kernel in kernels if asked.word in kernel.name]
    if not kernels or asked.rounds < 2:
        parser.error("it takes at least one kernel and two rounds")
    with tempfile.TemporaryDirectory() as name:
        programs = [build(kernel, Path(name)) for kernel in kernels]
        machine = asked.machine or Path(name, "host.yaml")
        early = measure(programs, asked.rounds // 2)
        if not asked.machine:
            command = ["calibrate", "--cc", "gcc", "--no-mpi", "-o", str(machine)]
            command += ["--quick"] * asked.quick
            subprocess.run([sys.executable, "-m", "estimator.cli", *command], check=True)
        late = measure(programs, asked.rounds - asked.rounds // 2)
        times = [first + second for first, second in zip(early, late, strict=True)]
        return not report(kernels, times, machine)


if __name__ == "__main__":
    sys.exit(main())
