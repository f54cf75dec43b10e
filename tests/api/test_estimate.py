import dataclasses
import sys

import pytest

from estimator import InputError, estimate
from estimator.api.stack import run_deep

UNEVEN = """#include <mpi.h>
double a[1000];
int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 10 * (rank + 1); i++) a[i] = a[i] * 2 + 1;
    MPI_Finalize();
}
"""


def test_imbalance_is_the_maximum_over_the_mean(write):
    write({"a.c": UNEVEN})
    (loop,) = estimate("a.c", ranks=3, by_rank=True).loops
    assert (loop.iterations, loop.flops, loop.imbalance) == (60, 120, 1.5)
    assert loop.by_rank.iterations == (10, 20, 30)
    with pytest.raises(dataclasses.FrozenInstanceError):
        loop.flops = 0


@pytest.mark.parametrize(
    ("options", "expected"), [({}, 16), ({"threads": 4}, 4), ({"ranks_per_node": 2}, 2)]
)
def test_ranks_fill_a_nodes_cores(write, options, expected):
    write({"a.c": UNEVEN})
    assert estimate("a.c", machine="bgq", ranks=32, **options).ranks_per_node == expected


def test_loops_at_one_place_are_listed_apart(write):
    macro = "#define BOTH for (int i = 0; i < 3; i++) for (int j = 0; j < 5; j++) a[j] += 1;"
    write({"a.c": f"{macro}\ndouble a[5];\nint main(void) {{ BOTH }}\n"})
    assert sorted(loop.iterations for loop in estimate("a.c").loops) == [3, 15]


def test_the_assumption_with_most_at_stake_comes_first(write):
    text = """double a[100000], residual(void);
    int main(void) {
        while (residual() > 1) a[0] += 1;
        while (residual() > 2)
            for (int i = 0; i < 100000; i++) a[i] /= 3;
    }"""
    write({"a.c": text})
    assert estimate("a.c").assumptions[0].span.line == 4


def test_an_ambiguous_header_is_refused_with_the_choices(write):
    write({"a.c": '#include "n.h"\nint main(void) {}', "p/n.h": "", "q/n.h": ""})
    with pytest.raises(InputError) as raised:
        estimate(".")
    assert "-I p or -I q" in raised.value.diagnostics[0].help


@pytest.mark.parametrize(
    "options",
    [
        {"ranks": 0},
        {"ranks": 2.5},
        {"threads": 10**9},
        {"frequency": "fast"},
        {"defines": {"1N": 2}},
        {"set": {"n": ""}},
        {"symbols": ["n=4"]},
        {"assume": ["a.c:trips=4"]},
        {"assume": ["a.c:3:trips=1.5"]},
        {"assume": ["a.c:3:trips=inf"]},
        {"assume": ["a.c:3:prob=nan"]},
    ],
    ids=str,
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError) as raised:
        estimate("a.c", **options)
    assert raised.value.diagnostics[0].code == "bad-option"


def test_deep_recursion_works_and_endless_recursion_is_a_message():
    def depth(levels):  # through C frames, which use the real stack
        return 1 + sum(map(depth, [levels - 1])) if levels else 0

    limit = sys.getrecursionlimit()
    assert run_deep(lambda: depth(10_000)) == 10_000
    with pytest.raises(InputError, match="too deeply"):
        run_deep(lambda: depth(-1))
    assert sys.getrecursionlimit() == limit
