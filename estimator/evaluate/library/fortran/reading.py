"""READ, from a file, an internal file or standard input.

When a statement cannot be followed, its remaining items and the unit's position become unknown,
for the same cause. Field data is given up on in that way, so it never costs time per element.
"""

import codecs
from contextlib import suppress
from typing import NamedTuple

from estimator.evaluate.library import files
from estimator.evaluate.library.calls import LibraryCall, NotKnown
from estimator.evaluate.library.fortran import formats, namelists, units
from estimator.evaluate.library.fortran.conditions import Condition, NotModelled
from estimator.evaluate.library.fortran.operands import Item
from estimator.evaluate.library.fortran.readers import (
    BinaryReader,
    FormattedReader,
    ListReader,
    Reader,
    next_record,
)
from estimator.evaluate.library.fortran.statements import MOST_NUMBERS, Part, is_large, note_time
from estimator.ir.fortran_runtime import END
from estimator.symbolic.values import Unknown, Value

_MOST_DIRECT_RECORDS = 100  # of one formatted statement


class _Progress(NamedTuple):
    reader: Reader
    numbers_read: int
    failure: tuple[int, str] | None = None


def read(call: LibraryCall) -> Value:
    part = Part(call)
    remaining = list(part.items)
    outcome: Condition | Unknown | None = None
    try:
        _transfer(call, part, remaining)
    except Condition as condition:
        outcome = condition
        part.keep(_Progress(ListReader(b"", 0), 0, (condition.status, condition.message)))
    except (NotKnown, NotModelled) as cause:
        outcome = cause.unknown if isinstance(cause, NotKnown) else call.unknown(str(cause))
        note_time(call, part)
        for item in remaining:
            item.forget(call, outcome)
        part.statement.put(call, "size", outcome)
        part.keep(outcome)
        _move(call, part, outcome)
    return units.status(call, part.statement, outcome) if part.last else 0


def _transfer(call: LibraryCall, part: Part, remaining: list[Item]) -> None:
    """Read this call's items, taking each from `remaining` when it is done."""
    progress = _begin(call, part) if part.first else part.progress()
    assert isinstance(progress, _Progress)
    if progress.failure:
        raise Condition(*progress.failure)
    reader, numbers = progress.reader.copy(), progress.numbers_read
    try:
        if group := part.statement.text(call, "nml"):
            offset = namelists.read(call, group, part.items, reader.data, reader.at)
        else:
            while remaining:
                numbers = _read_item(call, reader, remaining[0], numbers)
                del remaining[0]
            part.keep(_Progress(reader, numbers))
            if not part.last:
                return
            if isinstance(reader, FormattedReader):
                part.statement.put(call, "size", reader.characters)
            offset = reader.finish(part.advances())
    except Condition as condition:
        ended = condition.status == END
        offset = len(reader.data) if ended else _after_failure(reader)
        _move(call, part, units.Position(offset, ended, numbers))
        raise
    _move(call, part, units.Position(offset, False, numbers))


def _read_item(call: LibraryCall, reader: Reader, item: Item, numbers: int) -> int:
    if is_large(call, item) or numbers > MOST_NUMBERS:
        raise NotModelled("bulk data in a file, or what follows it")
    size = call.integer(item.size)
    for element in item.each(call):
        value = reader.get(item.kind, size)
        if value is not None:
            element.put(call, value)
        numbers += item.kind != "character"
    return numbers


def _after_failure(reader: Reader) -> int:
    if isinstance(reader, BinaryReader):
        return reader.finish(True)
    return next_record(reader.data, reader.at)


def _begin(call: LibraryCall, part: Part) -> _Progress:
    statement = part.statement
    formatted = "list" in statement.flags or statement.find("fmt") or statement.find("nml")
    if statement.option(call, "decimal") == "comma":
        raise NotModelled("input with a decimal comma")
    if internal := part.internal_file():
        records = (call.read(record.value, record.size) for record in internal.each(call))
        return _Progress(_text_reader(call, part, b"".join(line + b"\n" for line in records), 0), 0)
    unit = statement.integer(call, "unit", units.STANDARD_INPUT)
    if unit == units.STANDARD_INPUT and not units.connection(call, unit):
        raise NotKnown(files.standard_input(call))
    file = units.connected(call, unit)
    data = _contents(call, part, file)
    at, _, numbers = units.start(call, statement, unit, file)
    if not formatted:
        is_sequential = file.access == "sequential"
        binary = BinaryReader.of_record(data, at) if is_sequential else BinaryReader(data, at)
        return _Progress(binary, numbers)
    if length := file.record_length:
        starts = range(at, len(data), length)[:_MOST_DIRECT_RECORDS]
        data, at = b"".join(data[start : start + length] + b"\n" for start in starts), 0
    if at == 0 and data.startswith(codecs.BOM_UTF8):
        at = len(codecs.BOM_UTF8)
    return _Progress(_text_reader(call, part, data, at), numbers)


def _contents(call: LibraryCall, part: Part, file: units.Connection) -> bytes:
    data = files.contents(call, file.name)
    if data is None:
        # OPEN made an empty file, which does for a program that is ready for its end.
        is_optional = "end" in part.statement.flags and not file.must_exist
        data = b"" if is_optional else files.absent(call, file.name)
    if isinstance(data, Unknown):
        raise NotKnown(data)
    if file.foreign:
        raise NotModelled(f"{files.shown(file.name)}, which is opened with CONVERT= or DECIMAL=")
    return data


def _text_reader(call: LibraryCall, part: Part, data: bytes, at: int) -> Reader:
    if not part.statement.find("fmt"):
        return ListReader(data, at)
    control = formats.Control(formats.parse(part.statement.text(call, "fmt")))
    return FormattedReader(control, data, at, part.advances())


def _move(call: LibraryCall, part: Part, to: units.Position | Unknown) -> None:
    if not part.internal_file():
        with suppress(NotKnown):
            units.move(call, part.statement.integer(call, "unit", units.STANDARD_INPUT), to)
