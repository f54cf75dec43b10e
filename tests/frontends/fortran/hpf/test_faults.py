"""A faulty directive is an error at its line, and one that has no effect is a warning."""

import pytest

from estimator.diagnostics import InputError
from estimator.ir.nodes import Unsupported
from tests.support.fortran_programs import nodes_of

DECLARED = """implicit none
real a(8), b(8), m(8, 8); real, allocatable :: heap(:); integer i
@template t(8), u(8, 8)
@processors p(4)
"""


@pytest.mark.parametrize(
    ("directives", "code"),
    [
        ("@distribute a(blok)", "bad-directive"),
        ("@distribute a(block(2 +))", "bad-directive"),
        ("@distribute a(block) &", "bad-directive"),
        ("@distribute a(block('x'))", "bad-directive"),
        ("@distribute a(block(b))", "bad-directive"),
        ("@distribute a(gen_block(b))", "bad-directive"),
        ("@distribute a *", "bad-directive"),
        ("@template v(2.5)", "bad-directive"),
        ("@align a(i) with t(1.5*i)", "bad-directive"),
        ("@inherit a", "bad-directive"),
        ("@dynamic a(3)", "bad-directive"),
        ("@template v(:)", "bad-directive"),
        ("@reflect a", "bad-directive"),
        ("@extrinsic(cobol)", "bad-directive"),
        pytest.param(f"@template v({'(' * 200}1{')' * 200})", "bad-directive", id="deep"),
        pytest.param(f"@dynamic a{', a' * 60_000}", "bad-directive", id="long"),
        ("@on home(a(1))", "bad-directive"),
        ("@end on", "bad-directive"),
        ("@distribute m(block)", "hpf-rank-mismatch"),
        ("@distribute m(block, block) onto p", "hpf-rank-mismatch"),
        ("@redistribute m(block)", "hpf-rank-mismatch"),
        ("@align m(i) with t(i)", "hpf-rank-mismatch"),
        ("@align a(i) with u(i)", "hpf-rank-mismatch"),
        ("@align m with t", "hpf-rank-mismatch"),
        ("@shadow m(1)", "hpf-rank-mismatch"),
        ("@align a with a", "hpf-alignment-cycle"),
        ("@align a with b\n@align b with a", "hpf-alignment-cycle"),
        ("@realign a with a", "hpf-alignment-cycle"),
        ("@align a with v", "hpf-unknown-name"),
        ("@align a(i) with t(j)", "hpf-unknown-name"),
        ("@distribute c(block)", "hpf-unknown-name"),
        ("@distribute a(block) onto q", "hpf-unknown-name"),
        ("@template v(n)", "hpf-unknown-name"),
        ("@distribute a(block)\n@align a with t", "hpf-mapped-twice"),
        ("@template a(8)", "hpf-declared-twice"),
        ("@align a(i) with u(i, i)", "hpf-bad-alignment"),
        ("@align m(i, i) with t(i)", "hpf-bad-alignment"),
        ("@align m(i, j) with t(i + j)", "hpf-bad-alignment"),
        ("@align a(i) with t(i / 2)", "hpf-bad-alignment"),
        ("@align a(i) with t(mod(i, 2))", "hpf-bad-alignment"),
        ("@align a(3) with t(1)", "hpf-bad-alignment"),
        ("@align a with heap", "hpf-bad-alignment"),
        ("@align a with t\n@redistribute a(block)", "hpf-redistribute-aligned"),
    ],
)
def test_a_fault_is_an_error_at_the_last_directive(lower, directives, code):
    with pytest.raises(InputError) as caught:
        lower(f"{DECLARED}{directives}\nend")
    [found] = caught.value.diagnostics
    assert (found.code, found.span.line) == (code, 5 + directives.count("\n"))
    assert found.help


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@on home(a(1)) begin\ni = 1", "p.f90:5: this ON block has no END ON"),
        ("@on home(m(1))\ni = 1", "p.f90:5: `m` has rank 2, and 1 subscript"),
        ("@independent, new(k)\ndo i = 1, 2\nend do", "p.f90:5: no variable named `k`"),
        pytest.param("@on home(a) begin\ni = 1\n" * 300 + "@end on\n" * 300, "nest", id="deep"),
    ],
)
def test_faults_among_executable_statements(lower, text, message):
    with pytest.raises(InputError, match=message):
        lower(f"{DECLARED}{text}\nend")


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("@redistribute a(block)", "hpf-not-dynamic", 5),
        ("@independent\ni = 1", "misplaced-directive", 5),
        ("@independent\ndo while (i > 0)\nend do", "misplaced-directive", 5),
        ("@independent(i, k)\ndo i = 1, 2\nend do", "misplaced-directive", 5),
        ("do i = 1, 2\n@distribute a(block)\nend do", "misplaced-directive", 6),
        ("where (a > 0)\n@redistribute a(block)\na = 1\nend where", "misplaced-directive", 6),
        ("end\n@dynamic a\nsubroutine s", "misplaced-directive", 6),
        ("type c\nreal x(4)\n@distribute x(block)\nend type", "hpf-not-modelled", 7),
        ("@task_region", "hpf-not-modelled", 5),
        ("@shadow a(*)", "hpf-not-modelled", 5),
        ("@on home(a(1:2))\ni = 1", "hpf-not-modelled", 5),
        ("include 'shared.h'", "hpf-unknown-name", 1),
    ],
)
def test_what_has_no_effect_is_a_warning(lower, text, code, line):
    [unit] = lower({"p.f90": f"{DECLARED}{text}\nend", "shared.h": "@align a, c with t"})
    assert [(warning.code, warning.span.line) for warning in unit.warnings] == [(code, line)]


@pytest.mark.parametrize("layout", ["(indirect(b))", "(block) onto p(2:3)"])
def test_an_approximate_distribution_is_an_assumption(lower, layout):
    units = lower(f"{DECLARED}@distribute a{layout}\nend")
    assert [found.span.line for found in nodes_of(Unsupported, units)] == [5]
