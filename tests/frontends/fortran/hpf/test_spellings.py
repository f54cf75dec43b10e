"""Every way to write a directive gives the same mapping, and other programs are left alone."""

import subprocess
import sys

import pytest

from estimator.frontends.discovery import discover
from estimator.ir.nodes import Call, For, Free, Map
from tests.support.fortran_programs import nodes_of

EXPECTED = ["map t(20) as (cyclic(2)) onto (4)", "map width(10) with t(2 * i0 + -1)"]
PLAIN = "@processors p(4)\n@template t(20)\n@distribute t(cyclic(2)) onto p\n"
ALIGN = "@align width(i) with t(2*i-1)\n"
FIXED = """\
CHPF$ PROCESSORS P(4)
*HPF$0TEMP LATE T(2 0)
chpf$ DISTRIBUTET(CYC
C     a comment between the lines
!HPF$+LIC(2))ONTOP
CHPF$ ALIGNWIDTH(I)WITHT(2*I-1)                                         ABC00010
"""


@pytest.mark.parametrize(
    ("name", "directives"),
    [
        ("p.f90", PLAIN + ALIGN),
        ("p.f90", ALIGN + "".join(reversed(PLAIN.splitlines(True)))),
        ("p.f90", (PLAIN + ALIGN).upper().replace(" ", "\t").replace("\n", " ! why\r\n")),
        ("p.f90", PLAIN + "  @align width(i) & ! more\n\n  @  & with t(-(1 - i*2))"),
        ("p.f90", PLAIN + "@align (:) with t(1:19:2) :: width"),
        ("p.f90", PLAIN + "@align with *t(::2) :: width"),
        ("p.f90", PLAIN + "@align with t(2*k-1) :: width(k)\n@no sequence\n@sequence :: /c/"),
        (
            "p.f90",
            "@processors, dimension(number_of_processors()) :: p\n"
            f"@template, dimension(20), dynamic, distribute(cyclic(2)) onto p :: t\n{ALIGN}",
        ),
        ("p.F90", "#define N 20\n" + PLAIN.replace("20", "N") + ALIGN),
        ("p.F", "#define N 20\n" + FIXED.replace("2 0", "N")),
        ("p.f", FIXED),
        ("p.f", PLAIN + "@align width(i) &\n@ with t(2*i-1)"),
        ("p.hpf", FIXED),
    ],
)
def test_spellings_agree(printed, name, directives):
    assert printed({name: f"\ufeff      real width(10)\n{directives}\n      end"}) == EXPECTED


def test_hpf_files_are_found_and_may_be_free_form(printed, tmp_path):
    assert printed({"p.hpf": f"program p\nreal width(10)\n{PLAIN}{ALIGN}end"}) == EXPECTED
    assert [source.path.name for source in discover([tmp_path]).fortran] == ["p.hpf"]


def test_a_directive_may_start_a_program_or_end_an_include(printed):
    files = {"p.f90": f"{ALIGN}real width(10)\ninclude 'a.h'\n1 format(i1)\nend", "a.h": PLAIN}
    assert printed(files) == EXPECTED


def test_other_directives_pass_over_hpf_to_their_statement(lower):
    text = "!$p3t trips(7)\n@independent\n!FCD$ time\ndo i = 1, n\nend do\nend"
    [loop] = nodes_of(For, lower(text))
    assert (loop.hints.trips, loop.hints.independent) == (7, True)


def test_a_free_macro_reaches_a_template(lower):
    [found] = nodes_of(Map, lower({"p.F90": "#define N 8\n@template t(N)\nend"}, symbols=("N",)))
    assert "Free(name='N'" in repr(found.array.dimensions)
    assert nodes_of(Free, lower({"p.F90": "#define N 8\n@template t(N)\nend"})) == []


@pytest.mark.parametrize(
    ("name", "heading", "kind"),
    [
        ("p.f90", "extrinsic(hpf_local) subroutine s", "local"),
        ("p.f90", "pure extrinsic (F77_LOCAL) &\n  integer function s(n)", "local"),
        ("p.f90", "real(8) extrinsic(hpf_serial) function s(n)", "serial"),
        ("p.f90", "extrinsic('HPF', model='LOCAL') subroutine s", "local"),
        ("p.f90", "extrinsic(language='C', external_name='local') subroutine s", "serial"),
        ("p.f90", "extrinsic(hpf_global) subroutine s", ""),
        ("p.f90", "extrinsic(hpf) elemental subroutine s", "pure"),
        ("p.f90", "extrinsic(hpf) impure elemental subroutine s", ""),
        ("p.f90", "subroutine s\n@pure", "pure"),
        ("p.f", "      EXTRIN SIC(HPF_LOCAL)\n     > REAL FUNCTION S(N)", "local"),
    ],
)
def test_extrinsic_kinds(lower, name, heading, kind):
    [unit] = lower({name: f"{heading}\n      end"})
    assert (unit.mapped, [(r.name, r.extrinsic) for r in unit.routines]) == (True, [("s", kind)])


def test_a_local_module_makes_its_routines_local(lower):
    [unit] = lower(
        """extrinsic(hpf_local) module m
        use hpf_local_library
        implicit none
        contains
        subroutine s(a)
        real a(:, :)
        a(1, 1) = size(a, 2) + my_processor() + global_size(a)
        end subroutine
        extrinsic(hpf) subroutine g(a)
        real a(:)
        end subroutine
        end"""
    )
    assert [routine.extrinsic for routine in unit.routines] == ["local", ""]
    calls = sorted(call.target for call in nodes_of(Call, [unit]))
    assert calls == ["global_size", *["hpf_local_extent"] * 2, "hpf_my_processor"]
    assert unit.warnings == ()


def test_one_directive_makes_every_file_hpf_and_the_processors_count(lower, printed):
    sized = "subroutine s(a)\ninteger, parameter :: p(1) = processors_shape()\nreal a(p(1))\nend"
    files = {"p.f90": "@sequence\nend", "s.f90": sized}
    assert printed(files, processors=3) == ["map inout a(3)"]
    assert printed(files, processors=5) == ["map inout a(5)"]
    assert [unit.mapped for unit in lower(files)] == [True, True]
    assert printed(files | {"p.f90": "!!hpf$ sequence\nend"}) == []


def test_a_program_that_starts_mpi_is_not_hpf(lower):
    text = "real a(8)\n@distribute a(block)\n@nonsense\nif (.true.) call MPI_Init(i)\nend"
    [unit] = lower(text)
    assert [(w.code, w.span.line) for w in unit.warnings] == [("hpf-with-mpi", 2)]
    assert not unit.mapped
    assert unit.routines == lower(text.replace("@", "!"))[0].routines


def test_plain_fortran_does_not_load_lark(write):
    write({"p.f90": "real extrinsic(3)\nforall (i=1:3) extrinsic(i) = i\nend\n"})
    script = (
        "import sys, pathlib, estimator.frontends.fortran.reader as r\n"
        "[unit] = r.read([r.Source(pathlib.Path('p.f90'))], len)\n"
        "print(unit.mapped, unit.routines[0].body[0].hints.independent, 'lark' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["False"] * 3
