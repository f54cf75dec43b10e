"""What each `Map` says, and where it stands."""

import pytest

from estimator.diagnostics import InputError
from estimator.ir.nodes import Map
from tests.support.fortran_programs import nodes_of

DECLARED = """real a(0:9), m(4, 6)
integer(8), parameter :: sizes(2) = [3, 7]
@template t(-5:30), u(8, 8), one
@processors p(4), q(2, 3), single
"""


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ("distribute m", "m(4, 6) as (block, block)"),
        ("distribute m onto q", "m(4, 6) as (block, block) onto (2, 3)"),
        ("distribute onto q :: m", "m(4, 6) as (block, block) onto (2, 3)"),
        ("distribute m(*, block(max(2, 1))) onto p", "m(4, 6) as (*, block(2)) onto (4)"),
        ("distribute m(*, *) onto single", "m(4, 6) as (*, *) onto ()"),
        ("distribute a(gen_block(sizes))", "a(10 from 0) as (gen_block(&%0, 2))"),
        ("distribute(cyclic), shadow(1:2) :: a", "a(10 from 0) as (cyclic) shadow (1:2)"),
        ("shadow m(1, 0)", "m(4, 6) shadow (1:1, 0:0)"),
        ("dynamic m", "m(4, 6)"),
        ("align a with t", "a(10 from 0) with t(1 * i0 + -5)"),
        ("align a(:) with t(29:2:-3)", "a(10 from 0) with t(-3 * i0 + 29)"),
        ("align a(i) with t(20 - 2*(i + 1))", "a(10 from 0) with t(-2 * i0 + 18)"),
        ("align a(i) with t(i*-2 + size(m))", "a(10 from 0) with t(-2 * i0 + 24)"),
        ("align m(i, j) with u(j + 1, i)", "m(4, 6) with u(1 * i1 + 1, 1 * i0 + 0)"),
        ("align m(*, :) with u(3, 2:7)", "m(4, 6) with u(3, 1 * i1 + 1)"),
        ("align m(i, j) with u(*, j)", "m(4, 6) with u(*, 1 * i1 + 0)"),
        ("align a(i), m(*, *) with t(i)", "m(4, 6) with t(*)"),
        ("align s with u(2, *)", "s() with u(2, *)"),
        ("align m(*, *) with one", "m(4, 6) with one()"),
    ],
)
def test_what_a_directive_maps(printed, directive, expected):
    assert printed(f"{DECLARED}@{directive}\nend")[-1] == f"map {expected}"


def test_targets_come_first_even_if_unmapped(printed):
    text = "real a(4), b(4), c(4), d(4)\n@align a with b\n@align b with c\nend"
    assert [line[:5] for line in printed(text)] == ["map c", "map b", "map a"]


def test_remapping_stands_where_it_is_written(printed):
    text = """real a(4), b(4)
        @dynamic a
        if (x > 0) then
          x = 1
          @redistribute (cyclic) :: a
        else
          @realign a(i) with b(5 - i)
        end if
        @redistribute a(block)
        end"""
    assert printed(text, "map|remap|else|x =") == [
        "map a(4)",
        "map b(4)",
        "x = 1.0",
        "remap a(4) as (cyclic)",
        "else:",
        "remap a(4) with b(-1 * i0 + 5)",
        "remap a(4) as (block)",
    ]


def test_every_array_dummy_is_mapped(lower):
    units = lower(
        """subroutine s(plain, given, kept, same, sized, shaped, pointed, n)
        real plain(n), given(n), kept(n), same(n), sized(n, *)
        real, intent(out) :: shaped(:)
        real, pointer :: pointed(:)
        intent(in) given
        @distribute given *(block) onto *
        @inherit kept
        @distribute same * onto *
        interface
          subroutine other(b)
          @distribute nothing(block) onto nowhere
          end subroutine
        end interface
        end"""
    )
    maps = nodes_of(Map, units)
    assert {m.array.name: (m.intent, m.inherits, bool(m.how), m.span.line) for m in maps} == {
        "plain": ("inout", False, False, 1),
        "given": ("in", False, True, 6),
        "kept": ("inout", True, False, 1),
        "same": ("inout", True, False, 8),
        "sized": ("inout", True, False, 1),
        "shaped": ("out", False, False, 1),
        "pointed": ("inout", True, False, 1),
    }
    assert [found.when for found in maps] == ["dummy"] * 7


def test_an_absent_dummy_is_not_mapped(printed):
    text = "subroutine s(a)\nreal, optional :: a(4)\n@distribute a(block)\nend"
    assert printed(text, "map|if") == ["if (a != 0):", "map inout a(4) as (block)"]


def test_allocatables_are_mapped_before_they_are_filled(printed):
    text = """real, allocatable :: a(:), b(:)
        @align a(i) with b(i)
        @distribute b(block)
        allocate(a(8), b(8), source=1.0)
        b = [1.0, 2.0]
        end"""
    lines = printed(text, "map|implicit|.*malloc")
    steps = ["malloc" if "malloc" in line else line[:5] for line in lines]
    assert steps[:8] == ["malloc", "map b", "impli", "malloc", "map a", "impli", "malloc", "map b"]


def test_a_module_is_mapped_in_the_setup_and_lends_its_names(printed):
    files = {
        "p.f90": """use m, only: grid => t, p, heap, plain
            real a(8), b(8), c(8)
            @align a with grid
            @distribute b(cyclic) onto p
            @align c with plain
            allocate(heap(8))
            end""",
        "m.f90": """module m
            real plain(8)
            real, allocatable :: heap(:)
            @processors p(2)
            @template, distribute(block) onto p :: t(8)
            @align heap(i) with t(i)
            end""",
    }
    lines = printed(files, "map|setup")
    assert lines[:4] == [
        "map b(8) as (cyclic) onto (2)",
        "map a(8) with t(1 * i0 + 0)",
        "map plain(8)",
        "map c(8) with plain(1 * i0 + 0)",
    ]
    assert lines[4].endswith("with t(1 * i0 + 0)")
    assert lines[5:] == ["setup:", "map t(8) as (block) onto (2)"]


def test_a_template_is_static_only_if_an_internal_procedure_needs_it(lower):
    units = lower(
        """subroutine s(n)
        real, allocatable :: a(:)
        @template own(n), aligned(n), home(n)
        @align a(i) with aligned(i)
        contains
        subroutine inner
        allocate(a(3))
        @independent, on home(home(i))
        do i = 1, 3
        end do
        end subroutine
        end"""
    )
    templates = [m.array for m in nodes_of(Map, units) if m.array.element == 0]
    static = {t.name: t.address.of.static for t in templates}
    assert static == {"own": False, "aligned": True, "home": True}
    assert {(t.address.of.size, t.dimensions[0].stride.value) for t in templates} == {(1, 0)}


GRID = """real u(8, 8), v(8, 8), w(8)
@processors p(4, 1), line(4)
@dynamic, distribute(block, block) onto p :: u
@align v with u
@redistribute u(*, block)
end
subroutine s(u)
real u(8, 8)
end"""


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("U(Cyclic(2), block)", "map u(8, 8) as (cyclic(2), block) onto (4, 1)"),
        ("u(block,*)", "map u(8, 8) as (block, *)"),
        ("u(block,*)", "map inout u(8, 8) as (block, *)"),
        ("u(block,*)", "remap u(8, 8) as (*, block)"),
        ("u(block,block) onto (2,2)", "map u(8, 8) as (block, block) onto (2, 2)"),
        ("v(cyclic,cyclic)", "map v(8, 8) as (cyclic, cyclic) onto (4, 1)"),
        ("w(cyclic) ONTO line", "map w(8) as (cyclic) onto (4)"),
    ],
)
def test_an_override_replaces_the_declared_mapping(printed, override, expected):
    assert expected in printed(GRID, distribute=[override])


def test_an_override_makes_plain_fortran_hpf(printed):
    assert printed("real a(8)\nend") == []
    assert printed("real a(8)\nend", distribute=["a(block)"]) == ["map a(8) as (block)"]


def test_a_namesake_of_another_rank_is_left_with_a_warning(lower):
    [unit] = lower("real a(8)\nend\nsubroutine s\nreal a(2, 2)\nend", distribute=["a(block)"])
    assert [(w.code, w.span.line) for w in unit.warnings] == [("hpf-override-rank", 4)]


@pytest.mark.parametrize(
    ("override", "code"),
    [
        ("u", "bad-option"),
        ("u(blok,*)", "bad-option"),
        ("u(block)", "bad-option"),
        ("u(block,*), v(block,*)", "bad-option"),
        ("u(block,*) onto (2,2)", "bad-option"),
        ("u(block,*) onto (*)", "bad-option"),
        ("w(block) onto p", "bad-option"),
        ("w(block) onto q", "unknown-name"),
        ("w(block(k))", "unknown-name"),
        ("x(block)", "unknown-name"),
    ],
)
def test_a_bad_override_is_refused_cached_or_not(lower, override, code):
    for _ in range(2):
        with pytest.raises(InputError) as caught:
            lower(GRID, distribute=[override])
        assert caught.value.diagnostics[0].code == code
