"""INDEPENDENT and ON."""

import pytest

from estimator.ir.nodes import For, On, While
from tests.support.fortran_programs import nodes_of

NEST = """real a(8, 8), r(8)
@processors p(4)
@distribute a(*, block) onto p
@{}
do 10 j = 1, 8
  x = 0
  do 10 i = 1, 8
    if (i > j) cycle
10 a(i, j) = 1
end"""


@pytest.mark.parametrize(
    ("directive", "outer", "inner"),
    [
        ("independent", "independent", ""),
        ("independent new(x, r), reduction(+:s)", "independent new(&x, &r) reduced(&s)", ""),
        ("independent(i)", "", "independent"),
        ("independent(i, j), reduction(s)", "independent reduced(&s)", "independent"),
    ],
)
def test_independent_marks_its_loops(printed, directive, outer, inner):
    loops = printed(NEST.format(directive), "for")
    assert [loop.partition("# ")[2] for loop in loops] == [outer, inner]


def test_forall_and_do_concurrent_are_independent(lower):
    text = "real a(4, 4)\n@sequence\nforall (i=1:4, j=1:4) a(i, j) = 0\n"
    text += "do concurrent (i=1:4, j=1:4)\na(i, j) = 1\nend do\nend"
    loops = lower(text)[0].routines[0].body
    assert [(o.hints.independent, o.body[0].hints.independent) for o in loops] == [
        (True, False)
    ] * 2


def test_an_independent_forall_needs_no_copy(lower):
    text = "real a(9)\ninteger k(9)\n@{}\nforall (i=1:9) a(i) = a(k(i))\nend"
    assert len(nodes_of(For, lower(text.format("independent")))) == 1
    assert len(nodes_of(For, lower(text.format("sequence")))) == 2


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ("independent, onhome(a(i, j))", "for j/x/for i/on a(int8(i), int8(j))/label/end on"),
        ("independent, on home(a(:, j))", "for j/on a(:, int8(j))/x/for i/label/end on"),
        ("on home(a(1, 2)), resident", "on a(1, 2)/for j/x/for i/label/end on"),
        ("on home(a)", "on a(:, :)/for j/x/for i/label/end on"),
    ],
)
def test_on_encloses_what_it_governs(printed, directive, expected):
    lines = printed(NEST.format(directive), "for|on|end on|x =|label")
    assert "/".join(line.split(" =")[0].split(" %")[0] for line in lines) == expected


def test_on_blocks_nest_and_an_arrangement_is_a_template(printed):
    text = """real a(8)
        @processors p(4)
        @on (p(2)) begin
          x = 1
          @on home(a(3)), new(x) begin
            x = 2
          @end on
          x = 3
        @endon
        x = 4
        end"""
    assert "/".join(printed(text, "map|on|end|x")) == (
        "map p(4) as (block) onto (4)/on p(2)/x = 1.0/on a(3)/x = 2.0/end on/x = 3.0/end on/x = 4.0"
    )


def test_a_loop_made_of_jumps_keeps_an_on_with_its_end(lower):
    [loop] = nodes_of(While, lower("real a(8)\n@on home(a(1))\n1 if (a(1) > 0) goto 1\nend"))
    assert [bool(one.home) for one in loop.body if isinstance(one, On)] == [True, False]
