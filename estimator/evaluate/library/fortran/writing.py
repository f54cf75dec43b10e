"""WRITE and PRINT, to the terminal, an internal file or a file.

Terminal output is formatted only if someone will look. A file that gets an unknown item has unknown
contents from then on, and further writes to it cost nothing and change nothing.
"""

from contextlib import suppress
from itertools import islice

from estimator.evaluate.library import files
from estimator.evaluate.library.calls import LibraryCall, NotKnown
from estimator.evaluate.library.fortran import formats, namelists, units
from estimator.evaluate.library.fortran.conditions import Condition, NotModelled, end_of_file
from estimator.evaluate.library.fortran.operands import Item, Scalar
from estimator.evaluate.library.fortran.statements import Part, is_large, note_time
from estimator.evaluate.library.fortran.writers import (
    BinaryWriter,
    FormattedWriter,
    ListWriter,
    Writer,
)
from estimator.ir.fortran_runtime import END_OF_RECORD
from estimator.symbolic.values import Unknown, Value

MOST_SHOWN = 16  # elements of an array on the terminal


def write(call: LibraryCall) -> Value:
    part = Part(call)
    if internal := part.internal_file():
        return units.status(call, part.statement, _to_internal(call, part, internal))
    try:
        unit = part.statement.integer(call, "unit", 6)
        file = None if unit in units.TERMINALS else units.connected(call, unit)
    except NotKnown:
        file = None
    if file:
        _to_file(call, part, unit, file)
    else:
        call.output(lambda: _shown(call, part))
    return 0


def _shown(call: LibraryCall, part: Part) -> bytes:
    """A statement's later calls are shown as lists, so that the terminal needs no state."""
    values = [value for item in part.items for value in _some(call, item)]
    if part.first:
        with suppress(NotKnown, NotModelled):
            if part.statement.find("fmt"):
                return _text(_writer(call, part, None), values, part.last and part.advances())
    return _text(ListWriter(), values, part.last)


def _some(call: LibraryCall, item: Item) -> list[tuple[Scalar | None, str, int]]:
    values: list[tuple[Scalar | None, str, int]] = []
    try:
        for element in islice(item.each(call), MOST_SHOWN):
            values.append((element.get(call), item.kind, call.integer(item.size)))
    except NotKnown:
        values.append((None, item.kind, 0))
    return values


def _text(writer: Writer, values: list[tuple[Scalar | None, str, int]], advance: bool) -> bytes:
    for value in values:
        writer.put(*value)
    return writer.finish(advance)


def _writer(call: LibraryCall, part: Part, file: units.Connection | None) -> Writer:
    statement = part.statement
    if statement.find("fmt"):
        return FormattedWriter(formats.Control(formats.parse(statement.text(call, "fmt"))))
    if "list" in statement.flags:
        return ListWriter()
    return BinaryWriter(marked=file is not None and file.access == "sequential")


def _records(call: LibraryCall, part: Part, file: units.Connection | None) -> bytes | Unknown:
    """All that the statement writes, once this is its last call."""
    try:
        if group := part.statement.text(call, "nml"):
            return namelists.write(call, group, part.items)
        writer = _writer(call, part, file) if part.first else part.progress()
        assert isinstance(writer, Writer)
        writer = writer.copy()
        for item in part.items:
            if is_large(call, item) or len(writer.data) > files.LARGEST_WRITTEN:
                raise NotModelled("the output of a long WRITE")
            for element in item.each(call):
                writer.put(element.get(call), item.kind, call.integer(item.size))
        part.keep(writer)
        return writer.finish(part.advances()) if part.last else b""
    except NotKnown as cause:
        unknown = cause.unknown
    except NotModelled as cause:
        unknown = call.unknown(str(cause))
    part.keep(unknown)
    return unknown


def _to_internal(call: LibraryCall, part: Part, internal: Item) -> Condition | None:
    data = _records(call, part, None)
    if not part.last:
        return None
    if isinstance(data, Unknown):
        internal.forget(call, data)
        return None
    elements = internal.each(call)
    for record in data.removesuffix(b"\n").split(b"\n"):
        element = next(elements, None)
        if element is None:
            return end_of_file()
        if len(record.rstrip()) > call.integer(internal.size):
            return Condition(END_OF_RECORD, "End of record")
        element.put(call, record)
    return None


def _to_file(call: LibraryCall, part: Part, unit: int, file: units.Connection) -> None:
    note_time(call, part)
    try:
        _update(call, part, unit, file)
    except NotKnown:
        lost = files.written_unknown(file.name)
        files.write(call, file.name, lost)
        part.keep(lost)


def _update(call: LibraryCall, part: Part, unit: int, file: units.Connection) -> None:
    statement = part.statement
    held = files.contents(call, file.name) or b""
    if isinstance(held, Unknown):
        raise NotKnown(held)
    data = _records(call, part, file)
    if isinstance(data, Unknown):
        raise NotKnown(data)
    if not part.last:
        return
    offset = units.start(call, statement, unit, file).offset
    if file.foreign or max(offset, file.record_length) > files.LARGEST_WRITTEN:
        raise NotKnown(files.written_unknown(file.name))
    if file.access == "direct" and statement.find("fmt"):
        data = b"".join(line.ljust(file.record_length) for line in data.split(b"\n")[:-1])
    data = data.ljust(file.record_length, b"\0")
    after = b"" if file.access == "sequential" else held[offset + len(data) :]
    files.write(call, file.name, held[:offset].ljust(offset, b"\0") + data + after)
    units.move(call, unit, units.Position(offset + len(data)))
