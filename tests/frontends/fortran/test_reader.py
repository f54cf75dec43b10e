"""Files, modules, options, errors and the cache."""

import pytest

from estimator.diagnostics import InputError
from estimator.frontends.fortran.reader import read
from estimator.frontends.source import Source
from estimator.ir.nodes import Call, Const, For, Free, If, Unsupported
from tests.support.fortran_programs import nodes_of, seen_by_p3t, units_of

USER = "program p\nuse sizes\ncall see(n)\ncall helper\nend\n"
SIZES = "module sizes\ninteger, parameter :: n = {}\nend\n"
HELPER = "subroutine helper\ncall see({})\nend\n"


def test_files_may_come_in_any_order(write, tmp_path):
    write({"p.f90": USER, "m.f90": SIZES.format(3), "h.f90": HELPER.format(4)})
    assert seen_by_p3t(tmp_path, "p.f90", "h.f90", "m.f90") == [3, 4]


@pytest.mark.parametrize(("folder", "expected"), [("a", [1, 2]), ("b", [3, 4])])
def test_the_nearest_of_two_definitions_is_used(write, tmp_path, folder, expected):
    files = {"a/m.f90": SIZES.format(1), "a/h.f90": HELPER.format(2), f"{folder}/p.f90": USER}
    files |= {"b/m.f90": SIZES.format(3), "b/h.f90": HELPER.format(4)}
    write(files)
    assert seen_by_p3t(tmp_path, *files) == expected


def test_only_a_changed_file_and_its_users_are_read_again(write, tmp_path):
    def lowered():
        told = []
        read([Source(tmp_path / name) for name in ("p.f90", "m.f90", "h.f90")], told.append)
        return [message[-5:] for message in told if message.startswith("reading")]

    write({"p.f90": USER, "m.f90": SIZES.format(3), "h.f90": HELPER.format(4)})
    assert lowered() == ["p.f90", "m.f90", "h.f90"]
    assert lowered() == []
    write({"m.f90": SIZES.format(5)})
    assert lowered() == ["p.f90", "m.f90"]
    assert seen_by_p3t(tmp_path, *(tmp_path / f"{name}.f90" for name in "pmh")) == [5, 4]


SIZED = """program p
integer, parameter :: Side = 4, cells = side * side
real a(cells)
do i = 1, cells
  a(i) = 0
end do
end
"""


def test_set_reaches_a_constant_and_those_derived_from_it(write):
    write({"p.f90": SIZED})
    units = units_of("p.f90", settings=(("SIDE", "6"), ("other", "1")))
    assert [loop.last.value for loop in nodes_of(For, units)] == [36]
    assert units[0].overridden == {"SIDE"}


def test_a_symbol_stays_free_in_bounds_and_sizes_use_its_witness(write):
    write({"p.f90": SIZED})
    units = units_of("p.f90", settings=(("side", "6"),), symbols=("side",))
    [loop] = nodes_of(For, units)
    assert loop.last.args == (Free("side", 6, loop.last.type),) * 2
    assert loop.body[0].address.extent == 4 * 36


def test_a_setting_of_the_wrong_type_is_refused(write):
    write({"p.f90": SIZED})
    with pytest.raises(InputError, match=r"p.f90:2: --set side=1.5"):
        units_of("p.f90", settings=(("side", "1.5"),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ny = 2 +* 3\nend", "p.f90:2: .* not a Fortran statement"),
        ("x = 1\nif (x > 0) then\nend", "p.f90:3: the IF at line 2 is still open"),
        ("subroutine s\nx = 1", "p.f90:1: this SUBROUTINE has no END"),
        ("x = 1\nelse\nend", "p.f90:2: .* cannot stand"),
        ("x = 1\ngoto 7\nend", "p.f90:2: no statement has the label 7"),
        ("x = 1\nexit\nend", "p.f90:2: this EXIT is not inside"),
        ("module a\nuse b\nend\nmodule b\nuse a\nend", "p.f90:5: the module `a` uses itself"),
        ("do\n" * 300 + "end do\n" * 300 + "end", "nest more than"),
    ],
)
def test_bad_source_is_a_located_error(write, text, message):
    write({"p.f90": text + "\n"})
    with pytest.raises(InputError, match=message):
        units_of("p.f90")


def test_a_missing_module_gives_a_warning_and_unknown_calls(write):
    lines = "use netcdf", "implicit none", "real x", "x = nf90_open(nf90_write)", "call mine"
    write({"p.f90": "\n".join(lines) + "\nend\nsubroutine mine\nend\n"})
    units = units_of("p.f90")
    assert [(w.code, w.span.line) for w in units[0].warnings] == [("missing-module", 1)]
    calls = {call.target: call.type.kind for call in nodes_of(Call, units)}
    assert calls == {"nf90_open": "real", "nf90_write": "int", "mine_": "void"}


def test_what_has_no_ir_is_kept_in_its_place(write):
    write({"p.f90": "integer k[*], n\nk = n[2]\nif (this_image() > 1) then\nn = 7\nend if\nend\n"})
    units = units_of("p.f90")
    assert sorted(found.span.line for found in nodes_of(Unsupported, units)) == [2, 3]
    assert all(found.clobbers for found in nodes_of(Unsupported, units))
    [branch] = nodes_of(If, units)
    assert branch.then[0].value == Const(7, branch.then[0].value.type)


def test_directives_reach_their_loop_and_branch(write):
    lines = "!$omp parallel do", "do i = 1, n", "!$p3t prob(0.25)", "if (x > 0) x = 1", "end do"
    write({"p.f90": "\n".join(("x = 0", *lines, "end\n"))})
    units = units_of("p.f90")
    assert [(loop.span.line, bool(loop.hints.workshare)) for loop in nodes_of(For, units)] == [
        (3, True)
    ]
    assert [branch.probability for branch in nodes_of(If, units)] == [0.25]


def test_a_long_sum_is_read(write, tmp_path):
    write({"p.f90": "call see(0" + " + 1 &\n" * 400 + ")\nend\n"})
    assert seen_by_p3t(tmp_path, "p.f90") == [400]
