"""What each `Apply` means, as a NumPy function, and the value of an expression at given points.

Integer operations have plain names. `le0` and `eq0` compare with zero and give 0 or 1; `floordiv`
and `floormod` round down; `and`, `or` and `not` take truth values, or probabilities. Floating-point
operations start with `f` and work in double precision; `fsingle` rounds to single.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from estimator.symbolic.accumulation import accumulate
from estimator.symbolic.values import (
    Apply,
    Array,
    Atom,
    Chance,
    Poly,
    Symbol,
    Table,
    Value,
    Vector,
)


def _truth(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: np.asarray(function(*args)).astype(np.int64)


def _each(function: Callable[[float], float]) -> Callable[..., Any]:
    def total(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return math.nan

    return np.vectorize(total, otypes=[np.float64])


def _truncating_divide(a: Any, b: Any) -> Any:
    return np.floor_divide(a - np.fmod(a, b), b)


def _integer_power(a: Any, b: Any) -> Any:
    return np.where((b < 0) & (np.abs(a) != 1), 0, np.power(a, np.abs(b)))


_SAME_NAME = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p hypot sin cos tan sinh cosh tanh"
_SAME_NAME += " asin acos atan atan2 asinh acosh atanh floor ceil trunc abs"

OPERATIONS: dict[str, Callable[..., Any]] = {
    "le0": _truth(lambda a: a <= 0),
    "eq0": _truth(lambda a: a == 0),
    "not": lambda a: 1 - a,
    "and": lambda a, b: a * b,
    "or": lambda a, b: a + b - a * b,
    "select": lambda condition, a, b: np.where(condition != 0, a, b),
    "floordiv": np.floor_divide,
    "floormod": np.mod,
    "div": _truncating_divide,
    "mod": np.fmod,
    "min": np.minimum,
    "max": np.maximum,
    "pow": _integer_power,
    "bitand": np.bitwise_and,
    "bitor": np.bitwise_or,
    "bitxor": np.bitwise_xor,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "lookup": lambda table, at: table[np.clip(at, 0, len(table) - 1)],
    "int": lambda a: np.nan_to_num(a).astype(np.int64),
    "float": lambda a: np.asarray(a, dtype=np.float64),
    "fsingle": lambda a: np.asarray(a, dtype=np.float32).astype(np.float64),
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "fmod": np.fmod,
    "fmodulo": np.mod,
    "fpow": np.float_power,
    "fneg": np.negative,
    "fmin": np.minimum,
    "fmax": np.maximum,
    "fsign": np.copysign,
    "fround": lambda a: np.trunc(a + np.copysign(0.5, a)),
    "feq": _truth(np.equal),
    "flt": _truth(np.less),
    "fle": _truth(np.less_equal),
    "faccumulate": accumulate,
    **{f"f{name}": getattr(np, name) for name in _SAME_NAME.split()},
    **{f"f{name}": _each(getattr(math, name)) for name in ("erf", "erfc", "gamma", "lgamma")},
}

TRUTH_VALUED = frozenset({"le0", "eq0", "not", "and", "or", "feq", "flt", "fle"})


def evaluate(value: Value, at: Mapping[Atom, Any], ranks: int | Array | slice = slice(None)) -> Any:
    """The number, or array of numbers, that a value has.

    `at` gives each index a number or an array, and `ranks` selects from each Vector; these
    broadcast together. Unless `at` says otherwise, a symbol is its witness and a chance is its
    probability.
    """
    with np.errstate(all="ignore"):
        return _evaluate(value, dict(at), ranks)


def _evaluate(value: Value, at: dict[Atom, Any], ranks: int | Array | slice) -> Any:
    if isinstance(value, Vector):
        return value.array if type(value) is Table else value.array[ranks]
    if type(value) is not Poly:
        return value
    total = 0
    for term, coefficient in value.terms.items():
        product = _evaluate(coefficient, at, ranks)
        for atom in term:
            if atom not in at:
                at[atom] = _evaluate_atom(atom, at, ranks)
            product = product * at[atom]
        total = total + product
    return total


def _evaluate_atom(atom: Atom, at: dict[Atom, Any], ranks: int | Array | slice) -> Any:
    match atom:
        case Apply():
            return OPERATIONS[atom.name](*(_evaluate(arg, at, ranks) for arg in atom.args))
        case Symbol():
            return atom.witness
        case Chance():
            return atom.probability
    raise KeyError(atom)
