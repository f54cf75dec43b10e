"""A file and its prepared statements print the same when compiled, and fparser reads the latter."""

import subprocess

import pytest
from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat
from fparser.two.parser import ParserFactory
from fparser.two.symbol_table import SYMBOL_TABLES

from estimator.frontends.fortran.text.prepare import prepare
from estimator.frontends.source import Source
from tests.support.oracles import require

BLANKS = """\
C     A main program without a PROGRAM statement
      IMPLICITDOUBLEPRECISION(A-H,O-Z)
      REAL*8D1,H 2
      REALFUNCTIONS(3)
      INTE GER K(3),TOT AL
      CHARACTER*70 S,T*4
      CHARACTER U*2(2)
      INTEGER M/7/,N(2)/1,-2/
      COMMON/A/TOTAL
      DATAK/3*-1/,IH/4HA'!;/
      DO10I=1.5
      DO 1 0 I=1,3
      IF(I.EQ.2)GO TO 1 0
      DO10,J=1,2
      IF(J.EQ.I)GOTO10
      TOTAL=TOTAL+1 00*I+J
 1 0  K(I)=K(I)+1
\tD1=2.D0*-3**2+1.5**-2*4 - -1
\t1 +8/-2/2
   20\tH2=TWICE(D1) ! it's a comment
D     PRINT*,'debugging'
      S='padded
* between
     $to column 72'
     0T='a;b';U(1)='!'
      ASSIGN30TOL
      GOTOL,(30,40)
   40 PRINT*,'skipped'
   30 IF(M.GT.7)THEN
      ELSEIF(M.EQ.7)THEN
        WRITE(6,50),TOTAL,K
      ENDIF
      NAMED:DOWHILE(M.GT.5)
        M=M-1
        SELECTCASE(M)
        CASE(6)
          CYCLENAMED
        CASEDEFAULT
          CALLSHOW(4HAB C,*60)
        ENDSELECT
      ENDDONAMED
   50 FORMAT(1X,6HIT'S !,I5,'a)''b'3I3$)
   60 PRINT*,DO10I,D1,H2,S,T,U(1),M,N,IH
      IF(M.LT.9)WRITE(FMT=50,UNIT=6)1
      WRITE(*,50)(K(I),I=1,3)
      END
      DOUBLEPRECISIONFUNCTIONTWICE(X)
      DOUBLE PRECISION X
      TWICE=2*X
      END
      SUBROUTINESHOW(I,*)
      PRINT50,I
   50 FORMAT(A4)
      RETURN1
      END
"""

NUMBERED = "".join(
    f"{line:72}MAIN{10 * at:04}\n"
    for at, line in enumerate(
        [
            "      PROGRAM P",
            "      X=1",
            "",
            "      Y=X+",
            "     1 2",
            "      PRINT*,X,Y",
            "      END",
        ]
    )
)

LONG = f"""\
      program p
      x = 1{" " * 61}+ 20
      print *, {"x, " * 30} 'the end'
      end
"""

FREE = """\
module shapes
  interface
    subroutine outside(n)
    end subroutine
  end interface
contains
  real function half*8(x)
    real(8)x
    half = x/+2
    write (*, 10) 1
10  format (g0, ' in half')
  end function
end module
use shapes
character(40) :: s; integer :: main = 3
s = 'one &
  ! a comment between
  &two ! three' // "&" ! it's & a comment
h = half(4d0)
pri&
&nt 10, s, &
   h*-main, int(x'ff'), 1.5q0 > 1
10 format (a, f6.1, i4, l2)
outer: do 20 i = 1, 2
  if (i > 1) print *, (/-1, 2/)*-i, 2**-1**2
20 end do outer
open (7, status='scratch', carriagecontrol='list')
end
"""

MACROS = """\
#define N 4
#define SQUARE(x) ((x)*(x))
#define ALIAS SQUARE
#define NAME(a) v/**/a
#define SAY(x) print *, "x", x
#define LONG 1 + \\
   2 /* a comment
   of two lines */
#define SELF SELF
program p ! see dir/a.f, it's N
  integer :: NAME(1), SELF = 5
#if defined(N) && N * 2 > 7 && !defined M && (FLAG == 3 || 1 / 0)
  v1 = SQUARE(SQUARE(N + 1)) + ALIAS(2)
#elif 1
  not Fortran
#else
#error never
#endif
#if -7 / 2 == -3 && (1 ? 010 : 2) == 0x8 && (1 << 4) % 5 == 1 && UNDEFINED == 0
  SAY(v1)
#  ifdef MISSING
#    include "missing.h"
#  endif
#endif
#undef N
#ifndef N
  print *, 'LONG' // "N", LONG, max(1, SQUARE(max(2, 3))), __LINE__, SELF
#endif
end
"""


def printed(path, *options):
    command = [require("gfortran"), "-std=legacy", "-w", *options, path.name]
    subprocess.run(command, cwd=path.parent, check=True)
    return subprocess.run(
        ["./a.out"], cwd=path.parent, check=True, capture_output=True, timeout=60
    ).stdout


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("blanks.f", BLANKS, ["-fd-lines-as-comments"]),
        ("numbered.f", NUMBERED, []),
        ("long.f", LONG, ["-ffixed-line-length-none"]),
        ("free.f90", FREE, ["-fallow-invalid-boz", "-fdec"]),
        ("macros.F90", MACROS, ["-DFLAG=3"]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_preparing_keeps_the_meaning(name, text, options, tmp_path):
    # gfortran takes none of these three extensions.
    plain = text.replace("U*2(2)", "U(2)*2").replace("real function half*8", "real*8 function half")
    (tmp_path / name).write_text(plain.replace("#define SELF SELF", ""))
    expected = printed(tmp_path / name, *options)
    (tmp_path / name).write_text(text)
    statements = prepare(Source(tmp_path / name, defines=(("FLAG", "3"),))).statements
    prepared = "\n".join(statement.text for statement in statements)
    (tmp_path / "prepared.f90").write_text(prepared)
    lenient = "-ffree-line-length-none", "-fdec-char-conversions"
    assert printed(tmp_path / "prepared.f90", *lenient) == expected

    parser = ParserFactory().create(std="f2008")
    SYMBOL_TABLES.clear()
    reader = FortranStringReader(prepared, ignore_comments=True)
    reader.set_format(FortranFormat(True, False))
    reader.exit_on_error = False
    assert len(str(parser(reader)).split("\n")) >= len(statements)
