"""HPF in the text of a file. A directive becomes a statement of its own, which starts with `MARK`.

fparser rejects the EXTRINSIC prefix, so it is taken off its heading and follows it as a directive.
"""

import re
from difflib import get_close_matches

from estimator.frontends.fortran.text.brackets import outline
from estimator.frontends.fortran.text.literals import STRING, restore

MARK = "!hpf$ "

_PREFIXED = re.compile(
    r"([\w\s*@]*?)extrinsic\s*(@++)(?=[\w\s*@]*?(?:subroutine|function|module|program|block\s*data))"
    r"[^=,]*$",
    re.I,
)
_EXAMPLES = {
    "processors": "PROCESSORS p(4, 2)",
    "template": "TEMPLATE t(0:n, m)",
    "distribute": "DISTRIBUTE a(BLOCK, CYCLIC(4), *) ONTO p",
    "redistribute": "REDISTRIBUTE a(*, BLOCK) ONTO p",
    "align": "ALIGN a(i, *) WITH t(2*i + 1)",
    "realign": "REALIGN a(i, j) WITH t(j, i)",
    "dynamic": "DYNAMIC a, b",
    "inherit": "INHERIT a, b",
    "shadow": "SHADOW a(1, 0:2)",
    "independent": "INDEPENDENT, NEW(i, x), REDUCTION(s)",
    "on": "ON HOME(a(i, :))",
    "extrinsic": "EXTRINSIC(HPF_LOCAL)",
}


def advice(directive: str) -> str:
    """The help for a directive that cannot be read."""
    word = re.split("[^a-z]", directive.lower())[0]
    if near := get_close_matches(word, _EXAMPLES):
        return f"write it in the form of `{_EXAMPLES[near[0]]}`"
    return "if it is a compiler's own directive, make it a comment with a second `!`"


def is_directive(text: str) -> bool:
    return text.startswith(MARK)


def without_extrinsic(code: str, strings: list[str], fixed: bool) -> tuple[str, list[str], str]:
    """A statement and its strings less any EXTRINSIC prefix, and the directive for that."""
    squeezed = "".join(code.split())
    whole = squeezed if fixed else code
    found = "extrinsic(" in squeezed.lower() and _PREFIXED.match(outline(whole))
    if not found:
        return code, strings, ""
    before, kind, after = whole[: found.end(1)], whole[slice(*found.span(2))], whole[found.end(2) :]
    first, last = before.count(STRING), (before + kind).count(STRING)
    directive = f"{MARK}extrinsic {restore(kind, strings[first:last])}"
    return f"{before} {after}", strings[:first] + strings[last:], directive
