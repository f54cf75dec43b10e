"""Turning the items of one WRITE into bytes: list-directed, formatted or unformatted.

A writer is copied before it is used again, so the one that `remember` holds never changes. An item
of None is not known, and is shown as `?`.
"""

import struct
from copy import copy
from dataclasses import dataclass, replace

from estimator.evaluate.library.files import LARGEST_WRITTEN
from estimator.evaluate.library.fortran import fields
from estimator.evaluate.library.fortran.conditions import NotModelled
from estimator.evaluate.library.fortran.formats import Control, Edit
from estimator.evaluate.library.fortran.operands import Scalar

PACKING = {("real", 4): "<f", ("real", 8): "<d", ("complex", 8): "<2f", ("complex", 16): "<2d"}


@dataclass(unsafe_hash=True, slots=True)
class ListWriter:
    data: bytes = b""
    after_text: bool = False

    def put(self, value: Scalar | None, kind: str, size: int) -> None:
        joined = self.after_text and kind == "character"
        self.data += (b"" if joined else b" ") + (
            b"?" if value is None else fields.listed(value, kind, size)
        )
        self.after_text = kind == "character"

    def finish(self, advance: bool) -> bytes:
        return self.data + b"\n" * advance

    def copy(self) -> "ListWriter":
        return copy(self)


@dataclass(unsafe_hash=True, slots=True)
class FormattedWriter:
    control: Control
    data: bytes = b""  # the records that are complete
    record: bytes = b""
    column: int = 0
    advances: bool = True

    def put(self, value: Scalar | None, kind: str, size: int) -> None:
        if kind == "complex":
            parts = (value.real, value.imag) if isinstance(value, complex) else (None, None)
            for part in parts:
                self.put(part, "real", size // 2)
            return
        assert not isinstance(value, complex)
        *others, edit = self.control.advance(True)
        self._obey(others)
        if value is None:
            self._place(b"?".rjust(edit.width or 1))
        else:
            self._place(fields.written(value, kind, size, edit, self.control))

    def finish(self, advance: bool) -> bytes:
        self._obey(self.control.advance(False))
        if advance and self.advances:
            return self.data + self.record + b"\n"
        return self.data + self.record.ljust(self.column)

    def copy(self) -> "FormattedWriter":
        return replace(self, control=copy(self.control))

    def _obey(self, edits: list[Edit]) -> None:
        for edit in edits:
            match edit.name:
                case "text":
                    self._place(edit.text)
                case "/":
                    self.data, self.record, self.column = self.data + self.record + b"\n", b"", 0
                case "$":
                    self.advances = False
                case _:
                    self.column = tabbed(self.column, edit)
            self._check()

    def _place(self, text: bytes) -> None:
        end = self.column + len(text)
        self.record = self.record[: self.column].ljust(self.column) + text + self.record[end:]
        self.column = end
        self._check()

    def _check(self) -> None:
        if len(self.data) + self.column > LARGEST_WRITTEN:
            raise NotModelled("the output of a long WRITE")


@dataclass(unsafe_hash=True, slots=True)
class BinaryWriter:
    marked: bool  # a sequential record has its length before and after it
    data: bytes = b""

    def put(self, value: Scalar | None, kind: str, size: int) -> None:
        match value:
            case bytes():
                self.data += value
            case int():
                self.data += (value % (1 << 8 * size)).to_bytes(size, "little")
            case float() if (kind, size) in PACKING:
                self.data += struct.pack(PACKING[kind, size], value)
            case complex() if (kind, size) in PACKING:
                self.data += struct.pack(PACKING[kind, size], value.real, value.imag)
            case _:
                raise NotModelled(f"an unformatted {kind} item of {size} bytes")

    def finish(self, advance: bool) -> bytes:
        mark = len(self.data).to_bytes(4, "little") if self.marked else b""
        return mark + self.data + mark

    def copy(self) -> "BinaryWriter":
        return copy(self)


Writer = ListWriter | FormattedWriter | BinaryWriter


def tabbed(column: int, edit: Edit) -> int:
    """The column, from 0, after an edit that may move it."""
    width = edit.width or 0
    return max(
        {"t": width - 1, "tl": column - width, "tr": column + width}.get(edit.name, column), 0
    )
