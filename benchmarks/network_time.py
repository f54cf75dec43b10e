"""Compares predicted times of communication with real runs on two ranks of this host.

    python benchmarks/network_time.py MACHINE_FILE

The file comes from `p3t calibrate` on this host, with the same `mpicc`. $LAUNCHER starts two
ranks; by default it is `mpiexec -bind-to core -n 2`.

Errors are given over all turns, and over the turns in which the host was like the calibrated one:
an empty message, just before and after, took within a factor of 1.8 of the file's time.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from estimator import estimate

SOURCE = Path(__file__).with_name("patterns.c")
LAUNCHER = os.environ.get("LAUNCHER", "mpiexec -bind-to core -n 2")
LAUNCHES = 8
LIKE = 1.8
SIZES = {
    "ping-pong": [8, 128, 2048, 32_768, 524_288, 2**21, 2**24],
    "halo": [8, 2048, 32_768, 524_288],
    "pipeline": [8, 2048, 32_768, 524_288],
    "allreduce": [8, 2048, 32_768, 524_288],
}


class Turn(NamedTuple):
    seconds: float
    before: float  # an empty message's time
    after: float


def arguments_of(pattern: str, size: int) -> list[str]:
    repeats = 2 * max(2, 10**7 // (size + 4000) // (10 if pattern == "pipeline" else 1))
    return [pattern, str(size), str(repeats)]


def measured(cases: list[list[str]]) -> list[list[Turn]]:
    """In rounds, so that every case meets the host's slow and fast spells alike."""
    turns: list[list[Turn]] = [[] for _ in cases]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "patterns")
        subprocess.run(["mpicc", "-O2", "-w", SOURCE, "-o", program], check=True)
        for _ in range(LAUNCHES):
            for arguments, found in zip(cases, turns, strict=True):
                command = [*shlex.split(LAUNCHER), str(program), *arguments]
                output = subprocess.check_output(command, text=True, timeout=120)
                found += (Turn(*map(float, line.split())) for line in output.splitlines())
    return turns


def predicted(machine: str, arguments: list[str]) -> float:
    result = estimate(SOURCE, machine=machine, ranks=2, ranks_per_node=2, arguments=arguments)
    (run,) = (routine for routine in result.routines if routine.name == "run")
    return run.time.total / (run.calls / 2)


def main(machine: str) -> None:
    cases = [arguments_of(pattern, size) for pattern in SIZES for size in SIZES[pattern]]
    empty = predicted(machine, ["ping-pong", "0", "100"]) / 200
    errors: dict[str, dict[str, list[float]]] = {"all": {}, "like": {}}
    columns = "".join(f" {f'{name} turns':>10} {'real us':>9} {'error':>6}" for name in errors)
    print(f"{'pattern':10} {'bytes':>11} {'p3t us':>9}{columns}")
    for arguments, turns in zip(cases, measured(cases), strict=True):
        pattern, size, repeats = arguments[0], int(arguments[1]), int(arguments[2])
        model = predicted(machine, arguments)
        like = [one for one in turns if all(1 / LIKE < time / empty < LIKE for time in one[1:])]
        line = f"{pattern:10} {size:11,} {model / repeats * 1e6:9.2f}"
        for name, chosen in (("all", turns), ("like", like)):
            if chosen:
                real = statistics.median(one.seconds for one in chosen)
                errors[name].setdefault(pattern, []).append(abs(model / real - 1))
                line += f" {len(chosen):10} {real / repeats * 1e6:9.2f} {model / real - 1:+6.0%}"
        print(line, flush=True)
    for name, found in errors.items():
        if every := [error for each in found.values() for error in each]:
            groups = {**found, f"{len(every)} cases": every}
            medians = (f"{group} {statistics.median(each):.0%}" for group, each in groups.items())
            print(f"median error, {name} turns:", ", ".join(medians))


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 and sys.argv[1][0] != "-" else sys.exit(__doc__)
