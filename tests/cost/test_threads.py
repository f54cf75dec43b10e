"""OpenMP, clocks, memory modes and energy, from source to result, against closed forms."""

from pathlib import Path

import pytest
from pytest import approx

from estimator import InputError, estimate

MACHINE = f"""format_version: 1
extends: {Path(__file__).parent.parent / "support/round.yaml"}
node: {{fork_join: 8 ms, barrier: 2 ms, reduction: 1 ms, dispatch: 1 us, team_growth: 1}}
memory_modes:
  eco: {{bandwidth: 0.25, saves: 10 W}}
power:
  {{idle_node: 40 W, computing_core: 8 W, stalled_core: 4 W, polling_core: 2 W, exponent: 3,
    memory: 1 nJ/B}}
"""
WORK = "for (long k = 0; k < 1000000; k++) x = x / 3;"
STREAM = "for (long i = 0; i < 100000000; i++) n += a[i];"
FORK, BARRIER, REDUCTION = 16e-3, 4e-3, 2e-3  # on 4 threads


@pytest.fixture
def run(write):
    def estimated(body, threads=4, node="", **options):
        lines = body.replace("@", "\n#pragma omp ").replace("|", "\n").replace("WORK", WORK)
        start = "#include <mpi.h>\n#include <omp.h>\ndouble x; long n, a[100000000];\n"
        machine = MACHINE.replace("node: {", "node: {" + node)
        write({"a.c": f"{start}int main() {{{lines}\n}}", "m.yaml": machine})
        return estimate("a.c", machine="m.yaml", threads=threads, **options)

    return estimated


def loop(trips, body="WORK", index="i"):
    return f"for (int {index} = 0; {index} < {trips}; {index}++) {{ {body} }}"


TRIANGLE = loop(100, loop("i + 1", index="j"))


@pytest.mark.parametrize(
    ("body", "works", "overhead"),
    [
        ("@parallel for|" + loop(10), 3, FORK),
        ("@parallel for num_threads(2) reduction(*:x)|" + loop(10), 5, 9e-3),
        ("@parallel for if(0)|" + loop(10), 10, 0),
        ("@parallel for schedule(static, 8)|" + loop(10), 8, FORK),
        ("@parallel for|" + loop(2, loop(6, index="j")), 6, FORK),
        ("@parallel for collapse(2)|" + loop(2, loop(6, index="j")), 3, FORK),
        ("@parallel for|" + loop(4, "@parallel for|" + loop(4, index="j")), 4, FORK),
        ("@parallel for|" + TRIANGLE, sum(range(76, 101)), FORK),
        ("@parallel for schedule(static, 1)|" + TRIANGLE, sum(range(4, 101, 4)), FORK),
        ("@parallel for collapse(2)|" + TRIANGLE, 1263, FORK),
        ("@parallel for|" + loop(100, "if (i < 20) WORK"), 20, FORK),
        ("@parallel for schedule(dynamic)|" + loop(100, "if (i < 20) WORK"), 5, FORK),
        ("@parallel|{" + loop(3, "@for|" + loop(8, index="j")) + "}", 6, FORK + 3 * BARRIER),
        ("@parallel|{@for nowait|" + loop(8) + "@for|" + loop(8) + "}", 4, FORK + BARRIER),
        ("@parallel num_threads(2)|{@for nowait|" + loop(8) + "}", 4, 8e-3),
        ("@parallel|{ WORK } WORK", 2, FORK),
        ("@parallel|{@single|WORK @critical|{ WORK } }", 5, FORK),
    ],
)
def test_constructs(run, body, works, overhead):
    unit = run("WORK").time.total
    assert run(body).time.total == approx(works * unit + overhead, rel=1e-3)


def test_fortran_constructs(run, write):
    unit = run("WORK").time.total
    work = "do k = 1, 1000000\nx = x / 3\nend do"
    source = f"""real(8) x
!$omp parallel num_threads(4)
!$omp do reduction(*:x)
do i = 1, 8\n{work}\nend do
!$omp end do nowait
!$omp critical (name)\n{work}\n!$omp end critical (name)
!$OMP MASTER\n{work}\n!$OMP ENDMASTER
!$omp end parallel\n{work}\nend\n"""
    write({"a.f90": source})
    total = estimate("a.f90", machine="m.yaml").time.total
    assert total == approx((2 + 4 + 1 + 1) * unit + FORK + REDUCTION, rel=1e-3)


def test_workshare_divides_array_assignments(run, write):
    run("")
    body = "!$omp parallel workshare\na = exp(a)\n!$omp end parallel workshare"
    write({"a.f90": f"real(8) a(1000, 1000)\n{body}\nend\n"})
    alone, shared = (estimate("a.f90", machine="m.yaml", threads=n).time.total for n in (1, 4))
    assert shared == approx(alone / 4 + FORK, rel=1e-2)


def test_threads_take_tiny_chunks_one_at_a_time(run):
    total = run("@parallel for schedule(dynamic, 2)|" + loop(4 * 10**6, "n++;")).time.total
    assert total == approx(1 + FORK, rel=1e-3)


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ("@parallel for schedule(runtime) if(n > 5)|" + loop(8), ["openmp-clause"] * 2),
        ("@parallel for|" + loop(8, "@atomic|x += 1;"), ["openmp-locks"]),
        ("omp_set_num_threads(3);", ["thread-count"]),
        ("omp_set_num_threads(4); @parallel for|" + loop(8) + "@atomic|x += 1;", []),
    ],
)
def test_what_is_not_known_is_said(run, body, codes):
    assert [one.code for one in run(body).assumptions] == codes


def test_pages_lie_where_they_are_first_touched(run):
    fill, read = loop(10**8, "a[i] = i;"), "@parallel for|" + STREAM
    alone, shared = (
        run(before + fill + read, 8, "memory_domains: 4, ") for before in ("", "@parallel for|")
    )
    times = [one.loops[1].time.total - 2 * FORK for one in (alone, shared)]
    assert times == approx([0.8 / 4, 0.8 / 16], rel=1e-2)
    assert [[a.code for a in one.assumptions] for one in (alone, shared)] == [["first-touch"], []]


def test_the_clock_stretches_computation_and_the_memory_mode_stalls(run):
    def sides(**options):
        time = run(STREAM, 1, **options).time
        assert time.pure_compute + time.overlap + time.stall == approx(time.compute)
        return time.pure_compute + time.overlap, time.overlap + time.stall

    core, memory = sides()
    assert memory == approx(0.8 / 8, rel=1e-2)
    assert sides(frequency="0.8GHz") == approx((core / 0.8, memory), rel=1e-2)
    assert sides(memory_mode="25%") == approx((core, 4 * memory), rel=1e-2)
    assert sides(memory_mode="eco") == approx((core, 0.8 / 4), rel=1e-2)
    with pytest.raises(InputError) as raised:
        sides(memory_mode="0%")
    assert "`eco`" in raised.value.diagnostics[0].help


def test_power(run):
    assert run("WORK").totals.power == approx(40 + 8, rel=1e-3)
    assert run("WORK", frequency="0.5GHz").totals.power == approx(40 + 1, rel=1e-3)
    assert run("WORK", memory_mode="eco").loops[0].power == approx(30 + 8, rel=1e-3)
    stream = run(STREAM, 1).totals
    cores = 8 * (stream.time.compute - stream.time.stall) + 4 * stream.time.stall
    assert stream.energy == approx(40 * stream.time.total + cores + 0.8, rel=1e-3)


@pytest.mark.parametrize(
    ("body", "watts"),
    [
        ("@parallel for|" + loop(4000), 40 + 4 * 8),
        ("@parallel|" + loop(1000), 40 + 4 * 8),
        ("@parallel for|" + loop(1, loop(1000, index="j")), 40 + 8 + 3 * 2),
        ("@parallel|{@master|" + loop(1000) + "}", 40 + 8 + 3 * 2),
    ],
)
def test_threads_that_wait_draw_power(run, body, watts):
    assert run(body).totals.power == approx(watts, rel=5e-3)


def test_ranks_that_wait_and_their_nodes_draw_power(run):
    body = "int r; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &r); if (r == 0) " + loop(1000)
    result = run(body, 1, ranks=10)
    assert result.totals.power == approx(2 * 40 + 8 + 9 * 2, rel=1e-3)
    assert result.loops[0].power == approx(40 / 8 + 8, rel=1e-3)
