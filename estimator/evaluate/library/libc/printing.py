"""The printf family and the other ways to write.

On the terminal a value that is not known prints as `?`. In a string or a file it makes the whole
unknown, since the program may read it back.
"""

import os
import re
from collections.abc import Callable
from itertools import count

from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.evaluate.library.libc import streams
from estimator.evaluate.library.libc.memory import LARGEST_KNOWN
from estimator.evaluate.library.libc.numbers import fitted
from estimator.evaluate.library.libc.strings import forget_string
from estimator.ir.nodes import DOUBLE, INT, POINTER, Type
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.values import Value

_CONVERSION = re.compile(rb"%([-+ #0']*)(\*|\d*)(?:\.(\*|\d*))?(hh|ll|[hlLqjzt]?)(.)", re.DOTALL)
INTEGER_SIZES = {b"hh": 1, b"h": 2, b"": 4}  # any other modifier means 8
_SLOT = 16  # as in <stdarg.h>

_Next = Callable[[Type], Value]


def _arguments(call: LibraryCall, first: int) -> _Next:
    """What gives each argument after the format in turn: from the call, or from a `va_list`."""
    taken = count()

    def following(type: Type) -> Value:
        if call.name.startswith("v"):
            return call.load(add(call.args[first], _SLOT * next(taken)), type)
        at = first + next(taken)
        return call.args[at] if at < len(call.args) else call.unknown("a missing argument")

    return following


def _integer(number: int, flags: bytes, width: int, precision: int | None, letter: bytes) -> bytes:
    digits = (b"%" + letter) % abs(number) if number or precision != 0 else b""
    digits = digits.rjust(precision or 0, b"0")
    sign = b"-" if number < 0 else b""
    if letter in b"di" and not sign:
        sign = b"+" if b"+" in flags else b" " if b" " in flags else b""
    if b"#" in flags and number:
        sign = {b"x": b"0x", b"X": b"0X", b"o": b"0"}.get(letter, sign)
    zeros = b"0" in flags and b"-" not in flags and precision is None
    return sign + (digits.rjust(width - len(sign), b"0") if zeros else digits)


def _convert(call: LibraryCall, found: re.Match[bytes], following: _Next) -> bytes:
    flags, wide, precise, modifier, letter = found.groups()
    if letter == b"%":
        return letter
    sizes = [following(INT) if part == b"*" else int(part or 0) for part in (wide, precise)]
    type = Type("int" if letter in b"dic" else "unsigned", INTEGER_SIZES.get(modifier, 8))
    if letter in b"eEfFgGaA":
        value = following(Type("real", 16) if modifier == b"L" else DOUBLE)
    else:
        value = following(POINTER if letter in b"spn" else type if type.size == 8 else INT)
    width, digits = (min(call.integer(size), LARGEST_KNOWN) for size in sizes)
    precision = None if precise is None or digits < 0 else digits
    flags, width = flags.replace(b"'", b"") + b"-" * (width < 0), min(abs(width), LARGEST_KNOWN)
    if letter in b"diuoxX":
        text = _integer(int(fitted(call.integer(value), type)), flags, width, precision, letter)
    elif letter in b"eEfFgG":
        form = b"%%%s%d.%d%s" % (flags, width, 6 if precision is None else precision, letter)
        text = form % call.real(value)
    elif letter == b"c":
        text = bytes([call.integer(value) & 0xFF])
    elif letter == b"s":
        text = (b"(null)" if value == 0 else call.string(value))[:precision]
    else:
        raise NotKnown(call.unknown(f"what `%{letter.decode(errors='replace')}` prints"))
    return text.ljust(width) if b"-" in flags else text.rjust(width)


def _format(call: LibraryCall, at: int, *, shown: bool = False) -> bytes:
    """The text that the format at an argument's position makes."""
    following = _arguments(call, at + 1)

    def convert(found: re.Match[bytes]) -> bytes:
        return (_or_mark if shown else _exactly)(lambda: _convert(call, found, following))

    return _CONVERSION.sub(convert, call.string(call.args[at]))


def _exactly(text: Callable[[], bytes]) -> bytes:
    return text()


def _or_mark(text: Callable[[], bytes]) -> bytes:
    try:
        return text()
    except NotKnown:
        return b"?"


def _is_terminal(stream: Value) -> bool:
    return stream in (streams.STDOUT, streams.STDERR)


def _emit(call: LibraryCall, stream: Value, text: Callable[[], bytes]) -> None:
    if _is_terminal(stream):
        call.output(lambda: _or_mark(text))
    else:
        streams.put(call, stream, text)


def _print(call: LibraryCall) -> Value:
    at = int(call.name.endswith("fprintf"))
    stream = call.args[0] if at else streams.STDOUT
    _emit(call, stream, lambda: _format(call, at, shown=_is_terminal(stream)))
    return call.unknown("the number of characters printed")


def _print_to_string(call: LibraryCall) -> Value:
    target, limit = call.args[0], call.args[1] if call.name.endswith("snprintf") else None
    try:
        text = _format(call, 1 if limit is None else 2)
        room = len(text) + 1 if limit is None else call.integer(limit)
    except NotKnown as lack:
        if limit != 0:
            forget_string(call, target, limit, lack)
        raise
    if room:
        call.write(target, text[: room - 1] + b"\0")
    return len(text)


def _print_to_new_string(call: LibraryCall) -> Value:
    try:
        text = _format(call, 1)
    except NotKnown as lack:
        call.store(call.args[0], POINTER, target := call.allocate(lack.unknown))
        forget_string(call, target, None, lack)
        raise
    call.store(call.args[0], POINTER, target := call.allocate(len(text) + 1))
    call.write(target, text + b"\0")
    return len(text)


def _put_string(call: LibraryCall) -> Value:
    text, stream = (*call.args, streams.STDOUT)[:2]
    _emit(call, stream, lambda: call.string(text) + b"\n" * (call.name == "puts"))
    return 1


def _put_character(call: LibraryCall) -> Value:
    character, stream = (*call.args, streams.STDOUT)[:2]
    _emit(call, stream, lambda: bytes([call.integer(character) & 0xFF]))
    return character


def _write(call: LibraryCall) -> Value:
    source, size, items, stream = call.args

    def data() -> bytes:
        if call.integer(whole := mul(size, items)) > LARGEST_KNOWN:
            raise NotKnown(call.unknown("a large array written to a file"))
        return call.read(source, whole)

    _emit(call, stream, data)
    return items


def _print_error(call: LibraryCall) -> None:
    def text() -> bytes:
        reason = os.strerror(call.integer(call.load(call.static("errno"), INT))).encode()
        about = b"" if call.args[0] == 0 else call.string(call.args[0])
        return b"%s: %s\n" % (about, reason) if about else reason + b"\n"

    _emit(call, streams.STDERR, text)


MODELS: dict[str, Model] = {
    **dict.fromkeys(("printf", "fprintf", "vprintf", "vfprintf"), _print),
    **dict.fromkeys(("sprintf", "snprintf", "vsprintf", "vsnprintf"), _print_to_string),
    **dict.fromkeys(("asprintf", "vasprintf"), _print_to_new_string),
    **dict.fromkeys(("puts", "fputs"), _put_string),
    **dict.fromkeys(("putchar", "putc", "fputc"), _put_character),
    "fwrite": _write,
    "perror": _print_error,
}
