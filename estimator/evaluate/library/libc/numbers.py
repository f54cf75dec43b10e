"""Numbers read from text, and the numerical functions that are not IR operations."""

import errno
import math
import re
from collections.abc import Callable

import numpy as np

from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.ir.nodes import DOUBLE, FLOAT, INT, LONG, POINTER, Type
from estimator.symbolic.algebra import add, div, mod
from estimator.symbolic.values import Value

UNSIGNED_LONG = Type("unsigned", 8)
_LONGEST = 400  # digits; more overflow any type
_DIGITS = b"0123456789abcdefghijklmnopqrstuvwxyz"
_SIGN = re.compile(rb"\s*([-+]?)(0[xX](?=[0-9a-fA-F]))?")
_REAL = re.compile(
    rb"\s*([-+]?(?:(0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[-+]?\d+)?)"
    rb"|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan))",
    re.IGNORECASE,
)


def parse_integer(text: bytes, start: int, stop: int, base: int) -> tuple[int, int] | None:
    """The integer that begins `text[start:stop]`, and where it ends. Base 0 is as in C source."""
    head = _SIGN.match(text, start, stop)
    if head is None or not (base == 0 or 2 <= base <= len(_DIGITS)):
        return None
    at = head.end(1)
    if head[2] and base in (0, 16):
        base, at = 16, head.end()
    base = base or (8 if text[at : at + 1] == b"0" else 10)
    digits = re.compile(b"(?i)[%s]+" % _DIGITS[:base]).match(text, at, stop)
    if digits is None:
        return None
    return int(head[1] + (digits[0].lstrip(b"0")[:_LONGEST] or b"0"), base), digits.end()


def parse_real(text: bytes, start: int, stop: int) -> tuple[float, int] | None:
    found = _REAL.match(text, start, stop)
    if found is None:
        return None
    try:
        return float.fromhex(found[1].decode()) if found[2] else float(found[1]), found.end()
    except OverflowError:
        return -math.inf if found[1].startswith(b"-") else math.inf, found.end()


def fitted(number: int | float, type: Type) -> int | float:
    """A number as a variable of this type holds it."""
    if type.kind == "real":
        with np.errstate(over="ignore"):
            return float(np.float32(number) if type == FLOAT else number)
    half = 0 if type.kind == "unsigned" else 1 << (8 * type.size - 1)
    return (int(number) + half) % (1 << 8 * type.size) - half


def set_errno(call: LibraryCall, code: int) -> None:
    call.store(call.static("errno"), INT, code)


def _from_text(type: Type) -> Model:
    """`atoi` and kin, and `strtol` and kin, which also take an end pointer and maybe a base."""

    def model(call: LibraryCall) -> Value:
        start, end = (*call.args, 0)[:2]
        try:
            text = call.string(start)
        except NotKnown as lack:
            if end != 0:
                call.store(end, POINTER, lack.unknown)
            raise
        found: tuple[int | float, int] | None
        if type.kind == "real":
            found = parse_real(text, 0, len(text))
        else:
            base = call.integer(call.args[2]) if len(call.args) > 2 else 10
            found = parse_integer(text, 0, len(text), base)
        number, length = found or (0, 0)
        if end != 0:
            call.store(end, POINTER, add(start, length))
        least, most = (1 - 2**64, 2**64 - 1) if type == UNSIGNED_LONG else (-(2**63), 2**63 - 1)
        if type.kind != "real" and not least <= number <= most:
            set_errno(call, errno.ERANGE)
            number = least if number < 0 and type != UNSIGNED_LONG else most
        return fitted(number, type)

    return model


def _of_reals(function: Callable[..., float | bool], type: Type) -> Model:
    def model(call: LibraryCall) -> Value:
        operands = [
            call.real(value) if of.kind == "real" else call.integer(value)
            for value, of in zip(call.args, call.types, strict=True)
        ]
        with np.errstate(all="ignore"):
            return fitted(function(*operands), type)

    return model


def _split(function: Callable[[float], tuple[float, float]], second: Type) -> Model:
    def model(call: LibraryCall) -> Value:
        try:
            result, other = function(call.real(call.args[0]))
        except NotKnown as lack:
            call.store(call.args[1], second, lack.unknown)
            raise
        call.store(call.args[1], second, other)
        return result

    return model


def _divide(call: LibraryCall) -> None:
    result, dividend, divisor = call.args
    type = call.types[1]
    call.store(result, type, div(dividend, divisor))
    call.store(add(result, type.size), type, mod(dividend, divisor))


_REALS: dict[str, Callable[..., float]] = {
    "rint": np.rint,
    "ldexp": np.ldexp,
    "scalbn": np.ldexp,
    "fdim": lambda a, b: max(a - b, 0.0),
}
_TESTS: dict[str, Callable[..., bool]] = {
    "isnan": math.isnan,
    "isinf": math.isinf,
    "isfinite": math.isfinite,
    "signbit": np.signbit,
}

_BITS: dict[str, Callable[[int, int], int]] = {
    "ffs": lambda bits, _: (bits & -bits).bit_length(),
    "ctz": lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width,
    "clz": lambda bits, width: width - bits.bit_length(),
    "popcount": lambda bits, _: bits.bit_count(),
    "parity": lambda bits, _: bits.bit_count() % 2,
}


def _of_bits(function: Callable[[int, int], int], width: int) -> Model:
    return lambda call: function(call.integer(call.args[0]) % 2**width, width)


MODELS: dict[str, Model] = {
    "atoi": _from_text(INT),
    **dict.fromkeys(("atol", "atoll", "strtol", "strtoll", "strtoimax"), _from_text(LONG)),
    **dict.fromkeys(("strtoul", "strtoull", "strtoumax"), _from_text(UNSIGNED_LONG)),
    **dict.fromkeys(("atof", "strtod", "strtold"), _from_text(DOUBLE)),
    "strtof": _from_text(FLOAT),
    **{name: _of_reals(function, DOUBLE) for name, function in _REALS.items()},
    **{f"{name}f": _of_reals(function, FLOAT) for name, function in _REALS.items()},
    **{name: _of_reals(function, INT) for name, function in _TESTS.items()},
    **{
        name + end: _of_bits(function, 64 if end else 32)
        for name, function in _BITS.items()
        for end in ("", "l", "ll")
    },
    "ilogb": lambda call: math.frexp(call.real(call.args[0]))[1] - 1,
    "difftime": _of_reals(lambda later, earlier: later - earlier, DOUBLE),
    "frexp": _split(math.frexp, INT),
    "frexpf": _split(math.frexp, INT),
    "modf": _split(math.modf, DOUBLE),
    "modff": _split(math.modf, FLOAT),
    **dict.fromkeys(("div", "ldiv"), _divide),
}
