"""stdio's streams, on the virtual file system.

A FILE is a small allocation; its file and its position are remembered apart, so that a loop which
loses the position still knows the file. Reading from a lost position gives unknown values at once.
"""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from estimator.evaluate.library import files
from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.evaluate.library.libc.memory import LARGEST_KNOWN
from estimator.evaluate.library.libc.numbers import set_errno
from estimator.ir.nodes import INT, LONG, POINTER
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.values import Unknown, Value

STDIN, STDOUT, STDERR = 1, 2, 3  # as in <stdio.h>
EOF = -1
_STAT_SIZE, _STAT_MODE, _STAT_BYTES = 96, 24, 48  # the layout of <sys/stat.h>


class _File(NamedTuple):
    name: bytes | None  # None if it is not known
    appends: bool


class Cursor(NamedTuple):
    offset: int
    ended: bool = False  # a read has met the end


def _file(call: LibraryCall, stream: Value) -> _File:
    if stream == STDIN:
        raise NotKnown(files.standard_input(call))
    file = call.recall(("stream", call.integer(stream)))
    if not isinstance(file, _File):
        raise NotKnown(call.unknown("a stream that is not open"))
    return file


def _cursor(call: LibraryCall, stream: Value) -> Cursor:
    _file(call, stream)
    cursor = call.recall(("position", call.integer(stream)))
    return cursor if isinstance(cursor, Cursor) else Cursor(0)


def move(call: LibraryCall, stream: Value, cursor: Cursor | Unknown) -> None:
    with suppress(NotKnown):
        call.remember(("position", call.integer(stream)), cursor)


def _contents(call: LibraryCall, stream: Value) -> bytes:
    name = _file(call, stream).name
    data = call.unknown("a file of unknown name") if name is None else files.contents(call, name)
    if isinstance(data, Unknown):
        raise NotKnown(data)
    return data or b""


def unread(call: LibraryCall, stream: Value) -> tuple[bytes, int]:
    """A stream's whole file, and how far it has been read."""
    return _contents(call, stream), _cursor(call, stream).offset


def put(call: LibraryCall, stream: Value, text: Callable[[], bytes]) -> None:
    """Write to a file. `text` may raise NotKnown, and is not called once the file is unknown."""
    try:
        file = _file(call, stream)
    except NotKnown:
        return
    if file.name is None:
        return
    try:
        old = _contents(call, stream)
        at = len(old) if file.appends else _cursor(call, stream).offset
        if at > files.LARGEST_WRITTEN:
            raise NotKnown(files.written_unknown(file.name))
        new = text()
    except NotKnown as lack:
        # With the remedies, what is read back can still be found by running the loop that wrote it.
        unknown = replace(files.written_unknown(file.name), remedies=lack.unknown.remedies)
        files.write(call, file.name, unknown)
        move(call, stream, unknown)
        return
    files.write(call, file.name, old[:at].ljust(at, b"\0") + new + old[at + len(new) :])
    move(call, stream, Cursor(at + len(new)))


def _missing(call: LibraryCall, result: int) -> int:
    set_errno(call, errno.ENOENT)
    return result


def _open(call: LibraryCall) -> Value:
    mode, name = call.string(call.args[1]), None
    with suppress(NotKnown):
        name = call.string(call.args[0])
    if name is None and mode.startswith(b"r"):
        call.assume("unknown-file", "the name of this file is not known; assumed that it opens")
    elif name is not None and mode.startswith(b"w"):
        files.write(call, name, b"")
    elif name is not None and not files.exists(call, name):
        if mode.startswith(b"r"):
            return _missing(call, 0)
        files.write(call, name, b"")
    stream = call.args[2] if call.name == "freopen" else call.allocate(POINTER.size)
    with suppress(NotKnown):
        call.remember(("stream", call.integer(stream)), _File(name, mode.startswith(b"a")))
    move(call, stream, Cursor(0))
    return stream


def _close(call: LibraryCall) -> Value:
    if call.args[0] not in (0, STDIN, STDOUT, STDERR):
        move(call, call.args[0], Cursor(0))  # as it was when opened, so that a loop repeats
        call.release(call.args[0])
    return 0


def _get_character(call: LibraryCall) -> Value:
    stream = call.args[0] if call.args else STDIN
    data, at = unread(call, stream)
    move(call, stream, Cursor(at + 1) if at < len(data) else Cursor(at, ended=True))
    return data[at] if at < len(data) else EOF


def _unget(call: LibraryCall) -> Value:
    character, stream = call.args
    try:
        data, at = unread(call, stream)
        if call.integer(character) != EOF:
            if data[at - 1 : at] != bytes([call.integer(character) & 0xFF]):
                raise NotKnown(call.unknown("a stream after `ungetc` of another character"))
            move(call, stream, Cursor(at - 1))
    except NotKnown as lack:
        move(call, stream, lack.unknown)
    return character


def _get_line(call: LibraryCall) -> Value:
    target, size, stream = call.args
    try:
        data, at = unread(call, stream)
        room = call.integer(size) - 1
    except NotKnown as lack:
        call.forget(target, size, lack.unknown)
        move(call, stream, lack.unknown)
        raise
    line = b"".join(data[at : at + room].partition(b"\n")[:2])
    move(call, stream, Cursor(at + len(line), len(line) < room and not line.endswith(b"\n")))
    if not line:
        return 0
    call.write(target, line + b"\0")
    return target


def _get_whole_line(call: LibraryCall) -> Value:
    """POSIX's `getline`, which always gets a new buffer here."""
    buffer, size, stream = call.args
    try:
        data, at = unread(call, stream)
    except NotKnown as lack:
        call.store(buffer, POINTER, lack.unknown)
        call.store(size, LONG, lack.unknown)
        raise
    end = data.find(b"\n", at) + 1
    line = data[at : end or None]
    move(call, stream, Cursor(at + len(line), not end))
    if not line:
        return EOF
    call.release(call.load(buffer, POINTER))
    call.write(new := call.allocate(len(line) + 1), line + b"\0")
    call.store(buffer, POINTER, new)
    call.store(size, LONG, len(line) + 1)
    return len(line)


def _read(call: LibraryCall) -> Value:
    target, size, count, stream = call.args
    try:
        data, at = unread(call, stream)
        wanted = call.integer(mul(size, count))
    except NotKnown as lack:
        call.forget(target, mul(size, count), lack.unknown)
        move(call, stream, lack.unknown)
        raise
    got = max(0, min(wanted, len(data) - at))
    if got > LARGEST_KNOWN:
        call.forget(target, got, call.unknown("a large array read from a file"))
    elif got:
        call.write(target, data[at : at + got])
    move(call, stream, Cursor(at + got, got < wanted))
    return got and got // call.integer(size)


def _seek(call: LibraryCall) -> Value:
    stream, offset, whence = (*call.args, 0, os.SEEK_SET)[:3]
    try:
        to = call.integer(offset)
        if whence == os.SEEK_CUR:
            to += _cursor(call, stream).offset
        elif call.integer(whence) == os.SEEK_END:
            to += len(_contents(call, stream))
    except NotKnown as lack:
        move(call, stream, lack.unknown)
        return 0
    if to < 0:
        return -1
    move(call, stream, Cursor(to))
    return 0


def _stat(call: LibraryCall) -> Value:
    path, status = call.args
    call.forget(status, _STAT_SIZE, call.unknown("a file's status"))
    name = call.string(path)
    if not files.exists(call, name):
        return _missing(call, -1)
    folder = os.path.isdir(name)
    call.store(add(status, _STAT_MODE), INT, (stat.S_IFDIR if folder else stat.S_IFREG) | 0o755)
    if not folder and isinstance(data := files.contents(call, name), bytes):
        call.store(add(status, _STAT_BYTES), LONG, len(data))
    return 0


def _access(call: LibraryCall) -> Value:
    return 0 if files.exists(call, call.string(call.args[0])) else _missing(call, -1)


def _remove(call: LibraryCall) -> Value:
    """`remove`, and `rename`, which first copies the file."""
    name, *renamed = map(call.string, call.args)
    data = files.contents(call, name)
    if data is None:
        return _missing(call, -1)
    files.remove(call, name)
    for other in renamed:
        files.write(call, other, data)
    return 0


def _make_folder(call: LibraryCall) -> Value:
    with suppress(NotKnown):
        if files.exists(call, name := call.string(call.args[0])):
            set_errno(call, errno.EEXIST)
            return -1
        files.write(call, name, b"")
    return 0


MODELS: dict[str, Model] = {
    **dict.fromkeys(("fopen", "freopen"), _open),
    "fclose": _close,
    **dict.fromkeys(("fgetc", "getc", "getchar"), _get_character),
    "ungetc": _unget,
    "fgets": _get_line,
    "getline": _get_whole_line,
    "fread": _read,
    **dict.fromkeys(("fseek", "fseeko", "rewind"), _seek),
    **dict.fromkeys(("ftell", "ftello"), lambda call: _cursor(call, call.args[0]).offset),
    "feof": lambda call: int(_cursor(call, call.args[0]).ended),
    **dict.fromkeys(("fflush", "ferror", "setvbuf", "setbuf"), lambda call: 0),
    **dict.fromkeys(("stat", "lstat"), _stat),
    "access": _access,
    **dict.fromkeys(("remove", "unlink", "rename"), _remove),
    "mkdir": _make_folder,
}
