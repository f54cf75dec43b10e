"""Building IR values by C's rules: conversions, truth, pointer steps and bit-fields."""

from dataclasses import replace
from struct import pack, unpack
from typing import NamedTuple

from estimator.diagnostics import Span
from estimator.frontends.c.datatypes import CType, Member
from estimator.ir import nodes as ir
from estimator.ir.operations import COMPARISONS

ZERO, ONE = ir.Const(0, ir.INT), ir.Const(1, ir.INT)
INTEGERS = ("int", "unsigned", "pointer")
_TRUTHS = COMPARISONS | {"and", "or", "not"}


class Inexpressible(Exception):
    """Source that has no IR. The argument is a noun phrase for it."""


class Place(NamedTuple):
    """An lvalue."""

    address: ir.Expr
    type: CType
    bits: tuple[int, int] | None = None


def long(number: int) -> ir.Const:
    return ir.Const(number, ir.LONG)


def number(value: int | float, type: ir.Type) -> ir.Const:
    if type.kind in INTEGERS:
        bits = 8 * type.size
        half = 0 if type.kind == "unsigned" else 1 << (bits - 1)
        return ir.Const((int(value) + half) % (1 << bits) - half, type)
    if type.size == (8 if type.kind == "complex" else 4) and isinstance(value, int):
        value = unpack("f", pack("f", value))[0]
    return ir.Const(complex(value) if type.kind == "complex" else float(value), type)


def convert(value: ir.Expr, type: ir.Type) -> ir.Expr:
    if value.type == type:
        return value
    if isinstance(value, ir.Const) and isinstance(value.value, int):
        return number(value.value, type)
    return ir.Op("convert", (value,), type)


def cast(value: ir.Expr, type: CType) -> ir.Expr:
    return convert(truth(value) if type.kind == "bool" else value, type.scalar)


def promoted(type: ir.Type) -> ir.Type:
    return ir.INT if type.kind in INTEGERS and type.size < ir.INT.size else type


def truth(value: ir.Expr) -> ir.Expr:
    match value:
        case ir.Op(name) if name in _TRUTHS:
            return value
        case ir.Const(constant):
            return ONE if constant else ZERO
    return ir.Op("ne", (value, number(0, value.type)), ir.INT)


def after(body: list[ir.Stmt], value: ir.Expr) -> ir.Expr:
    return ir.After(tuple(body), value, value.type) if body else value


def element(base: ir.Expr, index: ir.Expr, stride: ir.Expr, name: str = "") -> ir.Element:
    return ir.Element(base, (ir.Subscript(index, ZERO, stride),), name)


def member_of(record: ir.Expr, member: Member) -> Place:
    if member.bits and sum(member.bits) > 8 * member.type.scalar.size:
        raise Inexpressible("a packed bit-field that crosses its unit")
    return Place(ir.Field(record, member.offset, member.name), member.type, member.bits)


def load(place: Place) -> ir.Expr:
    if place.type.kind not in ("number", "bool", "pointer"):
        return place.address
    type = place.type.scalar
    if place.bits is None:
        return ir.Load(place.address, type)
    shift, width = place.bits
    unit = ir.Type("unsigned", type.size)
    moved = ir.Op("shr", (ir.Load(place.address, unit), number(shift, unit)), unit)
    bits = convert(ir.Op("bitand", (moved, number((1 << width) - 1, unit)), unit), type)
    if type.kind == "unsigned" or width == 8 * type.size:
        return bits
    sign = number(1 << (width - 1), type)
    return ir.Op("sub", (ir.Op("bitxor", (bits, sign), type), sign), type)


def store(place: Place, value: ir.Expr, span: Span) -> ir.Stmt:
    """A bit-field's address is used twice, so it must be `repeatable`."""
    if place.type.is_record:
        return ir.Copy(place.address, value, long(place.type.size or 0), span)
    value = cast(value, place.type)
    if place.bits is not None:
        shift, width = place.bits
        unit, mask = ir.Type("unsigned", value.type.size), (1 << width) - 1
        bits = ir.Op("bitand", (convert(value, unit), number(mask, unit)), unit)
        rest = ir.Op("bitand", (ir.Load(place.address, unit), number(~(mask << shift), unit)), unit)
        value = ir.Op("bitor", (rest, ir.Op("shl", (bits, number(shift, unit)), unit)), unit)
    return ir.Store(place.address, value, span)


def repeatable(value: ir.Expr) -> bool:
    """Whether evaluating it a second time has no effect and adds no flop."""
    match value:
        case ir.Call() | ir.After():
            return False
        case ir.Load(inner) | ir.Field(inner):
            return repeatable(inner)
        case ir.Element(base, subscripts):
            return repeatable(base) and all(repeatable(each.index) for each in subscripts)
        case ir.Op(_, args, type):
            return type.kind in INTEGERS and all(map(repeatable, args))
    return True


def with_subscript(array: ir.Element, index: ir.Expr, stride: ir.Expr) -> ir.Element:
    return replace(array, subscripts=(*array.subscripts, ir.Subscript(index, ZERO, stride)))
