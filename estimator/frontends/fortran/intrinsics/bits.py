"""Intrinsics on the bits of integers."""

from collections.abc import Callable
from functools import partial

from estimator.frontends.fortran.folding import compare, constant, convert, op
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.objects import converted, put
from estimator.frontends.fortran.lowering.operators import arithmetic
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import INTEGER, LOGICAL
from estimator.ir.nodes import INT, Expr, Type


def _bitwise(name: str, cx: Context, i: Operand, j: Operand) -> Operand:
    return arithmetic(name, i, j)


def _not(cx: Context, i: Operand) -> Operand:
    return Operand(i.type, op("bitnot", i.type.ir, i.scalar))


def _shifted(name: str, value: Expr, by: Expr) -> Expr:
    """`lsr` shifts zeros in from the left."""
    if name != "lsr":
        return op(name, value.type, value, convert(by, value.type))
    return convert(
        _shifted("shr", convert(value, Type("unsigned", value.type.size)), by), value.type
    )


def _shift(name: str, cx: Context, i: Operand, shift: Operand) -> Operand:
    return Operand(i.type, _shifted(name, i.scalar, shift.scalar))


def _ishft(cx: Context, i: Operand, shift: Operand) -> Operand:
    value, by = cx.once(i.scalar), cx.once(converted(shift, INTEGER))
    ways = _shifted("shl", value, by), _shifted("lsr", value, op("neg", INT, by))
    return Operand(i.type, op("select", i.type.ir, compare("ge", by, constant(0, INT)), *ways))


def _ones(type: Type, count: Expr) -> Expr:
    return op("bitnot", type, _shifted("shl", constant(-1, type), count))


def _ishftc(cx: Context, i: Operand, shift: Operand, size: Operand | None = None) -> Operand:
    type, value = i.type.ir, cx.once(i.scalar)
    width = cx.once(converted(size, INTEGER)) if size else constant(8 * type.size, INT)
    by, mask = cx.once(op("modulo", INT, converted(shift, INTEGER), width)), _ones(type, width)
    field = op("bitand", type, value, mask)
    halves = _shifted("shl", field, by), _shifted("lsr", field, op("sub", INT, width, by))
    turned = op("bitand", type, op("bitor", type, *halves), mask)
    return Operand(i.type, op("bitor", type, op("bitxor", type, value, field), turned))


def _bit(i: Operand, pos: Operand) -> Operand:
    return Operand(i.type, _shifted("shl", constant(1, i.type.ir), pos.scalar))


def _btest(cx: Context, i: Operand, pos: Operand) -> Operand:
    bit = arithmetic("bitand", i, _bit(i, pos)).scalar
    return Operand(LOGICAL, compare("ne", bit, constant(0, bit.type)))


def _ibits(cx: Context, i: Operand, pos: Operand, len: Operand) -> Operand:
    field = _shifted("lsr", i.scalar, pos.scalar)
    return Operand(i.type, op("bitand", field.type, field, _ones(field.type, len.scalar)))


def _count(test: Callable[[Expr, int], Expr], cx: Context, i: Operand) -> Operand:
    """For how many bit positions a test holds."""
    value = cx.once(i.scalar)
    total: Expr = constant(0, INT)
    for at in range(8 * value.type.size):
        tested = test(value, at)
        total = op("add", INT, total, compare("eq", tested, constant(0, tested.type)))
    return Operand(INTEGER, total)


def _mvbits(
    cx: Context, from_: Operand, from_pos: Operand, len: Operand, to: Operand, topos: Operand
) -> None:
    type = to.type.ir
    hole = op("bitnot", type, _shifted("shl", _ones(type, len.scalar), topos.scalar))
    moved = _shifted("shl", _ibits(cx, from_, from_pos, len).scalar, topos.scalar)
    put(cx, to, Operand(to.type, op("bitor", type, op("bitand", type, to.scalar, hole), moved)))


def _lacks(value: Expr, at: int) -> Expr:
    return op("bitand", value.type, op("bitnot", value.type, value), constant(1 << at, value.type))


def _low(value: Expr, at: int) -> Expr:
    return op("bitand", value.type, value, constant((2 << at) - 1, value.type))


ELEMENTAL: dict[str, Callable[..., Operand]] = {
    **dict.fromkeys(("iand", "and"), partial(_bitwise, "bitand")),
    **dict.fromkeys(("ior", "or"), partial(_bitwise, "bitor")),
    **dict.fromkeys(("ieor", "xor"), partial(_bitwise, "bitxor")),
    **dict.fromkeys(("shiftl", "lshift"), partial(_shift, "shl")),
    **dict.fromkeys(("shifta", "rshift"), partial(_shift, "shr")),
    "shiftr": partial(_shift, "lsr"),
    "not": _not,
    "ishft": _ishft,
    "ishftc": _ishftc,
    "btest": _btest,
    "ibset": lambda cx, i, pos: arithmetic("bitor", i, _bit(i, pos)),
    "ibclr": lambda cx, i, pos: arithmetic("bitand", i, _not(cx, _bit(i, pos))),
    "ibits": _ibits,
    "popcnt": partial(_count, _lacks),
    "trailz": partial(_count, _low),
    "leadz": partial(_count, lambda value, at: _shifted("lsr", value, constant(at, INT))),
}
SUBROUTINES: dict[str, Callable[..., None]] = {"mvbits": _mvbits}
