"""Lowering neither adds nor loses arithmetic, and copies only where a compiler must."""

import pytest

from estimator.cost.counts import count
from estimator.evaluate.options import Options
from estimator.evaluate.program import evaluate
from estimator.ir.nodes import Call, Const, For
from tests.support.fortran_programs import nodes_of, units_of

DECLARATIONS = """use mpi_f08
real(8) :: a(10), b(10), m(10, 10), s, t
real(8), parameter :: pi = 4 * atan(1d0)
complex(8) :: z, w
integer :: k(10, 10)
type(mpi_request) :: request
half(s) = s * s / 2
read *, a, b, m, s, t, z, w
"""


def units_with(write, statements):
    write({"p.f90": f"{DECLARATIONS}{statements}\nend\n"})
    return units_of("p.f90")


@pytest.mark.parametrize(
    ("statement", "flops"),
    [
        ("s = 2 * pi / 3 * t", 1),
        ("a = b * (s + t) + sqrt(t)", 22),
        ("s = sum(a * b) + dot_product(a, b)", 41),
        ("a = matmul(m, b + 1)", 210),
        ("m = spread(a + b, 1, 10)", 10),
        ("a = a(10:1:-1) * s", 10),
        ("s = half(s + t)", 3),
        ("s = max(abs(s), -t)", 0),
        ("z = z * w + w", 8),
        ("s = size(a + b) * t", 1),
    ],
)
def test_flops_are_those_written(write, statement, flops):
    skeleton = evaluate(units_with(write, statement), Options(), lambda _: None)
    assert count(skeleton).program.flops.sum() == flops


@pytest.mark.parametrize(
    ("statement", "loops"),
    [
        ("a = a + b", 1),
        ("a(1:9) = a(2:10)", 1),
        ("a(2:10) = a(1:9)", 1),
        ("m(:, i) = m(:, j)", 1),
        ("a(2:9) = a(1:8) + a(3:10)", 2),
        ("m(1, :) = m(:, 2)", 2),
        ("call f(m(:, 2:3))", 0),
        ("call f(m(1:10, 2:3))", 0),
        ("call f(m(2, :))", 2),
        ("call mpi_bcast(m(2, :), 10, mpi_real8, 0, mpi_comm_world)", 0),
        ("call mpi_bcast(k(2, :), 10, mpi_integer, 0, mpi_comm_world)", 2),
    ],
)
def test_copies_are_made_only_when_needed(write, statement, loops):
    assert len(nodes_of(For, units_with(write, statement))) == loops


def test_mpi_keywords_go_to_their_places(write):
    call = "call mpi_isend(a, 3, mpi_real8, tag=7, dest=5, request=request, comm=mpi_comm_world)"
    [send] = [c for c in nodes_of(Call, units_with(write, call)) if c.target == "mpi_isend"]
    count, _, dest, tag, _ = (arg.value for arg in send.args if isinstance(arg, Const))
    assert (count, dest, tag, send.args[-1].of.name) == (3, 5, 7, "request")
