"""Build IR operations, computing those whose operands are constants in their declared precision.

`add`, `sub` and their kin are for bounds, strides and sizes: they work in 8-byte integers and drop
what changes nothing. Arithmetic that the user wrote goes through `op` alone.
"""

import cmath
import math
import operator
import struct
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from estimator.ir.nodes import INT, LONG, POINTER, Const, Expr, Free, Op, Type

ZERO, ONE = Const(0, LONG), Const(1, LONG)
FALSE, TRUE = Const(0, INT), Const(1, INT)
NULL = Const(0, POINTER)
_LONGEST_TEXT = 1 << 20


def _divide(a: Any, b: Any) -> Any:
    return (a - _remainder(a, b)) // b if isinstance(a, int) else a / b


def _remainder(a: Any, b: Any) -> Any:
    return abs(a) % abs(b) * (-1 if a < 0 else 1)


def _power(a: Any, b: Any) -> Any:
    if isinstance(a, int):
        return pow(a, b, 1 << 128) if b >= 0 else a**-b * (abs(a) == 1)
    return a**b if isinstance(a, complex) else math.pow(a, b)


def _maths(name: str) -> Callable[..., Any]:
    return lambda *args: getattr(cmath if isinstance(args[0], complex) else math, name)(*args)


def _compare(name: str) -> Callable[[Any, Any], Any]:
    def compare(a: Any, b: Any) -> Any:
        if isinstance(a, bytes):
            a, b = a.ljust(len(b)), b.ljust(len(a))
        return getattr(operator, name)(a, b)

    return compare


def _position(text: bytes, wanted: Callable[[int], bool], back: int) -> int:
    found = [at + 1 for at, code in enumerate(text) if wanted(code)]
    return found[-1 if back else 0] if found else 0


_MATHS = "sqrt exp log log10 hypot sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh"
_MATHS += " atanh erf erfc gamma lgamma floor ceil trunc"
_FOLDS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "concat")},
    **{name: _compare(name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{name: _maths(name) for name in _MATHS.split()},
    "div": _divide,
    "mod": _remainder,
    "modulo": operator.mod,
    "pow": _power,
    "min": min,
    "max": max,
    "sign": lambda a, b: abs(a) if math.copysign(1, b) > 0 else -abs(a),
    "not": operator.not_,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
    "bitnot": operator.invert,
    "shl": lambda a, b: a << min(b, 128),
    "shr": operator.rshift,
    "convert": lambda a: a,
    "round": lambda a: math.trunc(a + math.copysign(0.5, a)),
    "complex": complex,
    "real": lambda a: a.real,
    "imag": lambda a: a.imag,
    "conj": lambda a: a.conjugate(),
    "trim": lambda a: a.rstrip(b" "),
    "adjustl": lambda a: a.lstrip(b" ").ljust(len(a)),
    "adjustr": lambda a: a.rstrip(b" ").rjust(len(a)),
    "repeat": lambda a, n: a * n if len(a) * n <= _LONGEST_TEXT else None,
    "char": lambda code: bytes([code % 256]),
    "substring": lambda a, first, last: a[first - 1 : max(last, 0)],
    "len": len,
    "len_trim": lambda a: len(a.rstrip(b" ")),
    "ichar": lambda a: a[0],
    "index": lambda a, b, back: (a.rfind(b) if back else a.find(b)) + 1,
    "scan": lambda a, b, back: _position(a, lambda code: code in b, back),
    "verify": lambda a, b, back: _position(a, lambda code: code not in b, back),
}


def _rounded(value: float, size: int) -> float:
    if size > 4:
        return float(value)
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def constant(value: Any, type: Type) -> Const:
    """A Python value as the type holds it."""
    match type.kind:
        case "int" | "unsigned":
            whole = 1 << 8 * type.size
            half = whole // 2 if type.kind == "int" else 0
            return Const((int(value) + half) % whole - half, type)
        case "real":
            return Const(_rounded(value, type.size), type)
        case "complex":
            halves = (_rounded(part, type.size // 2) for part in (value.real, value.imag))
            return Const(complex(*halves), type)
    return Const(value, type)


def op(name: str, type: Type, *args: Expr) -> Expr:
    if isinstance(args[0], Const):
        if name == "select":
            return args[1] if args[0].value else args[2]
        if name in ("and", "or") and bool(args[0].value) == (name == "or"):
            return Const(int(name == "or"), type)
        values = [arg.value for arg in args if isinstance(arg, Const)]
        if len(values) == len(args):
            try:
                if (result := _FOLDS[name](*values)) is not None:
                    return constant(result, type)
            except (ArithmeticError, ValueError, TypeError, IndexError, AttributeError):
                pass  # undefined, as 1/0 is: it matters only if the program gets there
    return Op(name, args, type)


def convert(value: Expr, type: Type) -> Expr:
    if value.type == type:
        return value
    if value.type.kind == "complex" and type.kind != "complex":
        return convert(op("real", Type("real", value.type.size // 2), value), type)
    return op("convert", type, value)


def is_constant(value: Expr) -> bool:
    if isinstance(value, Op):
        return all(map(is_constant, value.args))
    return isinstance(value, Const | Free)


def witness(value: Expr) -> Expr:
    """A constant expression with each free constant at the value that the source gives it."""
    match value:
        case Free():
            return Const(value.value, value.type)
        case Op():
            return op(value.name, value.type, *map(witness, value.args))
    return value


def known(value: Expr) -> int | None:
    """The witness of an integer constant expression."""
    value = witness(value)
    return value.value if isinstance(value, Const) and isinstance(value.value, int) else None


def long(value: Expr | int) -> Expr:
    return Const(value, LONG) if isinstance(value, int) else convert(value, LONG)


def _linear(value: Expr, scale: int, terms: dict[Expr, int]) -> None:
    match value:
        case Const(int(number)):
            terms[ONE] = terms.get(ONE, 0) + scale * number
        case Op("add" | "sub", (a, b)):
            _linear(a, scale, terms)
            _linear(b, scale if value.name == "add" else -scale, terms)
        case Op("convert", (a,)) if a.type.kind == "int":
            _linear(a, scale, terms)
        case _:
            terms[value] = terms.get(value, 0) + scale


def difference(a: Expr, b: Expr) -> int | None:
    """`a - b`, if it is the same whatever the variables hold."""
    terms: dict[Expr, int] = {}
    _linear(a, 1, terms)
    _linear(b, -1, terms)
    offset = terms.pop(ONE, 0)
    return None if any(terms.values()) else offset


def add(a: Expr | int, b: Expr | int) -> Expr:
    a, b = long(a), long(b)
    match a, b:
        case (Const(0), other) | (other, Const(0)):
            return other
        case Op("add", (rest, Const() as offset)), Const():
            return add(rest, op("add", LONG, offset, b))
    return op("add", LONG, a, b)


def sub(a: Expr | int, b: Expr | int) -> Expr:
    a, b = long(a), long(b)
    if isinstance(b, Const):
        return add(a, op("neg", LONG, b))
    gap = difference(a, b)
    return op("sub", LONG, a, b) if gap is None else long(gap)


def mul(a: Expr | int, b: Expr | int) -> Expr:
    a, b = long(a), long(b)
    if ZERO in (a, b):
        return ZERO
    return b if a == ONE else a if b == ONE else op("mul", LONG, a, b)


def product(factors: Iterable[Expr]) -> Expr:
    return reduce(mul, factors, long(1))


def count(first: Expr, last: Expr, step: Expr = ONE) -> Expr:
    """How many values a triplet takes."""
    reach = add(sub(last, first), step)
    return op("max", LONG, reach if long(step) == ONE else op("div", LONG, reach, long(step)), ZERO)


def compare(name: str, a: Expr, b: Expr) -> Expr:
    if a.type != b.type and a.type.kind == "int":
        a, b = (a, convert(b, a.type)) if isinstance(b, Const) else (long(a), long(b))
    return op(name, INT, a, b)


def all_of(conditions: Iterable[Expr]) -> Expr:
    kept = [condition for condition in conditions if condition != TRUE]
    return reduce(lambda a, b: op("and", INT, a, b), kept) if kept else TRUE


def any_of(conditions: Iterable[Expr]) -> Expr:
    kept = [condition for condition in conditions if condition != FALSE]
    return reduce(lambda a, b: op("or", INT, a, b), kept) if kept else FALSE
