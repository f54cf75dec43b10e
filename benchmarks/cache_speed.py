"""Times the estimate of each kernel of `cache_misses.py`, and of it at 1,000 times the size.

    python benchmarks/cache_speed.py

Times are CPU seconds in one process, with the source already parsed. The exit status is 1 unless
the median is under 1 s, and at most 3 times that at the larger size.
"""

import statistics
import sys
import time
from pathlib import Path

from cache_misses import cases, defines

import estimator

# Their static arrays have a fixed side, or their `int` subscripts would overflow.
CANNOT_GROW = {"shallow_water", "product_jki", "swapped_buffers", "packed_triangle"}


def seconds(source: Path, kernel: str, size: int) -> float:
    times = []
    for _ in range(2):
        start = time.process_time()
        estimator.estimate(source, machine="milan", defines=defines(source, kernel, size))
        times.append(time.process_time() - start)
    return min(times)


def main() -> int:
    largest = {(source, kernel): size for source, kernel, size in cases()}
    pairs = []
    for (source, kernel), size in largest.items():
        if kernel not in CANNOT_GROW:
            pairs.append([seconds(source, kernel, size * scale) for scale in (1, 1000)])
            print(f"{kernel:20}{size:8}{pairs[-1][0]:7.2f}{pairs[-1][1]:7.2f}", flush=True)
    usual, grown = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"{len(pairs)} kernels: median {usual:.2f} s, slowest {max(map(max, pairs)):.2f} s;"
        f" at 1,000 times the size {grown / usual:.2f} times as long"
    )
    return int(usual >= 1 or grown > 3 * usual)


if __name__ == "__main__":
    sys.exit(main())
