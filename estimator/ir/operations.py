"""The names that an `Op` may have.

ARITHMETIC   `div` and `mod` truncate, as in C and Fortran; `modulo` takes the divisor's sign.
             `pow` may have an integer exponent. `min` and `max` take two operands. `sign(a, b)` is
             |a| with b's sign. Pointers move by `Element`; their difference is `sub`, in bytes.
COMPARISONS  give 0 or 1. Text compares as if padded with blanks.
LOGIC        `and`, `or` and `select(condition, a, b)` evaluate only the operands that they need.
BITS         `shl` and `shr` take a count that is not negative.
CONVERSIONS  `convert` goes to the Op's type and truncates. `floor`, `ceil`, `round` (halves away
             from zero) and `trunc` give a whole real number.
MATHS        one flop each.
COMPLEX      `complex(re, im)` builds a number; `abs` of one is real.
TEXT         `concat`, `trim`, `adjustl`, `adjustr`, `repeat(text, n)`, `char(code)` and
             `substring(text, first, last)` give text. `len`, `len_trim`, `ichar`, and `index`,
             `scan` and `verify`, each `(text, other, back)`, give integers. Positions count from 1.
"""

ARITHMETIC = frozenset(
    {"add", "sub", "mul", "div", "mod", "modulo", "pow", "neg", "abs", "min", "max", "sign"}
)
COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})
LOGIC = frozenset({"and", "or", "not", "select"})
BITS = frozenset({"bitand", "bitor", "bitxor", "bitnot", "shl", "shr"})
CONVERSIONS = frozenset({"convert", "floor", "ceil", "round", "trunc"})
MATHS = frozenset(
    {"sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "hypot"}
    | {"sin", "cos", "tan", "asin", "acos", "atan", "atan2"}
    | {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "gamma", "lgamma"}
)
COMPLEX = frozenset({"complex", "real", "imag", "conj"})
TEXT = frozenset(
    {"concat", "trim", "adjustl", "adjustr", "repeat", "char", "substring"}
    | {"len", "len_trim", "ichar", "index", "scan", "verify"}
)
