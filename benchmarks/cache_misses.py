"""Compares predicted L1 and L2 misses with cachegrind's, on kernels at odd and power-of-two sizes.

Kernels are compiled at -O1, and valgrind is given the machine's first two caches. It needs gcc,
gfortran and valgrind. The exit status is 1 unless the median error is at most 2%, with 90% of the
figures within 10%.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import estimator
from estimator.machine.loading import load

FOLDER = Path(__file__).resolve().with_name("cache_kernels")
FEW = 1000  # errors are relative to at least so many misses

MISSES = ["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=out"]
WRITE_BACKS = ["--tool=callgrind", "--simulate-wb=yes", "--callgrind-out-file=out"]

SIZES = {
    "kernels.c": {
        "triad": (1301, 21001, 32768),
        "strides": (60001, 131072),
        "there_and_back": (3001, 50001, 65536),
        "fields": (301, 4096, 9001),
        "pairs": (512, 1201),
        "many_streams": (4096, 5003),
        "transpose": (256, 401, 701, 1024),
        "symmetrise": (512, 901),
        "tiled_transpose": (512, 1001),
        "product_ijk": (128, 201, 256),
        "product_kij": (61, 128, 251),
        "tiled_product": (201, 256),
        "elimination": (256, 351),
        "back_substitution": (1024, 1501),
        "packed_triangle": (351, 512),
        "swapped_buffers": (128, 181, 301),
        "red_black": (256, 401),
        "wide_star": (64, 91, 128),
        "permuted_axes": (64, 75),
        "convolution": (301, 1024),
        "diagonals": (512, 801),
        "butterflies": (65536, 100001),
        "periodic": (256, 999),
        "restriction": (231, 512),
        "banded": (2048, 5001),
        "rows_by_pointer": (256, 601),
        "edges": (201, 256),
        "edit_distance": (451, 1024),
    },
    "kernels.F90": {
        "row_sums": (256, 451, 1024),
        "array_syntax": (128, 171, 401),
        "shallow_water": (75, 256, 401),
        "line_solves": (64, 81),
        "components_first": (32, 45),
        "lattice": (128, 151),
        "product_jki": (64, 128, 241),
        "left_cholesky": (256, 401),
        "reflections": (256, 301),
        "tiled_stencil": (101, 128),
        "derived_types": (201, 4096, 7001),
        "gradients": (1501, 16384, 25001),
        "complex_columns": (256, 301),
    },
}


def defines(source: Path, kernel: str, size: int) -> dict[str, str]:
    return {"KERNEL": kernel, "N" if source.suffix == ".c" else "SIDE": str(size)}


def cases(word: str = "") -> Iterator[tuple[Path, str, int]]:
    for file, kernels in SIZES.items():
        for kernel, sizes in kernels.items():
            yield from ((FOLDER / file, kernel, size) for size in sizes if word in kernel)


def _output(source: Path, macros: dict[str, str], machine: str, tool: list[str]) -> list[str]:
    compiler = "gcc" if source.suffix == ".c" else "gfortran"
    options = ["-O1", "-g", *(f"-D{name}={value}" for name, value in macros.items())]
    levels = zip(("D1", "LL"), load(machine).caches.values(), strict=False)
    caches = [f"--{name}={one.size},{one.ways},{one.line}" for name, one in levels]
    with tempfile.TemporaryDirectory() as folder:
        for command in ([compiler, *options, str(source)], ["valgrind", *tool, *caches, "./a.out"]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return Path(folder, "out").read_text().splitlines()


def _fields(lines: list[str], key: str) -> list[str]:
    return next(line for line in lines if line.startswith(key)).split()[1:]


def measured(source: Path, macros: dict[str, str], machine: str = "milan") -> dict[str, int]:
    """The misses of the source's own code, and of the copies and fills that it becomes."""
    lines = _output(source, macros, machine, MISSES)
    events, counts, ours = _fields(lines, "events:"), Counter[str](), False
    for line in lines:
        if line.startswith("fl="):
            ours = line.endswith(source.name) or "memset" in line or "memmove" in line
        elif ours and line[:1].isdigit():
            counts.update(dict(zip(events, map(int, line.split()[1:]), strict=True)))
    return {"L1": counts["D1mr"] + counts["D1mw"], "L2": counts["DLmr"] + counts["DLmw"]}


def written_back(source: Path, macros: dict[str, str], machine: str) -> dict[str, int]:
    """The dirty lines that leave L2 in the whole run."""
    lines = _output(source, macros, machine, WRITE_BACKS)
    totals = zip(_fields(lines, "events:"), _fields(lines, "summary:"), strict=False)
    return {"L2": sum(int(count) for event, count in totals if "Ldm" in event)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only kernels whose names hold this")
    parser.add_argument("--machine", default="milan")
    parser.add_argument("--write-backs", action="store_true", help="judge L2's, against callgrind")
    options = parser.parse_args()
    measure, few = (written_back, 10 * FEW) if options.write_backs else (measured, FEW)
    errors = []
    for source, kernel, size in cases(options.word):
        macros = defines(source, kernel, size)
        arrays = estimator.estimate(source, machine=options.machine, defines=macros).totals.arrays
        figures = [one.write_backs if options.write_backs else one.cache_misses for one in arrays]
        print(f"{kernel:20}{size:8}", end="")
        for level, truth in measure(source, macros, options.machine).items():
            error = (sum(one[level] for one in figures) - truth) / max(truth, few)
            errors.append(abs(error))
            print(f"   {level} {truth:11,} {error:+7.1%}", end="")
        print(flush=True)
    if not errors:
        parser.error("no kernel has that word in its name")
    median, close = statistics.median(errors), statistics.mean(e <= 0.1 for e in errors)
    print(f"{len(errors)} figures: median error {median:.1%}, {close:.0%} within 10%")
    return median > 0.02 or close < 0.9


if __name__ == "__main__":
    sys.exit(main())
