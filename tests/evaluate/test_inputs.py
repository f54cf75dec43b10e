"""Choosing where a program starts, and overriding or freeing its sizes."""

import pytest
import sympy

from estimator import InputError, estimate

SQUARE = """program square
  integer, parameter :: m = 7
  real, allocatable :: a(:, :)
  read (*, *) n
  allocate (a(n, m))
  do j = 1, m
    do i = j, n
      a(i, j) = a(i, j) + 1
    end do
  end do
end
"""
AXPY = "void axpy(int n, double *x, double *y) { for (int i = 0; i < n; i++) y[i] += 2 * x[i]; }"


def formula(figures, name, **values):
    symbols = {name: sympy.Symbol(name) for name in values}
    return sympy.parse_expr(figures.formulas[name], symbols).subs(values)


def test_set_gives_an_input_and_a_constant(write):
    write({"a.f90": SQUARE})
    assert "flops" in estimate("a.f90").totals.assumed
    totals = estimate("a.f90", set={"n": 10, "M": 3}).totals
    assert (totals.flops, totals.assumed) == (10 + 9 + 8, frozenset())


def test_a_formula_holds_away_from_its_witness(write):
    write({"a.f90": SQUARE})
    free = estimate("a.f90", symbols=["n"], set={"n": 50}).totals
    assert formula(free, "flops", n=1234) == estimate("a.f90", set={"n": 1234}).totals.flops


def test_an_override_that_names_nothing_gets_a_suggestion(write):
    write({"a.c": "int steps = 4; double x; int main(void) { while (steps--) x += 1; }"})
    with pytest.raises(InputError) as raised:
        estimate("a.c", set={"stpes": 9})
    assert "steps" in raised.value.diagnostics[0].help


def test_several_main_programs_are_listed(write):
    write({"a.f90": SQUARE, "b/b.c": "double x; int main(void) { x = x * x; }"})
    with pytest.raises(InputError, match=r"(?s)square \(a\.f90:1.*main \(b/b\.c:1"):
        estimate(".")
    assert estimate(".", entry="b/b.c").totals.flops == 1


def test_without_a_main_program_sizes_are_symbols(write):
    write({"axpy.c": AXPY})
    (routine,) = estimate("axpy.c").routines
    assert formula(routine, "flops", n=77) == 154
    assert "flops" in routine.assumed
    totals = estimate("axpy.c", set={"n": 5}).totals
    assert (totals.flops, totals.assumed) == (10, frozenset())


def test_an_assumed_shape_argument_has_symbols_for_its_extents(write):
    text = """module m
    contains
      subroutine scale(u)
        real :: u(:, :)
        u = 2 * u
      end subroutine
    end module"""
    write({"m.f90": text})
    result = estimate("m.f90")
    assert formula(result.totals, "flops", u_1=3, u_2=5) == 15
    assert estimate("m.f90", set={"u_1": 7, "u_2": 2}).totals.flops == 14


def test_fortran_calls_c_whatever_the_order_of_the_files(write):
    text = """program p
      use iso_c_binding
      interface
        subroutine axpy(n, x, y) bind(c)
          import
          integer(c_int), value :: n
          real(c_double) :: x(*), y(*)
        end subroutine
      end interface
      real(c_double) :: x(9), y(9)
      call axpy(9, x, y)
    end"""
    write({"p.f90": text, "axpy.c": AXPY})
    assert estimate("p.f90", "axpy.c").totals.flops == 18
    assert estimate("axpy.c", "p.f90") == estimate("p.f90", "axpy.c")
