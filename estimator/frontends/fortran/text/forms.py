"""Fixed and free source form: which lines make a statement, and which make a directive."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from estimator.diagnostics import Span
from estimator.frontends.fortran.text.lines import Line, error

FIELD = 66  # columns 7 to 72

_CODE = re.compile(r"""(?:[^'"!]++|'[^']*+'|"[^"]*+")*+""")
_SENTINEL = re.compile(r"\$(omp|p3t)(.*)", re.I)
_HPF = re.compile(r"hpf\$([^!]*)", re.I)
_CONDITIONAL = re.compile(r"[cC*!]\$(?=[ \d]{3}|[ \d]*\t)")
_TABBED = re.compile(r"([ \d]{0,5})\t([1-9]?)")
_SEQUENCE_FIELD = re.compile(r"[\w ][\w .$-]{4,5}\d\d")
_AT_MARGIN = re.compile(r" {0,4}(program|module|subroutine|use|implicit|end)\b", re.I)
_FIXED_COMMENT = re.compile(r"\*|c(\s*$|\s+\w|[-*$]|c+\b|hpf\$)", re.I)
_DANGLING = ("+", "-", "*", "=", ",")

Segment = tuple[str, str, int, int]  # text, file, line, and the column at which it starts


class Group(NamedTuple):
    """An initial line and its continuations, with the directives that come before them."""

    label: str
    segments: list[Segment]
    directives: list[tuple[str, Span]]


def is_plainly_free(source: Iterable[Line]) -> bool:
    """Whether a file with a fixed-form suffix is one of those that are built with a flag."""
    found = continued = False
    for text, _, _ in source:
        if _FIXED_COMMENT.match(text):
            return False
        if text.startswith("#") or not (code := text[: _code_length(text)].rstrip()):
            continue
        continues = len(code) > 5 and code[:5].isspace() and code[5] not in " 0"
        found = found or bool(_AT_MARGIN.match(code)) or (continued and not continues)
        continued = code.endswith("&") and len(code) <= FIELD + 6
    return found


def free_form(source: Iterable[Line], openmp: bool) -> list[Group]:
    """The last group has no segments: it holds the directives that nothing follows."""
    groups = [Group("", [], [])]
    quote, continued, directive_open = "", False, False
    for text, file, number in source:
        body = text.lstrip()
        if openmp and body[:3] in ("!$ ", "!$\t", "!$&"):
            body = body[2:].lstrip()
        if not body:
            continue
        column = len(text) - len(body) + 1
        if body[0] == "!":
            if found := _HPF.match(body, 1):
                _note_hpf(groups[-1].directives, found[1], Span(file, number, column), False)
            elif found := _SENTINEL.match(body, 1):
                rest = found[2].partition("!")[0].rstrip()
                more = re.sub(r"^\s*&", "", rest.removesuffix("&"))
                span = Span(file, number, column)
                _note(groups[-1].directives, found[1], more, span, directive_open)
                directive_open = rest.endswith("&")
            continue
        if continued and body[0] == "&":
            body, column = body[1:], column + 1
        elif continued and not quote:
            body, column = " " + body, column - 1
        if not continued:
            groups.append(Group("", [], []))
        if quote or "!" in body or "'" in body or '"' in body:
            end = _code_length(quote + body) - len(quote)
            quote = (quote + body)[end + len(quote) :][:1]
            if quote == "!":
                _note_trailing(groups[-2], body[end:], Span(file, number, column + end))
                body, quote = body[:end], ""
        body = body.rstrip()
        continued = body.endswith("&")
        if continued:
            body = body[:-1]
        else:
            quote = ""
        groups[-2].segments.append((body, file, number, column))
        directive_open = False
    if continued:
        _, file, number, _ = groups[-2].segments[-1]
        raise error("syntax", "the file ends after a line continued with `&`", Span(file, number))
    return groups


def fixed_form(source: Iterable[Line], openmp: bool) -> list[Group]:
    """As `free_form`. Comments after code are still there, and segments are cut at column 72."""
    groups: list[Group] = []
    directives: list[tuple[str, Span]] = []
    overlong: dict[int, Group] = {}
    for text, file, number in source:
        if openmp and _CONDITIONAL.match(text):
            text = "  " + text[2:]
        body = text.lstrip()
        if not body:
            continue
        if text[0] in "cC*dD" or (body[0] == "!" and not text.startswith("     !")):
            span = Span(file, number, len(text) - len(body) + 1)
            if found := _HPF.match(body, 1):
                _note_hpf(directives, _directive_field(found[1]), span, True)
            elif found := _SENTINEL.match(body, 1):
                rest = _directive_field(found[2].partition("!")[0])
                continues = found[1].lower() == "omp" and rest[:1] not in " \t0"
                _note(directives, found[1], rest[1:] if continues else rest, span, continues)
            continue
        label, continued, start = _margin(text, file, number)
        segment = (text[start:].rstrip(), file, number, start + 1)
        if continued and not groups:
            raise error("syntax", "this continuation line follows no statement", Span(file, number))
        if continued:
            groups[-1].segments.append(segment)
        elif label or segment[0][:FIELD].strip():
            groups.append(Group(label, [segment], directives))
            directives = []
        else:
            continue
        if "!$" in text:
            end = start + _code_length(text[start:])
            _note_trailing(groups[-1], text[end:], Span(file, number, end + 1))
        if len(segment[0]) > FIELD:
            overlong[len(groups)] = groups[-1]
    if not _has_long_lines(list(overlong.values())):
        for group in overlong.values():
            group.segments[:] = [(part[0][:FIELD], *part[1:]) for part in group.segments]
    return [*groups, Group("", [], directives)]


def _margin(text: str, file: str, number: int) -> tuple[str, bool, int]:
    """A fixed-form line's label, whether it is a continuation, and where its code starts."""
    if text.startswith("      "):
        return "", False, 6
    if tabbed := _TABBED.match(text):
        return tabbed[1].replace(" ", ""), bool(tabbed[2]), tabbed.end()
    if text[0] == "&":
        return "", True, 1
    label = text[:5].replace(" ", "")
    if label and not label.isdecimal():
        message = "in fixed form, columns 1 to 5 hold only a label"
        help = "if the file is in free form, give it the suffix .f90"
        raise error("syntax", message, Span(file, number, 1), help)
    return label, text[5:6] not in " 0", 6


def _has_long_lines(groups: Sequence[Group]) -> bool:
    """Whether code goes on past column 72, where older files have sequence numbers or remarks."""
    cut = sum(_broken(text[:FIELD] for text, *_ in group.segments) for group in groups)
    whole = sum(_broken(text for text, *_ in group.segments) for group in groups)
    if cut != whole:
        return cut > whole
    return not any(_has_remark(text) for group in groups for text, *_ in group.segments)


def _broken(texts: Iterable[str]) -> bool:
    code, quote = "", ""
    for text in texts:
        text = quote + text
        end = _code_length(text)
        code += re.sub(r"""'[^']*'|"[^"]*\"""", "s", text[:end]).rstrip(" &")
        quote = text[end : end + 1].strip("!")
    return bool(quote) or code.count("(") != code.count(")") or code.endswith(_DANGLING)


def _has_remark(text: str) -> bool:
    """Whether what follows column 72 cannot be the rest of the line's code."""
    if len(text) <= FIELD or text[_code_length(text) : FIELD + 1].startswith("!"):
        return False
    field, tail = text[:FIELD], text[FIELD:].partition("!")[0].rstrip()
    apart = field.endswith("  ") and field.rstrip()[-1:] not in "+-*/=,(" and tail[:1].isalnum()
    return apart or bool(_SEQUENCE_FIELD.fullmatch(tail))


def _directive_field(rest: str) -> str:
    """What follows a fixed-form sentinel, less a sequence number."""
    return rest[: FIELD + 1] if _SEQUENCE_FIELD.fullmatch(rest[FIELD + 1 :].rstrip()) else rest


def _code_length(text: str) -> int:
    """Where a comment, or a string that is not closed, starts."""
    found = _CODE.match(text)
    assert found
    return found.end()


def _note(
    directives: list[tuple[str, Span]], sentinel: str, rest: str, span: Span, continues: bool
) -> None:
    if continues and directives:
        text, first = directives.pop()
        directives.append((f"{text} {rest.strip()}", first))
    else:
        directives.append((f"{sentinel.lower()} {rest.strip()}", span))


def _note_hpf(directives: list[tuple[str, Span]], rest: str, span: Span, fixed: bool) -> None:
    """A directive that is still to be continued keeps its last `&`."""
    before = directives[-1][0] if directives and directives[-1][0].startswith("hpf ") else ""
    marked = fixed and rest[:1] not in " \t0"
    if before and (marked or before.endswith("&")):
        more = rest[1:] if marked else rest.lstrip().removeprefix("&")
        directives[-1] = f"{before.removesuffix('&')} {more.strip()}", directives[-1][1]
    elif text := rest.removeprefix("0").strip():
        directives.append((f"hpf {text}", span))


def _note_trailing(group: Group, comment: str, span: Span) -> None:
    """A p3t directive after code belongs to that line's statement."""
    if comment[:5].lower() == "!$p3t":
        _note(group.directives, "p3t", comment[5:].partition("!")[0], span, False)
