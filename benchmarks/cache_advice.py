"""Follows p3t's advice on small C nests, and compares the promised misses with cachegrind's.

    python benchmarks/cache_advice.py

It needs gcc and valgrind. The exit status is 1 if a change alters what a nest computes, or saves
less than half of what was promised.
"""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from cache_misses import FEW, measured

import estimator


class Nest(NamedTuple):
    """Square arrays of so many axes, and loops from 1 to side - 2, outermost first."""

    side: int
    arrays: dict[str, int]
    loops: str
    body: str


PRODUCT = {"a": 2, "b": 2, "c": 2}, "ijk", "c[i][j] += a[i][k] * b[k][j]"
TRANSPOSE = {"a": 2, "b": 2}, "ij", "b[j][i] = a[i][j]"
COLUMNS = {"a": 2, "x": 1, "y": 1}, "ij", "y[i] += a[j][i] * x[j]"
STAR = "b[k][j][i] = a[k-1][j][i] + a[k+1][j][i] + a[k][j-1][i] + a[k][j+1][i] + a[k][j][i]"
NESTS = {
    "product 128": Nest(128, *PRODUCT),
    "product 301": Nest(301, *PRODUCT),
    "transpose 512": Nest(512, *TRANSPOSE),
    "transpose 901": Nest(901, *TRANSPOSE),
    "columns 400": Nest(400, *COLUMNS),
    "columns 1001": Nest(1001, *COLUMNS),
    "recurrence 777": Nest(777, {"a": 2}, "ji", "a[i][j] = (a[i-1][j] + a[i][j-1]) / 2"),
    "skewed 512": Nest(512, {"a": 2}, "ji", "a[i][j] = (a[i+1][j-1] + a[i][j]) / 2"),
    "star 150": Nest(150, {"a": 3, "b": 3}, "kji", STAR),
    "star backwards 70": Nest(70, {"a": 3, "b": 3}, "ijk", STAR),
}

PROGRAM = """#include <stdio.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
{arrays}
__attribute__((noinline)) void kernel(void) {{
{loops}
  {body};
}}
int main(void) {{
#ifdef CHECK
  double sum = 0;
{before}
  kernel();
{after}
  printf("%a\\n", sum);
#else
  kernel();
#endif
}}
"""


def source(nest: Nest, change: str = "") -> str:
    """The nest, as it is after a change in p3t's words."""
    n, order, widths, tiled, size = nest.side, nest.loops, {}, [], 0
    if found := re.search(r"pad the rows of (.*) from \S+ to (\S+) bytes", change):
        widths = dict.fromkeys(_names(found[1]), int(found[2].replace(",", "")) // 8)
    if found := re.search(r"in the order ([^;]*)", change):
        order = "".join(_names(found[1]))
    if found := re.search(r"run (.*) in tiles of (\d+)", change):
        tiled, size = _names(found[1]), int(found[2])
    loops = [f"for (int {i}{i} = 1; {i}{i} < {n - 1}; {i}{i} += {size})" for i in tiled]
    for i in order:
        first, end = (i + i, f"MIN({i}{i} + {size}, {n - 1})") if i in tiled else (1, n - 1)
        loops.append(f"for (int {i} = {first}; {i} < {end}; {i}++)")
    arrays, before, after = [], [], []
    for name, axes in nest.arrays.items():
        shape = f"[{n}]" * (axes - 1) + f"[{widths.get(name, n)}]"
        arrays.append(f"double {name}{shape} __attribute__((aligned(64)));")
        every = "".join(f"for (int {i} = 0; {i} < {n}; {i}++) " for i in "pqr"[:axes])
        element, mix = name + "".join(f"[{i}]" for i in "pqr"[:axes]), "*7+".join("pqr"[:axes])
        before.append(f"{every}{element} = ({mix}) % 13 / 7.0;")
        after.append(f"{every}sum += {element} * (({mix}) % 5);")
    parts = {"arrays": arrays, "loops": loops, "before": before, "after": after}
    return PROGRAM.format(body=nest.body, **{key: "\n".join(one) for key, one in parts.items()})


def _names(text: str) -> list[str]:
    return re.findall(r"`(\w+)`", text)


def run(file: Path, text: str) -> tuple[dict[str, int], str]:
    """A program's misses and its result."""
    file.write_text(text)
    program = str(file.with_suffix(""))
    subprocess.run(["gcc", "-O1", "-DCHECK", "-o", program, str(file)], check=True)
    return measured(file, {}), subprocess.check_output([program], text=True)


def main() -> int:
    errors, faults = [], 0
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "nest.c")
        for title, nest in NESTS.items():
            before, result = run(file, source(nest))
            for advice in estimator.estimate(file, machine="milan").advice:
                if advice.code == "cache-cliff":
                    continue
                after, changed = run(file, source(nest, advice.change))
                faults += changed != result
                print(f"{title}: {advice.change}", "ALTERS THE RESULT" * (changed != result))
                for level in before:
                    promised = advice.cache_misses[level] - advice.cache_misses_after[level]
                    if promised > max(FEW, 0.2 * before[level]):
                        saved = before[level] - after[level]
                        errors.append(abs(promised - saved) / promised)
                        faults += saved < promised / 2
                        print(
                            f"    {level} {before[level]:11,} to {after[level]:11,};"
                            f" promised {advice.cache_misses_after[level]:11,}"
                        )
    print(
        f"{len(errors)} savings: median error {statistics.median(errors):.1%},"
        f" worst {max(errors):.1%}; {faults} faults"
    )
    return faults > 0


if __name__ == "__main__":
    sys.exit(main())
