"""Units and their files: OPEN, CLOSE, INQUIRE and the statements that position a file.

A unit's connection and its position are remembered apart, so that a loop which loses track of the
position still knows the file.
"""

import os
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from estimator.evaluate.library import files
from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.evaluate.library.fortran.conditions import FILE_EXISTS, NO_SUCH_FILE, Condition
from estimator.evaluate.library.fortran.operands import Operands, Scalar
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.values import Unknown, Value

STANDARD_INPUT, TERMINALS = 5, (0, 6)

_FIRST_NEW_UNIT = -10


class Connection(NamedTuple):
    name: bytes
    access: str = "sequential"
    form: str = "formatted"
    record_length: int = 0
    must_exist: bool = False
    scratch: bool = False
    foreign: bool = False  # with a byte order or decimal mark that is not modelled


class Position(NamedTuple):
    offset: int = 0
    ended: bool = False  # past the end-of-file mark
    numbers_read: int = 0


def connection(call: LibraryCall, unit: int) -> Connection | None:
    found = call.recall(("unit", unit))
    return found if isinstance(found, Connection) else None


def connected(call: LibraryCall, unit: int) -> Connection:
    """A unit that was never opened has a file named after it."""
    return connection(call, unit) or Connection(b"fort.%d" % unit)


def position(call: LibraryCall, unit: int) -> Position:
    found = call.recall(("position", unit))
    return found if isinstance(found, Position) else Position()


def start(call: LibraryCall, statement: Operands, unit: int, file: Connection) -> Position:
    """Where a transfer begins."""
    if statement.find("rec"):
        return Position(max(statement.integer(call, "rec") - 1, 0) * file.record_length)
    if statement.find("pos"):
        return Position(max(statement.integer(call, "pos") - 1, 0))
    return position(call, unit)


def move(call: LibraryCall, unit: int, to: Position | Unknown | None) -> None:
    call.remember(("position", unit), to)


def status(call: LibraryCall, operands: Operands, outcome: Condition | Unknown | None) -> Value:
    """A statement's IOSTAT. A condition that it does not catch ends the program."""
    if isinstance(outcome, Condition):
        operands.put(call, "iomsg", outcome.message.encode())
        if outcome.flag not in operands.flags:
            call.output(lambda: f"Fortran runtime error: {outcome.message}\n".encode())
            call.stop(2)
        return outcome.status
    if outcome is None or operands.flags.isdisjoint(("err", "end", "eor")):
        return 0
    operands.put(call, "iomsg", outcome)
    return outcome


def _statement(action: Callable[[LibraryCall, Operands], None]) -> Model:
    def model(call: LibraryCall) -> Value:
        operands = Operands.of(call)
        try:
            action(call, operands)
        except Condition as condition:
            return status(call, operands, condition)
        except NotKnown as cause:
            return status(call, operands, cause.unknown)
        return 0

    return model


def _open(call: LibraryCall, operands: Operands) -> None:
    unit = _new_unit(call) if operands.find("newunit") else operands.integer(call, "unit")
    try:
        _connect(call, operands, unit)
    except NotKnown as cause:
        call.remember(("unit", unit), cause.unknown)
        operands.put(call, "newunit", unit)
        raise
    operands.put(call, "newunit", unit)


def _new_unit(call: LibraryCall) -> int:
    def is_free(unit: int) -> bool:
        try:
            return connection(call, unit) is None
        except NotKnown:
            return False

    return next(filter(is_free, count(_FIRST_NEW_UNIT, -1)))


def _connect(call: LibraryCall, operands: Operands, unit: int) -> None:
    wanted, name = operands.option(call, "status"), operands.text(call, "file")
    if not name and (connection(call, unit) or unit in (STANDARD_INPUT, *TERMINALS)):
        return  # it only changes modes
    scratch = wanted == "scratch"
    name = name or (b"(scratch file %d)" if scratch else b"fort.%d") % unit
    must_exist = wanted == "old" or operands.option(call, "action") == "read"
    refusal = f"Cannot open file '{name.decode(errors='replace')}'"
    if "err" in operands.flags:
        if must_exist and not files.exists(call, name):
            raise Condition(NO_SUCH_FILE, f"{refusal}: No such file or directory")
        if wanted == "new" and files.exists(call, name):
            raise Condition(FILE_EXISTS, f"{refusal}: File exists")
    if wanted in ("new", "replace", "scratch"):
        files.write(call, name, b"")
    access = operands.option(call, "access", "sequential")
    appends = "append" in (access, operands.option(call, "position"))
    access = "sequential" if access == "append" else access
    form = operands.option(call, "form", "formatted" if access == "sequential" else "unformatted")
    foreign = operands.option(call, "convert") in ("swap", "big_endian")
    foreign |= operands.option(call, "decimal") == "comma"
    length = operands.integer(call, "recl") if access == "direct" else 0
    opened = Connection(name, access, form, length, must_exist, scratch, foreign)
    call.remember(("unit", unit), opened)
    call.remember(_unit_of(name), unit)
    held = files.contents(call, name) if appends else None
    move(call, unit, held if isinstance(held, Unknown) else Position(len(held or b"")))


def _unit_of(name: bytes) -> tuple[str, bytes]:
    return "unit of", os.path.abspath(name)


def _close(call: LibraryCall, operands: Operands) -> None:
    unit = operands.integer(call, "unit")
    try:
        closed = connected(call, unit)
    except NotKnown:
        pass
    else:
        call.remember(_unit_of(closed.name), None)
        if closed.scratch or operands.option(call, "status") == "delete":
            files.remove(call, closed.name)
    call.remember(("unit", unit), None)
    move(call, unit, None)


def _rewind(call: LibraryCall, operands: Operands) -> None:
    move(call, operands.integer(call, "unit"), Position())


def _backspace(call: LibraryCall, operands: Operands) -> None:
    unit = operands.integer(call, "unit")
    file, here = connected(call, unit), position(call, unit)
    held = files.contents(call, file.name) or b""
    if isinstance(held, Unknown):
        return
    offset = here.offset
    if offset and not here.ended:
        if file.form == "formatted":
            offset = held.rfind(b"\n", 0, offset - 1) + 1
        else:
            offset = max(offset - 8 - int.from_bytes(held[offset - 4 : offset], "little"), 0)
    move(call, unit, here._replace(offset=offset, ended=False))


def _endfile(call: LibraryCall, operands: Operands) -> None:
    unit = operands.integer(call, "unit")
    name, here = connected(call, unit).name, position(call, unit)
    held = files.contents(call, name) or b""
    if isinstance(held, bytes):
        files.write(call, name, held[: here.offset])
        move(call, unit, here._replace(ended=True))


def _inquire(call: LibraryCall, operands: Operands) -> None:
    if length := operands.find("iolength"):
        total: Value = 0
        for item in operands.items:
            total = add(total, mul(item.size, item.elements))
        length.put(call, call.integer(total))
        return
    try:
        answers = _answers(call, operands)
        otherwise = call.unknown("the answer to an INQUIRE")
    except NotKnown as cause:
        answers, otherwise = {}, cause.unknown
    for keyword, _ in operands.keywords:
        if keyword not in ("unit", "file", "iomsg"):
            operands.put(call, keyword, answers.get(keyword, otherwise))


def _answers(call: LibraryCall, operands: Operands) -> dict[str, Scalar | Unknown]:
    name = operands.text(call, "file")
    unit = call.recall(_unit_of(name)) if name else operands.integer(call, "unit", -1)
    unit = unit if isinstance(unit, int) else -1
    file = connection(call, unit)
    opened = bool(file) or unit in (STANDARD_INPUT, *TERMINALS)
    answers: dict[str, Scalar | Unknown] = {
        "exist": int(opened or unit >= 0 or bool(name and files.exists(call, name))),
        "opened": int(opened),
        "number": unit if opened else -1,
    }
    if file:
        name = file.name
        answers |= {"access": file.access.upper().encode(), "form": file.form.upper().encode()}
        if file.record_length:
            answers["recl"] = file.record_length
        if operands.find("pos"):
            answers["pos"] = position(call, unit).offset + 1
    if name:
        answers |= {"name": name, "named": 1}
    if name and operands.find("size"):
        held = files.contents(call, name)
        answers["size"] = len(held) if isinstance(held, bytes) else held or (0 if file else -1)
    return answers


MODELS: dict[str, Model] = {
    "open": _statement(_open),
    "close": _statement(_close),
    "inquire": _statement(_inquire),
    "rewind": _statement(_rewind),
    "backspace": _statement(_backspace),
    "endfile": _statement(_endfile),
    "flush": lambda call: 0,
}
