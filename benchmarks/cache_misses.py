"""Compares predicted L1 and L2 misses with cachegrind's, on kernels at odd and power-of-two sizes.

    python benchmarks/cache_misses.py [WORD]    the kernels whose names hold WORD

Kernels are compiled at -O1, and cachegrind is given the caches of `milan`. It needs gcc, gfortran
and valgrind. The exit status is 1 unless the median error is at most 2%, with 90% within 10%.
"""

import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import estimator

FOLDER = Path(__file__).resolve().with_name("cache_kernels")
CACHES = ["--D1=32768,8,64", "--LL=524288,8,64"]
FEW = 1000  # errors are relative to at least so many misses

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


def measured(source: Path, macros: dict[str, str]) -> dict[str, int]:
    """The misses of the source's own code, and of the copies and fills that it becomes."""
    compiler = "gcc" if source.suffix == ".c" else "gfortran"
    options = ["-O1", "-g", *(f"-D{name}={value}" for name, value in macros.items())]
    tool = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=out"]
    with tempfile.TemporaryDirectory() as folder:
        for command in ([compiler, *options, str(source)], [*tool, *CACHES, "./a.out"]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        lines = Path(folder, "out").read_text().splitlines()
    events = next(line for line in lines if line.startswith("events:")).split()[1:]
    counts, ours = Counter[str](), False
    for line in lines:
        if line.startswith("fl="):
            ours = line.endswith(source.name) or "memset" in line or "memmove" in line
        elif ours and line[:1].isdigit():
            counts.update(dict(zip(events, map(int, line.split()[1:]), strict=True)))
    return {"L1": counts["D1mr"] + counts["D1mw"], "L2": counts["DLmr"] + counts["DLmw"]}


def main(word: str = "") -> int:
    errors = []
    for file, kernels in SIZES.items():
        for kernel, size in [(k, n) for k, sizes in kernels.items() if word in k for n in sizes]:
            macros = defines(FOLDER / file, kernel, size)
            result = estimator.estimate(FOLDER / file, machine="milan", defines=macros)
            print(f"{kernel:20}{size:8}", end="")
            for level, truth in measured(FOLDER / file, macros).items():
                error = (result.totals.cache_misses[level] - truth) / max(truth, FEW)
                errors.append(abs(error))
                print(f"   {level} {truth:11,} {error:+7.1%}", end="")
            print(flush=True)
    median, close = statistics.median(errors), statistics.mean(e <= 0.1 for e in errors)
    print(f"{len(errors)} figures: median error {median:.1%}, {close:.0%} within 10%")
    return median > 0.02 or close < 0.9


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
