"""Finding one's way among the brackets and strings of a statement."""

import re

_TOKEN = re.compile(r"""[()\[\]]|'[^']*'|"[^"]*\"""")
_DEPTH = {"(": 1, "[": 1, ")": -1, "]": -1}


def closing(code: str, opening: int) -> int:
    """The position after the bracket or string that starts at `opening`, or the code's end."""
    depth = 0
    for found in _TOKEN.finditer(code, opening):
        depth += _DEPTH.get(found[0], 0)
        if depth == 0:
            return found.end()
    return len(code)


def outline(code: str) -> str:
    """The code with each outermost bracket turned into as many `@`, and each string into `"`."""
    pieces, at = [], 0
    while found := _TOKEN.search(code, at):
        end = closing(code, found.start())
        filler = "@" if found[0] in _DEPTH else '"'
        pieces += [code[at : found.start()], filler * (end - found.start())]
        at = end
    return "".join(pieces) + code[at:]


def split_list(code: str) -> list[str]:
    """The parts between commas that are in no bracket or string."""
    parts, at = [], 0
    for part in outline(code).split(","):
        parts.append(code[at : at + len(part)])
        at += len(part) + 1
    return parts
