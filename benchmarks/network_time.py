"""Compares predicted times of communication with real runs on two ranks of this host.

    python benchmarks/network_time.py MACHINE_FILE

The file comes from `p3t calibrate` on this host, with the same `mpicc`. $LAUNCHER starts two
ranks; by default it is `mpiexec -bind-to core -n 2`.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from estimator import estimate

SOURCE = Path(__file__).with_name("patterns.c")
LAUNCHER = os.environ.get("LAUNCHER", "mpiexec -bind-to core -n 2")
LAUNCHES = 3
SIZES = {
    "ping-pong": [8, 128, 2048, 32_768, 524_288, 2**21, 2**24],
    "halo": [8, 2048, 32_768, 524_288],
    "pipeline": [8, 2048, 32_768, 524_288],
    "allreduce": [8, 2048, 32_768, 524_288],
}


def measured(program: Path, arguments: list[str]) -> float:
    command = [*shlex.split(LAUNCHER), str(program), *arguments]
    outputs = (subprocess.check_output(command, text=True, timeout=120) for _ in range(LAUNCHES))
    return statistics.median(float(time) for output in outputs for time in output.split())


def predicted(machine: str, arguments: list[str]) -> float:
    result = estimate(SOURCE, machine=machine, ranks=2, ranks_per_node=2, arguments=arguments)
    (run,) = (routine for routine in result.routines if routine.name == "run")
    return run.time.total / (run.calls / 2)


def main(machine: str) -> None:
    errors: dict[str, list[float]] = {}
    print(f"{'pattern':10} {'bytes':>11} {'real us':>10} {'p3t us':>10} {'error':>7}")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "patterns")
        subprocess.run(["mpicc", "-O2", "-w", SOURCE, "-o", program], check=True)
        for pattern, size in ((name, size) for name in SIZES for size in SIZES[name]):
            repeats = 2 * max(2, 10**7 // (size + 4000) // (10 if pattern == "pipeline" else 1))
            arguments = [pattern, str(size), str(repeats)]
            real, model = measured(program, arguments), predicted(machine, arguments)
            errors.setdefault(pattern, []).append(abs(model / real - 1))
            times = f"{real / repeats * 1e6:10.2f} {model / repeats * 1e6:10.2f}"
            print(f"{pattern:10} {size:11,} {times} {model / real - 1:+7.0%}", flush=True)
    errors["all"] = [error for each in errors.values() for error in each]
    print(
        "median error:",
        ", ".join(f"{name} {statistics.median(e):.0%}" for name, e in errors.items()),
    )


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 and sys.argv[1][0] != "-" else sys.exit(__doc__)
