"""One value to the characters of its field and back, as gfortran does it."""

import math
import re
from decimal import Context, Decimal

from estimator.evaluate.library.fortran.conditions import BAD_VALUE, Condition, NotModelled
from estimator.evaluate.library.fortran.formats import Control, Edit, Format

_BASES = {"i": 10, "g": 10, "b": 2, "o": 8, "z": 16}
_REAL_EDITS = frozenset({"f", "e", "en", "es", "d", "g"})
_INTEGER_WIDTHS = {1: 4, 2: 6, 4: 11, 8: 20}
_INTEGER = re.compile(r"[-+]?[0-9a-f]{1,128}")
_REAL = re.compile(r"([-+]?)(\d*)(\.\d*)?(?:(?:[edq]|(?=[-+]))([-+]?\d{1,5}))?")
_SPECIAL = re.compile(r"[-+]?(inf|infinity|nan)")
_EXACT = Context(prec=2000)
_LIST_MODES = Control(Format((), 0), scale=1)
_NO_MODES = Control(Format((), 0))


def written(value: int | float | bytes, kind: str, size: int, edit: Edit, modes: Control) -> bytes:
    name, width = edit.name, edit.width
    if isinstance(value, bytes) and name in ("a", "g"):
        return value[:width].rjust(width) if width else value
    if kind == "logical" and name in ("l", "g"):
        text = "T" if value else "F"
    elif isinstance(value, int) and name in _BASES:
        text = _integer(value, size, edit, modes.plus)
    elif isinstance(value, float) and name in _REAL_EDITS:
        if width is None or edit.digits is None:
            return listed(value, kind, size).strip()
        text = _real(value, edit, modes).replace(".", "," if modes.comma else ".")
    else:
        raise NotModelled(f"a {kind} item written with the edit descriptor {name.upper()}")
    if not width:
        return text.strip().encode()
    return (text.rjust(width) if len(text) <= width else "*" * width).encode()


def listed(value: int | float | complex | bytes, kind: str, size: int) -> bytes:
    """A value in list-directed output, without the blank before it."""
    match value:
        case bytes():
            return value
        case int() if kind == "logical":
            return b"T" if value else b"F"
        case int():
            return b"%*d" % (_INTEGER_WIDTHS.get(size, 40), value)
        case float():
            edit = Edit("g", 16, 9, 2) if size == 4 else Edit("g", 25, 17, 3)
            return _real(value, edit, _LIST_MODES, listing=True).rjust(edit.width or 0).encode()
    parts = (listed(part, "real", size // 2).strip() for part in (value.real, value.imag))
    return (b"(%s,%s)" % tuple(parts)).rjust(35 if size == 8 else 53)


def read(field: bytes, kind: str, size: int, edit: Edit, modes: Control = _NO_MODES) -> int | float:
    """The number or logical in a field."""
    text = field.decode("latin-1").lower().strip("\t").lstrip()
    text = text.replace(" ", "0" if modes.zero_blanks else "")
    if kind == "logical" and edit.name in ("l", "g"):
        if (letter := text.removeprefix(".")[:1]) in ("t", "f"):
            return int(letter == "t")
    elif kind == "integer" and edit.name in _BASES:
        base = _BASES[edit.name]
        if _INTEGER.fullmatch(text or "0") and all(int(d, 16) < base for d in text.lstrip("+-")):
            value, half = int(text or "0", base), 1 << (8 * size - 1)
            if -half <= value < (half if base == 10 else 2 * half):
                return (value + half) % (2 * half) - half
    elif kind == "real" and edit.name in _REAL_EDITS:
        if _SPECIAL.fullmatch(text):
            return float(text)
        if found := _REAL.fullmatch(text.replace(",", ".") if modes.comma else text):
            sign, whole, fraction, exponent = found.groups("")
            power = int(exponent or -modes.scale) - (0 if fraction else edit.digits or 0)
            return float(f"{sign}0{whole}{fraction}e{power}")
    else:
        raise NotModelled(f"a {kind} item read with the edit descriptor {edit.name.upper()}")
    raise Condition(BAD_VALUE, f"Bad {kind} value `{field.decode(errors='replace').strip()[:40]}`")


def _integer(value: int, size: int, edit: Edit, plus: bool) -> str:
    least = 1 if edit.digits is None or edit.name == "g" else edit.digits
    if value == 0 and least == 0:
        return ""
    if _BASES[edit.name] != 10:
        return format(value % (1 << 8 * size), edit.name.replace("z", "X")).zfill(least)
    return ("-" if value < 0 else "+" * plus) + str(abs(value)).zfill(least)


def _real(value: float, edit: Edit, modes: Control, listing: bool = False) -> str:
    width, digits = edit.width or 0, edit.digits or 0
    sign = "-" if math.copysign(1, value) < 0 else "+" * modes.plus
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return sign + ("Infinity" if width >= 8 + len(sign) else "Inf")
    number, padding = Decimal(abs(value)), ""
    magnitude = _digits(number, max(digits, 1))[1] + 1
    if edit.name == "f":
        text = _fixed(number.scaleb(modes.scale, _EXACT), digits)
    elif edit.name == "g" and 0 <= magnitude <= digits:
        text, padding = _fixed(number, digits - magnitude), " " * ((edit.exponent or 2) + 2)
    else:
        text = _exponential(number, edit._replace(digits=digits - listing), modes.scale)
    tight = len(sign + text + padding) > width if width else edit.name == "f"
    if tight and text.startswith("0.") and text != "0.":
        text = text[1:]
    return sign + text + padding


def _fixed(number: Decimal, digits: int) -> str:
    return f"{number:.{digits}f}" + ("" if digits else ".")


def _digits(number: Decimal, count: int) -> tuple[str, int]:
    """A number's first digits, rounded, and the power of ten of the first."""
    if not number:
        return "0" * count, 0
    mantissa, power = f"{number:.{count - 1}e}".split("e")
    return mantissa.replace(".", ""), int(power)


def _exponential(number: Decimal, edit: Edit, scale: int) -> str:
    after = edit.digits or 0
    if edit.name == "en":
        power = _digits(number, number.adjusted() % 3 + 1 + after)[1] // 3 * 3
        mantissa = _fixed(number.scaleb(-power, _EXACT), after)
    else:
        scale = 1 if edit.name == "es" else scale
        if not -after < scale < after + 2:
            raise NotModelled("a real item written with a scale factor out of range")
        figures, power = _digits(number, after + min(scale, 1))
        power = power + 1 - scale if number else 0
        whole = figures[: max(scale, 0)] or "0"
        mantissa = f"{whole}.{'0' * -scale}{figures[max(scale, 0) :]}"
    letter = "D" if edit.name == "d" else "E"
    if edit.exponent is None:
        return f"{mantissa}{letter if abs(power) < 100 else ''}{power:+03}"
    if len(str(abs(power))) > edit.exponent > 0:
        return "*" * ((edit.width or 0) + 1)
    return f"{mantissa}{letter}{power:+0{edit.exponent + 1}}"
