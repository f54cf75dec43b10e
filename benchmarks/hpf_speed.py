"""Measures how the time to estimate an HPF program depends on its arrays and processors.

    python benchmarks/hpf_speed.py

Runs are made as in speed.py. Sizes are compared within one run, by their cold times.
"""

import compileall
import sys

from speed import EXAMPLES, measure

import estimator

JACOBI = [str(EXAMPLES / "jacobi_hpf.f90")]
LU = [str(EXAMPLES / "lu_hpf.f90"), "--distribute", "a(*,CYCLIC)"]
SIDES = (1_000, 10_000, 100_000, 1_000_000)
MANY, MANY_SIDE, TARGET_SECONDS = 4096, 65_536, 10


def by_size(title: str, words: list[str]) -> str:
    first, *others = (
        measure(f"{title} -n 16, n={side}", [*words, "-n", "16", "--set", f"n={side}"])
        for side in SIDES
    )
    return "\n".join(
        f"{title}, {side // SIDES[0]:,} times the side: {usage.wall / first.wall:.2f} times as long"
        f" ({usage.cpu / first.cpu:.2f} in CPU time)"
        for side, usage in zip(SIDES[1:], others, strict=True)
    )


def main(words: list[str]) -> None:
    if words:
        print(__doc__)
        return
    compileall.compile_dir(estimator.__path__[0], quiet=1)
    print(f"{'program':36} cache  wall s   CPU s  peak MB", flush=True)
    many = measure(
        f"Jacobi -n {MANY}, n={MANY_SIDE}", [*JACOBI, "-n", str(MANY), "--set", f"n={MANY_SIDE}"]
    )
    print(by_size("Jacobi", JACOBI), by_size("cyclic LU", LU), sep="\n")
    verdict = "met" if many.wall < TARGET_SECONDS else "missed"
    print(f"Jacobi on {MANY:,} processors: {many.wall:.2f} s; target {TARGET_SECONDS} s, {verdict}")


if __name__ == "__main__":
    main(sys.argv[1:])
