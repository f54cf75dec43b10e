"""Taking the items of one READ from bytes: list-directed, formatted or unformatted.

A reader is copied before it is used again, as a writer is. `get` gives None for an item that keeps
its value, and `finish` gives the position at which the next statement starts.
"""

import re
import struct
from copy import copy
from dataclasses import dataclass, replace

from estimator.evaluate.library.fortran import fields
from estimator.evaluate.library.fortran.conditions import (
    BAD_VALUE,
    SHORT_RECORD,
    Condition,
    NotModelled,
    end_of_file,
)
from estimator.evaluate.library.fortran.formats import Control, Edit
from estimator.evaluate.library.fortran.operands import Scalar
from estimator.evaluate.library.fortran.writers import PACKING, tabbed
from estimator.ir.fortran_runtime import END_OF_RECORD

_BLANKS = re.compile(rb"\s*")
_REPEAT = re.compile(rb"([0-9]{1,9})\*")
_STRING = re.compile(rb"""(?:'[^']*')+|(?:"[^"]*")+""")
_PAIR = re.compile(rb"\(\s*([^\s,;()]+)\s*[,;]\s*([^\s,;()]+)\s*\)")
_WORD = re.compile(rb"[^\s,;/]*")
_SEPARATOR = re.compile(rb"[ \t\r]*([,;]?)")
_ANY = Edit("g")
_DEFAULT_WIDTHS = {"i": 12, "l": 2}


def constant(text: bytes, kind: str, size: int) -> Scalar:
    """The value of a constant in list-directed or namelist input."""
    if kind == "character":
        if not _STRING.fullmatch(text):
            return text
        return re.sub(rb"\r?\n", b"", text[1:-1]).replace(text[:1] * 2, text[:1])
    if kind == "complex" and (pair := _PAIR.fullmatch(text)):
        return complex(*(fields.read(part, "real", size // 2, _ANY) for part in pair.groups()))
    if kind == "complex" or (
        kind == "real" and not re.search(rb"(?i)^[-+]?(\.?\d|\.$|inf|nan)", text)
    ):
        raise Condition(BAD_VALUE, f"Bad {kind} value `{text[:40].decode(errors='replace')}`")
    return fields.read(text, kind, size, _ANY)


def next_record(data: bytes, at: int) -> int:
    return data.find(b"\n", at) + 1 or len(data)


@dataclass(unsafe_hash=True, slots=True)
class ListReader:
    data: bytes
    at: int
    repeated: bytes = b""
    repeats: int = 0
    started: bool = False
    owes_comma: bool = False  # a comma may still come that only ends the last value
    stopped: bool = False

    def get(self, kind: str, size: int) -> Scalar | None:
        self.started = True
        if not self.repeats and not self.stopped:
            self._scan(kind)
        if self.stopped:
            return None
        self.repeats -= 1
        return constant(self.repeated, kind, size) if self.repeated else None

    def finish(self, advance: bool) -> int:
        if not self.started and self.at >= len(self.data):
            raise end_of_file()
        return next_record(self.data, self.at)

    def copy(self) -> "ListReader":
        return copy(self)

    def _scan(self, kind: str) -> None:
        self._take(_BLANKS)
        if self.owes_comma and self.data.startswith(b",", self.at):
            self.at += 1
            self._take(_BLANKS)
        if self.at >= len(self.data):
            raise end_of_file()
        self.stopped = self.data.startswith(b"/", self.at)
        self.repeats = max(int(self._take(_REPEAT)[:-1] or 1), 1)
        delimited = self._take(_PAIR if kind == "complex" else _STRING)
        self.repeated = delimited or self._take(_WORD)
        self.owes_comma = not self._take(_SEPARATOR).strip()

    def _take(self, pattern: re.Pattern[bytes]) -> bytes:
        found = pattern.match(self.data, self.at)
        if not found:
            return b""
        self.at = found.end()
        return found[0]


@dataclass(unsafe_hash=True, slots=True)
class FormattedReader:
    control: Control
    data: bytes
    at: int  # where the record, or what non-advancing input has left of it, starts
    advances: bool
    column: int = 0
    characters: int = 0  # taken by data edits, for SIZE=
    overran: bool = False

    def get(self, kind: str, size: int) -> Scalar | None:
        if kind == "complex":
            real, imaginary = self.get("real", size // 2), self.get("real", size // 2)
            return (
                real + imaginary * 1j
                if isinstance(real, float) and isinstance(imaginary, float)
                else None
            )
        if self.overran:
            return None
        *others, edit = self.control.advance(True)
        self._obey(others)
        is_text = kind == "character" and edit.name in ("a", "g")
        width = edit.width or (size if is_text else _DEFAULT_WIDTHS.get(edit.name, 25))
        field = self._record()[self.column : self.column + width]
        if not is_text and not self.control.comma and b"," in field:
            width = field.index(b",") + 1  # a comma ends a number early
            field = field[: width - 1] + b" " * (not self.control.zero_blanks)
        else:
            self.overran = len(field) < width and not self.advances
        self.column += width
        self.characters += len(field)
        if is_text:
            return field.ljust(width)[max(width - size, 0) :]
        return fields.read(field, kind, size, edit, self.control)

    def finish(self, advance: bool) -> int:
        if self.overran:
            raise Condition(END_OF_RECORD, "End of record")
        self._obey(self.control.advance(False))
        record = self._record()
        if advance:
            return next_record(self.data, self.at)
        return self.at + min(self.column, len(record))

    def copy(self) -> "FormattedReader":
        return replace(self, control=copy(self.control))

    def _record(self) -> bytes:
        if self.at >= len(self.data):
            raise end_of_file()
        line = self.data[self.at : next_record(self.data, self.at)]
        return line.removesuffix(b"\n").removesuffix(b"\r")

    def _obey(self, edits: list[Edit]) -> None:
        for edit in edits:
            if edit.name == "/":
                self._record()
                self.at, self.column = next_record(self.data, self.at), 0
            else:
                self.column = tabbed(self.column, edit) + len(edit.text)


@dataclass(unsafe_hash=True, slots=True)
class BinaryReader:
    data: bytes
    at: int
    end: int | None = None  # of a sequential record

    @classmethod
    def of_record(cls, data: bytes, at: int) -> "BinaryReader":
        if at >= len(data):
            raise end_of_file()
        mark = data[at : at + 4]
        end = at + 4 + int.from_bytes(mark, "little")
        if data[end : end + 4] != mark:
            raise NotModelled("an unformatted record that is not laid out as gfortran's are")
        return cls(data, at + 4, end)

    def get(self, kind: str, size: int) -> Scalar | None:
        raw = self.data[self.at : self.at + size]
        self.at += size
        if self.end is not None and self.at > self.end:
            raise Condition(SHORT_RECORD, "I/O past end of record on unformatted file")
        if len(raw) < size:
            raise end_of_file()
        if kind == "character":
            return raw
        if kind in ("integer", "logical"):
            return int.from_bytes(raw, "little", signed=True)
        if (kind, size) not in PACKING:
            raise NotModelled(f"an unformatted {kind} item of {size} bytes")
        parts: tuple[float, ...] = struct.unpack(PACKING[kind, size], raw)
        return complex(*parts) if kind == "complex" else parts[0]

    def finish(self, advance: bool) -> int:
        return self.at if self.end is None else self.end + 4

    def copy(self) -> "BinaryReader":
        return copy(self)


Reader = ListReader | FormattedReader | BinaryReader
