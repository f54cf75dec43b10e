"""Random C programs with rank guards, tables, exits and calls, and what they count when run.

The oracle is gcc: the same text is compiled with counters in its loops and sends, and run once for
each rank. With `data`, some branches and bounds depend on values that p3t cannot know.
"""

import random
import subprocess

from tests.support.oracles import require

PRELUDE = """#include <mpi.h>
#include <stdlib.h>
#ifndef COUNT
#define COUNT(flops)
#define TRIP
#endif
#define CLAMP(x, top) ((x) < 0 ? 0 : (x) > (top) ? (top) : (x))
#define SEND(n, to) MPI_Send(field, CLAMP(n, 999), MPI_DOUBLE, to, 0, MPI_COMM_WORLD)
int rank, size, g, flag, t[200], u[200], grid[64][64], *p = t, *q = u;
struct { int a, b; } pair[200], one;
double field[4096], clock_ = 0.0;
"""

FAKE_MPI = """#include <stdio.h>
#include <stdlib.h>
static long trips[2000], flops_, messages_, bytes_;
#define TRIP trips[__LINE__]++;
#define COUNT(n) flops_ += n;
#define MPI_Init(a, b) 0
#define MPI_Comm_rank(c, r) (*(r) = atoi(argv[1]))
#define MPI_Comm_size(c, s) (*(s) = atoi(argv[2]))
#define MPI_PROC_NULL -1
#define MPI_Send(b, n, t, to, g, c) ((to) < 0 ? 0 : (messages_++, bytes_ += 8 * (n)))
static void MPI_Finalize(void) {
  printf("%ld %ld %ld", flops_, messages_, bytes_);
  for (int i = 0; i < 2000; i++) printf(" %ld", trips[i]);
}
"""


class Writer:
    """Indices stay within 0..60, so every subscript is in bounds."""

    def __init__(self, seed, data):
        self.random, self.data = random.Random(seed), data
        self.lines, self.callable, self.labels = [], [], 0

    def pick(self, *options):
        return self.random.choice(options)

    def small(self, indices):
        return self.pick(*indices, *indices, "rank", "size", str(self.random.randint(0, 6)))

    def subscript(self, indices):
        a, b = self.small(indices), self.small(indices)
        return self.pick(a, a, a, f"{a} + 1", f"2 * {a}", f"{a} + {b}", f"61 - {a}", f"{a} / 2")

    def place(self, indices):
        at = self.subscript(indices)
        element = self.pick("t[%s]", "u[%s]", "p[%s]", "q[%s]", "pair[%s].a", "pair[%s].b") % at
        cell = f"grid[{self.small(indices)}][{self.small(indices)}]"
        return self.pick("x", "y", "x", "y", "g", "one.a", element, element, element, cell)

    def value(self, indices):
        a, b = self.small(indices), self.pick(self.small(indices), self.place(indices))
        forms = [a, b, f"{a} + {b}", f"{b} - {a}", f"3 * {a} + 1", f"({a} + {b}) % 5", f"{b} / 2"]
        return self.pick(*forms, *["rand() % 4"] * self.data)

    def condition(self, indices):
        a, b = self.small(indices), self.value(indices)
        simple = self.pick(
            f"{a} {self.pick('<', '==', '>=', '!=')} {b}",
            f"{a} % {self.pick(2, 3)} == {self.pick(0, 1)}",
            f"{self.place(indices)} > {self.random.randint(0, 9)}",
            self.pick("flag", "!flag", "rank == 0", "rank < size - 1", "clock_ < 2.5"),
        )
        if self.random.random() < 0.2:
            return f"{simple} {self.pick('&&', '||')} {a} > {self.random.randint(0, 9)}"
        return simple

    def simple(self, indices):
        place, value = self.place(indices), self.value(indices)
        peer = self.pick("(rank + 1) % size", "rank - 1", "0")
        return self.pick(
            f"{place} = {value};",
            f"{place} = {value};",
            f"{place} += {self.small(indices)};",
            self.pick("x++;", "y += 2;", "g--;", "x = y;", "flag = !flag;", "flag = 1;"),
            self.pick("{ int *s = p; p = q; q = s; }", f"one = pair[{self.subscript(indices)}];"),
            f"field[{self.subscript(indices)}] *= 2.0; COUNT(1)",
            "clock_ += 0.1; COUNT(1)",
            f"SEND({self.pick(place, self.small(indices))}, {peer});",
            f"SEND({place}, {peer});",
            *(f"x = {name}(CLAMP({self.small(indices)}, 60));" for name in self.callable),
        )

    def loop(self, indices, depth):
        i = f"i{depth}"
        top = self.pick(
            self.small(indices),
            self.pick("3", "9", "20", "41") if depth < 2 else "4",
            self.pick("19", "rank + 18") if depth < 2 else "2",
            f"CLAMP({self.place(indices)}, 7)",
        )
        low = self.pick("0", "0", "1", self.small(indices))
        opening, closing = self.pick(
            (f"for (int {i} = {low}; {i} < {top}; {i}++) {{", "}"),
            (f"for (int {i} = {low}; {i} <= {top}; {i} += {self.pick(1, 2, 3)}) {{", "}"),
            (f"for (int {i} = {top}; {i} > {low}; {i}--) {{", "}"),
            (f"{{ int {i} = 0; do {{", f"}} while (++{i} < {top}); }}"),
            (f"{{ int {i} = 0; while (1) {{ TRIP if (++{i} > {top}) break;", "} }"),
        )
        self.lines.append(opening if "TRIP" in opening else f"{opening} TRIP")
        self.block([*indices, i], depth + 1, in_loop=True)
        self.lines.append(closing)

    def block(self, indices, depth, in_loop=False, nesting=0):
        for _ in range(self.random.randint(1, 4 if depth + nesting else 8)):
            roll = self.random.random()
            if roll < 0.27 and depth < 3:
                self.loop(indices, depth)
            elif roll < 0.42 and nesting < 2:
                self.lines.append(f"if ({self.condition(indices)}) {{")
                self.block(indices, depth, in_loop, nesting + 1)
                if self.random.random() < 0.4:
                    self.lines.append("} else {")
                    self.block(indices, depth, in_loop, nesting + 1)
                self.lines.append("}")
            elif roll < 0.5 and in_loop:
                leave = self.pick("break;", "continue;", "break;", "{ y = 7; break; }", "goto out;")
                self.lines.append(f"if ({self.condition(indices)}) {leave}")
            else:
                self.lines.append(self.simple(indices))

    def program(self):
        for name in ("first", "second"):
            self.lines += [f"int {name}(int k) {{", "int x = 1, y = k;"]
            self.block(["k"], 2)
            self.lines += ["out: return (x + y) % 9;", "}"]
            self.callable.append(name)
        self.lines += ["int main(int argc, char **argv) {", "int x = 0, y = 3;"]
        self.lines += ["MPI_Init(&argc, &argv);", "MPI_Comm_rank(MPI_COMM_WORLD, &rank);"]
        self.lines.append("MPI_Comm_size(MPI_COMM_WORLD, &size);")
        self.block([], 0)
        self.lines.append("out: SEND(x, 0); SEND(y, 0); SEND(g, 0);")
        self.lines += [f"SEND({self.place([])}, 0);", "MPI_Finalize();", "return 0;", "}"]
        return PRELUDE + "\n".join(self.lines) + "\n"


def write_program(seed, data=False):
    return Writer(seed, data).program()


def real_counts(path, ranks):
    """For each rank: its flops, messages and bytes, and the trips of the loop on each line."""
    folder = path.parent / "oracle"
    folder.mkdir(exist_ok=True)
    (folder / "mpi.h").write_text(FAKE_MPI)
    build = [require("gcc"), "-w", "-fwrapv", "-I", folder, path, "-o", folder / "program"]
    subprocess.run(build, check=True)
    rows = []
    for rank in range(ranks):
        words = subprocess.check_output([folder / "program", str(rank), str(ranks)], timeout=20)
        flops, messages, sent, *trips = map(int, words.split())
        rows.append({"flops": flops, "messages": messages, "bytes": sent, "trips": trips})
    return rows


def disagreements(estimate, rows):
    """The counts that are wrong and not marked as assumed."""
    totals = estimate.totals
    found = {
        name: (getattr(totals.by_rank, name), tuple(row[name] for row in rows))
        for name in {"flops", "messages", "bytes"} - totals.assumed
    }
    for loop in estimate.loops:
        if "iterations" not in loop.assumed:
            real = tuple(row["trips"][loop.line] for row in rows)
            found[f"line {loop.line}"] = loop.by_rank.iterations, real
    return {name: pair for name, pair in found.items() if pair[0] != pair[1]}
