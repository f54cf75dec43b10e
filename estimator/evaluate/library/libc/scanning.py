"""The scanf family. Where the input is not known, every target of the format is forgotten."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.evaluate.library.libc import streams
from estimator.evaluate.library.libc.numbers import fitted, parse_integer, parse_real
from estimator.evaluate.library.libc.printing import INTEGER_SIZES
from estimator.evaluate.library.libc.strings import forget_string
from estimator.ir.nodes import Type
from estimator.symbolic.values import Value

_DIRECTIVE = re.compile(rb"%(\*?)(\d*)(hh|ll|[hlLqjzt]?)(\[\^?\]?[^\]]*\]|.)|\s+|.", re.DOTALL)
_BASES = {b"d": 10, b"u": 10, b"i": 0, b"o": 8, b"x": 16, b"X": 16, b"p": 16, b"n": 10}
_REAL_SIZES = {b"": 4, b"l": 8}
_SPACE = re.compile(rb"\s*")


class _Directive(NamedTuple):
    text: bytes
    conversion: bytes  # empty for white space and for text to be matched
    width: int
    type: Type | None  # None for text
    target: Value | None


def _directives(format: bytes, targets: Iterator[Value]) -> Iterator[_Directive]:
    for found in _DIRECTIVE.finditer(format):
        suppressed, width, modifier, conversion = found.groups()
        if conversion in (None, b"%"):
            yield _Directive(conversion or found[0], b"", 0, None, None)
            continue
        type = None
        if conversion in _BASES:
            size = INTEGER_SIZES.get(modifier, 8)
            type = Type("int" if conversion in b"din" else "unsigned", size)
        elif conversion in b"eEfFgGaA":
            type = Type("real", _REAL_SIZES.get(modifier, 16))
        width = int(width or conversion == b"c")
        yield _Directive(
            found[0], conversion, width, type, None if suppressed else next(targets, 0)
        )


def _field(directive: _Directive, data: bytes, at: int) -> tuple[int | float | bytes, int] | None:
    conversion = directive.conversion
    stop = min(len(data), at + directive.width) if directive.width else len(data)
    if conversion in _BASES:
        return parse_integer(data, at, stop, _BASES[conversion])
    if directive.type:
        return parse_real(data, at, stop)
    if conversion == b"c":
        return data[at:stop], stop
    members = re.escape(conversion[1:-1]).replace(rb"\-", b"-")
    members = b"^" + members[2:] if members.startswith(rb"\^") else members
    try:
        found = re.compile(b"[%s]+" % (members or rb"\S")).match(data, at, stop)
    except re.error:
        return None
    return (found[0] + b"\0", found.end()) if found else None


def _after_space(data: bytes, at: int) -> int:
    found = _SPACE.match(data, at)
    return max(at, found.end()) if found else at


def _match(
    call: LibraryCall, directives: list[_Directive], data: bytes, start: int
) -> tuple[int, streams.Cursor]:
    """Store what matches; give the number of items, and where reading ended."""
    at, stored, ended = start, 0, False
    for directive in directives:
        text, conversion, width, type, target = directive
        if text.isspace() or text == b"%" or conversion[:1] not in b"cn[":
            at = _after_space(data, at)
            ended = at >= len(data)
        if text.isspace():
            continue
        if conversion != b"n" and at >= len(data):
            return stored or streams.EOF, streams.Cursor(at, ended=True)
        if not conversion:
            if not data.startswith(text, at):
                break
            at += 1
            continue
        found = (at - start, at) if conversion == b"n" else _field(directive, data, at)
        if found is None:
            break
        ended = found[1] >= len(data) and found[1] - at != width
        value, at = found
        if target is None:
            continue
        stored += conversion != b"n"
        if isinstance(value, bytes):
            call.write(target, value)
        elif type:
            call.store(target, type, fitted(value, type))
    return stored, streams.Cursor(at, ended)


def _scan(call: LibraryCall) -> Value:
    source, format, *targets = (streams.STDIN, *call.args) if call.name == "scanf" else call.args
    from_string = call.name == "sscanf"
    directives = None
    try:
        directives = list(_directives(call.string(format), iter(targets)))
        data, start = (call.string(source), 0) if from_string else streams.unread(call, source)
    except NotKnown as lack:
        for target in targets if directives is None else ():
            call.forget(target, None, lack.unknown)
        for each in directives or ():
            if each.target is not None and each.type:
                call.store(each.target, each.type, lack.unknown)
            elif each.target is not None:
                forget_string(call, each.target, each.width or None, lack)
        if not from_string:
            streams.move(call, source, lack.unknown)
        raise
    stored, cursor = _match(call, directives, data, start)
    if not from_string:
        streams.move(call, source, cursor)
    return stored


MODELS: dict[str, Model] = dict.fromkeys(("scanf", "fscanf", "sscanf"), _scan)
