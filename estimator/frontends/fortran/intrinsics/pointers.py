"""Intrinsics on pointers, allocatables, dynamic types and C addresses."""

from collections.abc import Callable
from dataclasses import replace

from estimator.frontends.fortran.folding import NULL, all_of, compare, long
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import ancestor_in, dynamic_table
from estimator.frontends.fortran.lowering.objects import (
    describe,
    descriptor_of,
    is_associated,
    nullify,
    release,
    stored,
)
from estimator.frontends.fortran.symbols.builtin import handle
from estimator.frontends.fortran.symbols.operands import Operand, address_in, packed
from estimator.frontends.fortran.symbols.types import INDEX, LOGICAL, UNKNOWN, Inexpressible
from estimator.ir.nodes import LONG, Expr, Op


def _location(operand: Operand) -> Expr:
    return operand.scalar if operand.type.base == "procedure" else operand.place


def _associated(cx: Context, pointer: Operand, target: Operand | None = None) -> Operand:
    tests = [is_associated(pointer)]
    if target:
        tests.append(compare("eq", address_in(descriptor_of(pointer)), _location(target)))
        tests += (compare("eq", *pair) for pair in zip(pointer.shape, target.shape, strict=False))
    return Operand(LOGICAL, all_of(tests))


def _c_associated(cx: Context, c_ptr_1: Operand, c_ptr_2: Operand | None = None) -> Operand:
    same = [compare("eq", c_ptr_1.scalar, c_ptr_2.scalar)] if c_ptr_2 else []
    return Operand(LOGICAL, all_of([compare("ne", c_ptr_1.scalar, NULL), *same]))


def _same_type_as(cx: Context, a: Operand, b: Operand) -> Operand:
    return Operand(LOGICAL, compare("eq", dynamic_table(cx, a), dynamic_table(cx, b)))


def _extends_type_of(cx: Context, a: Operand, mold: Operand) -> Operand:
    if mold.table or not mold.type.derived:
        raise Inexpressible("EXTENDS_TYPE_OF with a polymorphic mold")
    ancestor = ancestor_in(dynamic_table(cx, a), len(mold.type.derived.lineage) - 1)
    return Operand(LOGICAL, compare("eq", ancestor, dynamic_table(cx, mold)))


def _move_alloc(cx: Context, from_: Operand, to: Operand) -> None:
    release(cx, to)
    with cx.when(is_associated(from_)):
        describe(cx, descriptor_of(to), to.type, from_)
    nullify(cx, from_)


def _c_f_pointer(cx: Context, cptr: Operand, fptr: Operand, shape: Operand | None = None) -> None:
    listed = stored(cx, shape) if shape else None
    extents = [long(listed.at([long(at)]).scalar) for at in range(fptr.rank)] if listed else []
    target = replace(fptr, address=cptr.scalar, dimensions=packed(fptr.type.size, extents))
    describe(cx, descriptor_of(fptr), fptr.type, target)


FUNCTIONS: dict[str, Callable[..., Operand]] = {
    "null": lambda cx, mold=None: Operand(UNKNOWN, NULL, name="null()"),
    "associated": _associated,
    "allocated": lambda cx, array=None, scalar=None: _associated(cx, array or scalar),
    "c_loc": lambda cx, x: Operand(handle("c_ptr", 8), _location(x)),
    "c_funloc": lambda cx, x: Operand(handle("c_funptr", 8), _location(x)),
    "loc": lambda cx, x: Operand(INDEX, Op("convert", (_location(x),), LONG)),
    "c_associated": _c_associated,
    "same_type_as": _same_type_as,
    "extends_type_of": _extends_type_of,
}
SUBROUTINES: dict[str, Callable[..., None]] = {
    "move_alloc": _move_alloc,
    "c_f_pointer": _c_f_pointer,
    "c_f_procpointer": lambda cx, cptr, fptr: cx.store(fptr.load, cptr.scalar),
}
