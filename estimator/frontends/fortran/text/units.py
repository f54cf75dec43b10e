"""Where program units and their procedures begin, which is where labels have their scope.

A main program without a PROGRAM statement gets one: fparser would drop the file's other units.
"""

import re
from collections.abc import Iterable

from estimator.frontends.fortran.text.brackets import outline
from estimator.frontends.fortran.text.hpf import is_directive
from estimator.frontends.fortran.text.lines import Statement

END = re.compile(
    r"(?:\d+\s+)?end\s*(?:(?:program|(?:sub)?module|subroutine|function|procedure|block\s*data)"
    r"\s*[\w$]*)?$",
    re.I,
)

_LABEL = r"(?:\d+\s+)?"
_MAY_OPEN = re.compile("program|module|subroutine|function|interface|block *data")
_OPENS = re.compile(
    rf"{_LABEL}(?:(?:program|module|submodule\s*@+)\s*[\w$]+$|block\s*data\s*[\w$]*$"
    r"|(?:[\w\s*@]*[\s@\d])?(?:subroutine\s+[a-z]|function\s+[a-z][\w$*\s]*@))",
    re.I,
)
_INTERFACE = re.compile(rf"{_LABEL}(end\s*|abstract\s+)?interface\b[^=]*$", re.I)
_MODULE_PROCEDURE = re.compile(rf"{_LABEL}module\s+procedure\s", re.I)


def scopes(statements: list[Statement]) -> list[list[Statement]]:
    """The statements, cut before each unit or procedure that is not in an interface block."""
    result: list[list[Statement]] = []
    opened: list[str] = []
    early: list[Statement] = []  # directives between units, which may start a main program
    for statement in statements:
        text = statement.text
        if is_directive(text):
            (result[-1] if opened else early).append(statement)
            continue
        shape = outline(text) if _MAY_OPEN.search(text.lower()) else ""
        if shape and _OPENS.match(shape) and not END.match(text):
            result += [] if "interface" in opened else [early]
            early = []
            opened.append("unit")
        elif not opened:
            opened.append("unit")
            result.append(
                [Statement(f"program {_unused_name(statements)}", statement.span), *early]
            )
            early = []
            if shape.lower() == "program":
                continue
        if END.match(text):
            opened.pop()
        elif shape and (interface := _INTERFACE.match(shape)):
            if (interface[1] or "").lower().startswith("end"):
                opened = opened[:-1] or opened
            else:
                opened.append("interface")
        elif shape and opened[-1] == "unit" and _MODULE_PROCEDURE.match(shape):
            opened.append("unit")
            result.append([])
        result[-1].append(statement)
    return [*result, early]


def _unused_name(statements: Iterable[Statement]) -> str:
    taken = any(re.search(r"\bmain\b", statement.text, re.I) for statement in statements)
    return "p3t_main" if taken else "main"
