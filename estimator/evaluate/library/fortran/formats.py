"""FORMAT specifications, and format control: which edit descriptor comes next.

A format becomes a flat list in which groups and repeats are bracketed, so that a place in it is a
small immutable value which a statement of several calls can keep between them.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from estimator.evaluate.library.fortran.conditions import NotModelled

WIDEST_FIELD = 100_000
MOST_STEPS = 100_000  # between one item and the next

DATA_EDITS = frozenset({"i", "b", "o", "z", "f", "e", "en", "es", "d", "g", "l", "a"})

_TOKEN = re.compile(
    rb"""[\s,]*(?:(?P<string>(?:'[^']*')+|(?:"[^"]*")+)|(?P<repeat>[-+]?\d[\d ]{0,12}|\*)?\s*"""
    rb"(?:(?P<plain>t[lr]?(?=\s*\d)|s[sp]?|b[nz]|d[cp]|r[np]|[()/:$xph])"
    rb"|(?P<data>e[ns]?|[ibozfdgla])))",
    re.I,
)
_SIZES = re.compile(rb"\s*(\d{1,9})?(?:\s*\.\s*(\d{1,3}))?(?:(?<=\d)e(\d)(?![\d.]))?", re.I)


class Edit(NamedTuple):
    """`width` is also a group's repeat count, a closing bracket's partner, or a scale factor."""

    name: str
    width: int | None = None
    digits: int | None = None
    exponent: int | None = None
    text: bytes = b""


class Format(NamedTuple):
    edits: tuple[Edit, ...]
    reversion: int  # where control goes back to when items remain


@dataclass(unsafe_hash=True, slots=True)
class Control:
    """A place in a format, and the modes set so far."""

    format: Format
    at: int = 0
    repeats: tuple[int, ...] = ()
    scale: int = 0
    plus: bool = False
    zero_blanks: bool = False
    comma: bool = False

    def advance(self, items_remain: bool) -> list[Edit]:
        """The edits up to the next data edit, which is the last of them if items remain."""
        edits = self.format.edits
        passed: list[Edit] = []
        for _ in range(MOST_STEPS):
            edit = edits[self.at] if self.at < len(edits) else None
            if not items_remain and (edit is None or edit.name in DATA_EDITS or edit.name == ":"):
                return passed
            self.at += 1
            match edit:
                case None:
                    self.at = self.format.reversion
                    passed.append(Edit("/"))
                case Edit("(", int(times)):
                    self.repeats += (times,)
                case Edit(")", int(opening)):
                    left, self.repeats = self.repeats[-1] - 1, self.repeats[:-1]
                    if left > 0:
                        self.at, self.repeats = opening + 1, (*self.repeats, left)
                case Edit("p", int(scale)):
                    self.scale = scale
                case Edit("s" | "ss" | "sp"):
                    self.plus = edit.name == "sp"
                case Edit("bn" | "bz"):
                    self.zero_blanks = edit.name == "bz"
                case Edit("dc" | "dp"):
                    self.comma = edit.name == "dc"
                case _:
                    passed.append(edit)
                    if edit.name in DATA_EDITS:
                        return passed
        raise NotModelled("a transfer whose format has no edit descriptor for an item")


@lru_cache(maxsize=512)
def parse(text: bytes) -> Format:
    text = text.lstrip()
    edits: list[Edit] = []
    opened: list[int] = []
    at, reversion = 1, 0
    while text.startswith(b"(") and (found := _TOKEN.match(text, at)):
        at = found.end()
        name = (found["plain"] or found["data"] or b"").decode().lower()
        written = (found["repeat"] or b"1").replace(b" ", b"")
        repeat = 1 << 62 if written == b"*" else int(written)
        if string := found["string"]:
            edits.append(Edit("text", text=string[1:-1].replace(string[:1] * 2, string[:1])))
        elif name == "h" and repeat > 0:
            edits.append(Edit("text", text=text[at : at + repeat]))
            at += repeat
        elif name == "(":
            reversion = reversion if opened else len(edits)
            opened.append(len(edits))
            edits.append(Edit("(", repeat))
        elif name == ")":
            if not opened:
                return Format(tuple(edits), reversion)
            edits.append(Edit(")", opened.pop()))
        else:
            edit, at = _edit(name, repeat, text, at)
            if (edit.width or 0) > WIDEST_FIELD:
                break
            repeated = repeat != 1 and name not in ("x", "p")
            edits += [Edit("(", repeat), edit, Edit(")", len(edits))] if repeated else [edit]
    raise NotModelled(f"a transfer with the format `{text[:60].decode(errors='replace').strip()}`")


def _edit(name: str, repeat: int, text: bytes, at: int) -> tuple[Edit, int]:
    if name in ("x", "p"):
        return Edit("tr" if name == "x" else name, repeat), at
    sizes = _SIZES.match(text, at)
    if not sizes or not (name in DATA_EDITS or name[0] == "t"):
        return Edit(name), at
    width, digits, exponent = (None if size is None else int(size) for size in sizes.groups())
    return Edit(name, width, digits, exponent), sizes.end()
