"""Splitting a group of lines into statements, with their strings set aside.

Each string or Hollerith constant becomes the one character `STRING`, so that later steps can use
regular expressions on what is left, as long as they keep those characters in order.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from estimator.diagnostics import Span
from estimator.frontends.fortran.text.forms import FIELD, Group
from estimator.frontends.fortran.text.lines import error

STRING = "\0"

_NEEDS_SCAN = re.compile(r"""['"!;]|\d\s*[hH]""")
_TOKEN = re.compile(
    r"""'(?:[^']|'\n?')*+'|"(?:[^"]|"\n?")*+"|![^\n]*|[;'"]|(?<![0-9])([0-9]{1,4})\s*[hH]"""
)
_FORMAT = re.compile(r"[\s\d]*format\s*\(", re.I)
_TYPE_SIZE = re.compile(r"[a-z]\s*\*$", re.I)


class Masked(NamedTuple):
    code: str
    strings: list[str]
    span: Span


def split(group: Group, fixed: bool) -> Iterator[Masked]:
    """The statements of a group. Some may be blank."""
    texts = [segment[0] for segment in group.segments]
    text = "\n".join(texts)
    if not _NEEDS_SCAN.search(text):
        yield Masked(text.replace("\n", ""), [], _span(group, text, 0))
        return
    if fixed:  # a string takes in the blanks up to column 72
        text = "\n".join(line.ljust(FIELD) for line in texts)
    strings: list[str] = []
    code, start, at = "", 0, 0
    while found := _TOKEN.search(text, at):
        code += text[at : found.start()]
        token, at = found[0], found.end()
        if token == ";":
            yield Masked(code.replace("\n", ""), strings, _span(group, text, start))
            code, strings, start = "", [], at
        elif token in ("'", '"'):
            raise error("syntax", "this string is not closed", _span(group, text, found.start()))
        elif token[0] in "'\"":
            code += STRING
            strings.append(token.replace("\n", ""))
        elif found[1] and _starts_hollerith(code):
            held, at = _hollerith(text, at, int(found[1]))
            code += STRING
            strings.append("'{}'".format(held.replace("'", "''")))
        elif found[1]:
            code += token
    yield Masked((code + text[at:]).replace("\n", ""), strings, _span(group, text, start))


def restore(code: str, strings: list[str]) -> str:
    first, *others = code.split(STRING)
    return first + "".join(string + after for string, after in zip(strings, others, strict=True))


def _starts_hollerith(before: str) -> bool:
    before = before.rstrip()
    if _FORMAT.match(before):
        return before[-1] in f"(),/:xX{STRING}"
    if before.endswith("*"):  # `data a /3*4Hnone/`, but not `real*8 h`
        return "/" in before and not _TYPE_SIZE.search(before)
    return before.endswith(("(", ",", "/", "=")) or bool(re.search(r"\.(eq|ne)\.$", before, re.I))


def _hollerith(text: str, start: int, length: int) -> tuple[str, int]:
    end = start + length
    while end - start - text.count("\n", start, end) < length:
        end += 1
    return text[start:end].replace("\n", ""), end


def _span(group: Group, text: str, at: int) -> Span:
    """Where the first character that is not blank stands, from `at` on."""
    at = len(text) - len(text[at:].lstrip())
    _, file, line, column = group.segments[text.count("\n", 0, at)]
    return Span(file, line, column + at - text.rfind("\n", 0, at) - 1)
