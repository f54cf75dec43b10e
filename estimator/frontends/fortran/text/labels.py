"""Old uses of labels, rewritten one scoping unit at a time.

A labelled DO becomes a block DO, because fparser's time doubles with each level of a labelled nest.
ASSIGN and the assigned GO TO, which it does not know, become assignments and tests. It
rejects many edit descriptors too, so a FORMAT moves, as a string, to the statements that use it.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count, pairwise

from estimator.frontends.fortran.text.brackets import closing, outline
from estimator.frontends.fortran.text.lines import Statement, error

_DO = re.compile(r"(\d+ )?(?:([\w$]+)\s*:\s*)?do\s*(\d+)(?:\s*,\s*|\s+|$)(.*)", re.I)
_END_DO = re.compile(r"\d+ end\s*do\b[^=]*$", re.I)
_LABEL = re.compile(r"\d+")
_FORMAT = re.compile(r"(\d+) format\s*\(", re.I)
_MAY_TRANSFER = re.compile("read|write|print")
_TRANSFER = re.compile(
    r"(?:\d+ )?(?:if\s*@+\s*)?(?:read|write|print)(?:\s+(\d+)|\s*(@++)(?!\s*[=%]))", re.I
)
_FORMAT_SPECIFIER = re.compile(r"(?:^[^,]*,|\bfmt\s*=)\s*(\d+)\s*(?:,|$)", re.I)
_JUMPS = re.compile(
    r"go\s*to\s*(?:\d+$|\([\d\s,]+\))|\)\s*\d+\s*,\s*\d+\s*,\s*\d+$|\b(?:err|end|eor)\s*=\s*\d+",
    re.I,
)
_ASSIGN = re.compile(r"(.*?)\bassign\s+(\d+)\s*to\s+([\w$]+)$", re.I)
_ASSIGNED_GO_TO = re.compile(
    r"(\d+ )?(if\s*\(.*\)\s*)?go\s*to\s+([a-z][\w$]*)\s*,?\s*(?:\([\d\s,]+\))?$", re.I
)


def modernised(scope: list[Statement]) -> Iterable[Statement]:
    if not any(statement.text[0].isdigit() or _DO.match(statement.text) for statement in scope):
        return scope
    return _without_formats(list(_without_assign(_block_loops(scope))))


def _block_loops(unit: list[Statement]) -> list[Statement]:
    used = {int(found[0]) for statement in unit if (found := _LABEL.match(statement.text))}
    fresh = (label for label in count(1) if label not in used)
    result: list[Statement] = []
    loops: list[tuple[int, str, int]] = []  # label, construct name, place in the result
    for statement in unit:
        if loop := _DO.match(statement.text):
            own, name, label, control = loop.groups("")
            loops.append((int(label), name, len(result)))
            text = f"{own}{name}{': ' if name else ''}do {control}"
            result.append(statement._replace(text=text.rstrip()))
            continue
        result.append(statement)
        labelled = _LABEL.match(statement.text)
        ended = []
        while labelled and loops and loops[-1][0] == int(labelled[0]):
            ended.append(loops.pop())
        if ended and not _END_DO.match(statement.text):
            result.append(Statement(f"end do {ended[0][1]}".rstrip(), statement.span))
        for (_, _, inner), (shared, name, outer) in pairwise(ended):
            # A jump to the shared label from outside the inner loop continues the outer one.
            new = next(fresh)
            jumping = [_retargeted(each, shared, new) for each in result[outer:inner]]
            if jumping != result[outer:inner]:
                result[outer:inner] = jumping
                # As in gfortran, it runs the shared statement once on its way.
                past, last = next(fresh), statement.text.partition(" ")[2]
                last = "continue" if _END_DO.match(statement.text) else last
                texts = f"go to {past}", f"{new} {last}", f"{past} continue"
                result += (Statement(text, statement.span) for text in texts)
            result.append(Statement(f"end do {name}".rstrip(), statement.span))
    if loops:
        missing, _, place = loops[-1]
        message = f"no statement with the label {missing} ends this loop"
        raise error("syntax", message, result[place].span)
    return result


def _retargeted(statement: Statement, old: int, new: int) -> Statement:
    def changed(jump: re.Match[str]) -> str:
        return _LABEL.sub(lambda label: str(new) if int(label[0]) == old else label[0], jump[0])

    return statement._replace(text=_JUMPS.sub(changed, statement.text))


def _without_assign(unit: list[Statement]) -> Iterator[Statement]:
    assigns = {
        at: _ASSIGN.match(each.text)
        for at, each in enumerate(unit)
        if "assign" in each.text.lower()
    }
    formats = {int(found[1]) for each in unit if assigns and (found := _format(each))}
    targets: dict[str, set[int]] = {}
    for assign in filter(None, assigns.values()):
        targets.setdefault(assign[3].lower(), set()).add(int(assign[2]))
    for at, statement in enumerate(unit):
        if found := assigns.get(at):
            yield statement._replace(text=f"{found[1]}{found[3]} = {found[2]}")
        elif targets and (found := _ASSIGNED_GO_TO.match(statement.text)):
            own, guard, name = found.groups("")
            labels = sorted(targets.get(name.lower(), set()) - formats)
            yield statement._replace(text=f"{own}{guard or 'if (.true.) '}then")
            for label in labels:
                yield Statement(f"if ({name} == {label}) go to {label}", statement.span)
            yield Statement("end if", statement.span)
        else:
            yield statement


def _without_formats(scope: list[Statement]) -> Iterator[Statement]:
    formats = {
        int(found[1]): "'{}'".format(statement.text[found.end() - 1 :].replace("'", "''"))
        for statement in scope
        if (found := _format(statement))
    }
    for statement in scope:
        if formats and (place := _format_label(statement.text)):
            text = statement.text
            literal = formats.get(int(text[place]), text[place])
            yield statement._replace(text=text[: place.start] + literal + text[place.stop :])
        elif not (formats and _format(statement)):
            yield statement


def _format(statement: Statement) -> re.Match[str] | None:
    found = _FORMAT.match(statement.text)
    return found if found and "=" not in outline(statement.text) else None


def _format_label(text: str) -> slice | None:
    """Where a READ, WRITE or PRINT names its format by a label."""
    found = _MAY_TRANSFER.search(text.lower()) and _TRANSFER.match(outline(text))
    if not found:
        return None
    if found[1]:
        return slice(*found.span(1))
    start = found.start(2) + 1
    label = _FORMAT_SPECIFIER.search(outline(text[start : closing(text, start - 1) - 1]))
    return slice(start + label.start(1), start + label.end(1)) if label else None
