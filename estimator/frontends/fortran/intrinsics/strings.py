"""Intrinsics on text."""

from collections.abc import Callable
from functools import partial

from estimator.frontends.fortran.folding import FALSE, convert, mul, op
from estimator.frontends.fortran.lowering.arrays import pinned
from estimator.frontends.fortran.lowering.constants import number, text
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import with_kind
from estimator.frontends.fortran.lowering.objects import converted
from estimator.frontends.fortran.lowering.operators import comparison, truth
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import INTEGER, character
from estimator.ir.nodes import INT, TEXT, Expr


def _text(operand: Operand) -> Expr:
    return converted(operand, character(None))


def integer(cx: Context, value: Expr, kind: Operand | None) -> Operand:
    type = with_kind(cx, "integer", kind)
    return Operand(type, convert(value, type.ir))


def _measure(name: str, cx: Context, string: Operand, kind: Operand | None = None) -> Operand:
    return integer(cx, op(name, INT, _text(string)), kind)


def _search(
    name: str,
    cx: Context,
    string: Operand,
    substring: Operand,
    back: Operand | None = None,
    kind: Operand | None = None,
) -> Operand:
    backwards = truth(back) if back else FALSE
    return integer(cx, op(name, INT, _text(string), _text(substring), backwards), kind)


def _in_set(name: str) -> Callable[..., Operand]:
    return lambda cx, string, set, back=None, kind=None: _search(name, cx, string, set, back, kind)


def _char(cx: Context, i: Operand, kind: Operand | None = None) -> Operand:
    return Operand(character(1), op("char", TEXT, converted(i, INTEGER)))


def _adjust(name: str, cx: Context, string: Operand) -> Operand:
    return Operand(string.type, op(name, TEXT, _text(string)))


def _collate(name: str, cx: Context, string_a: Operand, string_b: Operand) -> Operand:
    return comparison(name, string_a, string_b)


def _trim(cx: Context, string: Operand) -> Operand:
    value = _text(string if string.address else pinned(cx, string))
    return Operand(character(op("len_trim", INT, value)), op("trim", TEXT, value))


def _repeat(cx: Context, string: Operand, ncopies: Operand) -> Operand:
    times = cx.once(converted(ncopies, INTEGER))
    return Operand(
        character(mul(string.type.size, times)), op("repeat", TEXT, _text(string), times)
    )


ELEMENTAL: dict[str, Callable[..., Operand]] = {
    **dict.fromkeys(("len_trim", "lnblnk"), partial(_measure, "len_trim")),
    **dict.fromkeys(("ichar", "iachar"), lambda cx, c, kind=None: _measure("ichar", cx, c, kind)),
    **dict.fromkeys(("char", "achar"), _char),
    "index": partial(_search, "index"),
    **{name: _in_set(name) for name in ("scan", "verify")},
    **{name: partial(_adjust, name) for name in ("adjustl", "adjustr")},
    **{f"l{name}": partial(_collate, name) for name in ("ge", "gt", "le", "lt")},
}
FUNCTIONS: dict[str, Callable[..., Operand]] = {
    "trim": _trim,
    "repeat": _repeat,
    "len": lambda cx, string, kind=None: integer(cx, string.type.size, kind),
    "new_line": lambda cx, a: text(b"\n"),
    "selected_char_kind": lambda cx, name: number(1),
    "compiler_version": lambda cx: text(b"p3t"),
    "compiler_options": lambda cx: text(b""),
}
