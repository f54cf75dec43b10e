"""<string.h> and <ctype.h>, in the C locale."""

import os
import string
from collections.abc import Callable

from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.ir.nodes import BYTE, POINTER
from estimator.symbolic.algebra import add
from estimator.symbolic.values import Value

_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "isalnum": string.ascii_letters + string.digits,
    "isalpha": string.ascii_letters,
    "isascii": "".join(map(chr, range(128))),
    "isblank": " \t",
    "iscntrl": "".join(map(chr, [*range(32), 127])),
    "isdigit": string.digits,
    "isgraph": _GRAPHIC,
    "islower": string.ascii_lowercase,
    "isprint": _GRAPHIC + " ",
    "ispunct": string.punctuation,
    "isspace": string.whitespace,
    "isupper": string.ascii_uppercase,
    "isxdigit": string.hexdigits,
}


def _is_in(members: str) -> Model:
    codes = frozenset(members.encode())
    return lambda call: int(call.integer(call.args[0]) in codes)


def _recased(change: Callable[[bytes], bytes]) -> Model:
    def model(call: LibraryCall) -> Value:
        code = call.integer(call.args[0])
        return change(bytes([code]))[0] if 0 <= code < 128 else code

    return model


def _prefix(call: LibraryCall, address: Value, limit: Value | None) -> bytes:
    """A string, or its first `limit` bytes, after which it need not end."""
    if limit is None:
        return call.string(address)
    try:
        return call.string(address)[: call.integer(limit)]
    except NotKnown:
        return call.read(address, limit).partition(b"\0")[0]


def _argument(call: LibraryCall, at: int, last: int) -> bytes:
    """A string argument, cut to the length that follows argument `last` in the `n` forms."""
    return _prefix(call, call.args[at], call.args[last + 1] if len(call.args) > last + 1 else None)


def _compare(call: LibraryCall) -> Value:
    first, second = (_argument(call, at, 1) + b"\0" for at in (0, 1))
    if "case" in call.name:
        first, second = first.lower(), second.lower()
    return next((a - b for a, b in zip(first, second, strict=False) if a != b), 0)


def _copy(call: LibraryCall) -> Value:
    target, limit = call.args[0], call.args[2] if call.name == "strncpy" else None
    try:
        text = _argument(call, 1, 1)
        call.write(
            target, text + b"\0" if limit is None else text.ljust(call.integer(limit), b"\0")
        )
    except NotKnown as lack:
        forget_string(call, target, limit, lack)
    return target


def _append(call: LibraryCall) -> Value:
    target = call.args[0]
    try:
        call.write(add(target, len(call.string(target))), _argument(call, 1, 1) + b"\0")
    except NotKnown as lack:
        forget_string(call, target, None, lack)
    return target


def forget_string(call: LibraryCall, target: Value, limit: Value | None, lack: NotKnown) -> None:
    """Without a limit only the first byte goes: that hides the string and spares what follows."""
    call.forget(target, 1 if limit is None else limit, lack.unknown)


def _duplicate(call: LibraryCall) -> Value:
    try:
        text = _argument(call, 0, 0) + b"\0"
    except NotKnown as lack:
        copy = call.allocate(lack.unknown)
        call.forget(copy, None, lack.unknown)
        return copy
    copy = call.allocate(len(text))
    call.write(copy, text)
    return copy


def _span(text: bytes, members: bytes, *, inside: bool) -> int:
    return next((at for at, byte in enumerate(text) if (byte in members) != inside), len(text))


def _search(call: LibraryCall) -> Value:
    start, wanted = call.args
    text = call.string(start)
    match call.name:
        case "strchr":
            at = (text + b"\0").find(call.integer(wanted) & 0xFF)
        case "strrchr":
            at = (text + b"\0").rfind(call.integer(wanted) & 0xFF)
        case "strstr":
            at = text.find(call.string(wanted))
        case _:
            at = _span(text, call.string(wanted), inside=False)
            at = at if at < len(text) else -1
    return 0 if at < 0 else add(start, at)


def _token(call: LibraryCall) -> Value:
    """`strtok`, `strtok_r` and `strsep`: each keeps its place in a pointer."""
    start, separators, *given = call.args
    splits = call.name == "strsep"
    place = start if splits else given[0] if given else call.static("strtok.place")
    try:
        if splits or not call.integer(start):
            start = call.load(place, POINTER)
        if not call.integer(start):
            return 0
        text, between = call.string(start), call.string(separators)
    except NotKnown as lack:
        call.store(place, POINTER, lack.unknown)
        raise
    first = 0 if splits else _span(text, between, inside=True)
    end = first + _span(text[first:], between, inside=False)
    if end < len(text):
        call.store(add(start, end), BYTE, 0)
    call.store(place, POINTER, add(start, end + 1) if end < len(text) else 0)
    return add(start, first) if splits or first < end else 0


def _path_part(call: LibraryCall) -> Value:
    path = call.string(call.args[0])
    folder, name = os.path.split(path.rstrip(b"/") or path[:1])
    return call.constant(((name or folder if call.name == "basename" else folder) or b".") + b"\0")


MODELS: dict[str, Model] = {
    **{name: _is_in(members) for name, members in _CLASSES.items()},
    "tolower": _recased(bytes.lower),
    "toupper": _recased(bytes.upper),
    **dict.fromkeys(("strlen", "strnlen"), lambda call: len(_argument(call, 0, 0))),
    **dict.fromkeys(("strcmp", "strcoll", "strncmp", "strcasecmp", "strncasecmp"), _compare),
    **dict.fromkeys(("strcpy", "strncpy"), _copy),
    "stpcpy": lambda call: add(_copy(call), len(call.string(call.args[1]))),
    "setlocale": lambda call: call.constant(b"C\0"),
    **dict.fromkeys(("strcat", "strncat"), _append),
    **dict.fromkeys(("strdup", "strndup"), _duplicate),
    **dict.fromkeys(("strchr", "strrchr", "strstr", "strpbrk"), _search),
    **dict.fromkeys(("strtok", "strtok_r", "strsep"), _token),
    **dict.fromkeys(("basename", "dirname"), _path_part),
    "strspn": lambda call: _span(*map(call.string, call.args), inside=True),
    "strcspn": lambda call: _span(*map(call.string, call.args), inside=False),
    "strerror": lambda call: call.constant(
        os.strerror(call.integer(call.args[0])).encode() + b"\0"
    ),
}
