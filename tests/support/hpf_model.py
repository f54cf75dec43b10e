"""Small HPF programs as data, for `hpf_source` to print and `hpf_oracle` to run.

Integer expressions are text that Fortran and Python read alike, such as `2*i-1` or `mod(i,2) == 0`.
Bounds, sections and loop ranges are triplets of them, `low:high:step`.
"""

from dataclasses import dataclass
from functools import cache

# Two loops or references that read the same are still two places in the program.
node = dataclass(frozen=True, eq=False)

ALIGN_DUMMIES = ("i1", "i2", "i3")


@node
class Ref:
    """With no subscripts, a scalar or a whole array."""

    name: str
    subscripts: tuple[str, ...] = ()


@node
class Arithmetic:
    """An operand is an expression or a float."""

    operator: str
    left: object
    right: object


@node
class Intrinsic:
    """`options` are the integer arguments, which follow the arrays."""

    name: str
    operands: tuple
    options: tuple[str, ...] = ()


@node
class Assign:
    target: Ref
    value: object
    home: Ref | None = None


@node
class Forall:
    ranges: dict[str, str]
    assign: Assign
    mask: str | None = None


@node
class Do:
    index: str
    range: str
    body: tuple
    independent: bool = False
    new: tuple[str, ...] = ()
    reductions: tuple[str, ...] = ()


@node
class If:
    condition: str
    body: tuple
    otherwise: tuple = ()


@node
class Call:
    """Every routine takes the integer `m` after its arrays."""

    routine: str
    actuals: tuple[Ref, ...]
    m: str


@node
class Distribute:
    """As a statement, REDISTRIBUTE."""

    name: str
    formats: tuple[str, ...]
    grid: str


@node
class Align:
    """As a statement, REALIGN. Each subscript is `*`, or is written in `ALIGN_DUMMIES`."""

    name: str
    target: str
    subscripts: tuple[str, ...]


@node
class Inherit:
    name: str


@node
class Variable:
    """A scalar has no bounds, and a template no bytes."""

    name: str
    bounds: tuple[str, ...] = ()
    bytes: int = 8
    intent: str | None = None


@node
class Routine:
    """An alignment comes after the mapping of its target."""

    name: str
    variables: tuple[Variable, ...]
    mappings: tuple
    body: tuple
    dummies: tuple[str, ...] = ()


@node
class Program:
    """Every grid has all the ranks. A constant is an integer, or a tuple of them for GEN_BLOCK."""

    ranks: int
    grids: dict[str, tuple[int, ...]]
    constants: dict
    main: Routine
    routines: tuple[Routine, ...] = ()
    internal: bool = False


def statements(body):
    for statement in body:
        yield statement
        if isinstance(statement, Do | If):
            yield from statements(statement.body)
        if isinstance(statement, If):
            yield from statements(statement.otherwise)


@cache
def _compiled(text):
    return compile(text.replace("/=", "!="), text, "eval")


def _mod(a, b):
    return a % b if a >= 0 else -(-a % b)


_FUNCTIONS = {"mod": _mod}


def value(text, names):
    return eval(_compiled(text), _FUNCTIONS, names)


def triplet(text, names):
    low, high, step = (*(value(part, names) for part in text.split(":")), 1)[:3]
    return range(low, high + (1 if step > 0 else -1), step)
