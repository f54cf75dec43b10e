"""Blanks mean nothing in fixed form: `GO TO 1 0`, `DO10I=1,N` and `REAL*8D1` are all good.

So a statement loses every blank, is classified by its outline as a compiler would classify it, and
gets back the blanks that free form needs after its keywords.
"""

import re

from estimator.frontends.fortran.text.brackets import outline

_KEYWORDS = (
    "abstract interface,accept,allocatable,asynchronous,automatic,backspace,block data,call,"
    "case default,class default,common,cycle,data,dimension,else,end,end associate,end block,"
    "end block data,end critical,end do,end enum,endfile,end forall,end function,end if,"
    "end interface,end module,end procedure,end program,end select,end submodule,end subroutine,"
    "end type,end where,entry,enumerator,error stop,exit,external,final,flush,go to,implicit,"
    "implicit double precision,implicit double complex,implicit none,import,include,interface,"
    "intrinsic,module,module procedure,namelist,optional,parameter,pause,pointer,print,private,"
    "procedure,program,protected,public,read,return,rewind,save,select case,select type,static,"
    "stop,sync all,target,type,use,value,volatile,else where"
)
_SPACED = {keyword.replace(" ", ""): keyword for keyword in _KEYWORDS.split(",")}
_KEYWORD = re.compile("|".join(sorted(_SPACED, key=len, reverse=True)), re.I)

_NAME = r"[a-z][\w$]*+"
_TYPE = (
    r"(?:integer|real|complex|logical|character|byte|doubleprecision|doublecomplex|type(?=@)"
    r"|class(?=@))(?:\*\d++|\*?@++|\*[^\x00-\x7f])?+"
)
_PREFIX = rf"recursive|pure|impure|elemental|module|{_TYPE}"
_ASSIGNMENT = re.compile(rf"{_NAME}(?:@|%{_NAME})*+=", re.I)
_DO = re.compile(rf"do(\d*),?(?={_NAME}=[^,]*,|while@+$|concurrent@|$)", re.I)
_GUARD = re.compile(rf"(?:(else)?if|where|forall)@++(?![=%])|{_NAME}:(?!:)", re.I)
_HEADER = re.compile(rf"((?:{_PREFIX})*)(subroutine(?=[a-z])|function(?={_NAME}(\*\d+)?@))", re.I)
_PREFIXES = re.compile(_PREFIX, re.I)
_DECLARATION = re.compile(_TYPE, re.I)
_TYPE_GUARD = re.compile(r"(type|class)is(?=@)", re.I)
_ASSIGN = re.compile(rf"assign(\d+)to({_NAME})$", re.I)
# `module procedures` and `enumerator a = 1` cannot be told from other statements without blanks.
_AS_WRITTEN = re.compile(r"\s*(module|enumerator)\s+[a-z]", re.I)
_FUNCTION = re.compile(r"\bfunction\s", re.I)


def respace(code: str, may_open_unit: bool) -> str:
    """`REALFUNCTIONF(N)` declares an array, unless it stands where a program unit may open."""
    if _AS_WRITTEN.match(code):
        return code.strip()
    squeezed = "".join(code.split())
    shape = outline(squeezed)
    done = ""
    for _ in range(3):  # a name, an IF and a WHERE at most
        guard = _GUARD.match(shape)
        if not guard:
            break
        done += f"else {squeezed[4 : guard.end()]} " if guard[1] else f"{squeezed[: guard.end()]} "
        squeezed, shape = squeezed[guard.end() :], shape[guard.end() :]
        if guard[1]:
            return f"{done}{squeezed[:4]} {squeezed[4:]}"
    if loop := _DO.match(shape):
        return f"{done}do {loop[1]} {squeezed[loop.end() :]}"
    if _ASSIGNMENT.match(shape):
        return done + squeezed
    header = _HEADER.match(shape)
    if header and (may_open_unit or not header[1] or _FUNCTION.search(code)):
        words = [squeezed[slice(*word.span())] for word in _PREFIXES.finditer(header[1])]
        return " ".join([*words, header[2], squeezed[header.end() :]])
    return done + _after_keyword(squeezed, shape)


def _after_keyword(squeezed: str, shape: str) -> str:
    if found := _DECLARATION.match(shape):
        return f"{squeezed[: found.end()]} {squeezed[found.end() :]}"
    if found := _TYPE_GUARD.match(shape):
        return f"{found[1]} is {squeezed[found.end() :]}"
    if found := _ASSIGN.match(shape):
        return f"assign {found[1]} to {found[2]}"
    if found := _KEYWORD.match(shape):
        return f"{_SPACED[found[0].lower()]} {squeezed[found.end() :]}"
    return squeezed
