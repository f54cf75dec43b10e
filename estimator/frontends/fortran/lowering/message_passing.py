"""Calls of MPI's three Fortran bindings, as the operations of `ir/mpi.py`."""

from collections.abc import Sequence

from estimator.frontends.fortran.folding import NULL, compare, long, op
from estimator.frontends.fortran.lowering.arguments import Actual, Passing, by_name, mismatch
from estimator.frontends.fortran.lowering.arrays import nest, scratch
from estimator.frontends.fortran.lowering.constants import number
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.objects import converted, fill, put, stored
from estimator.frontends.fortran.lowering.operators import arithmetic
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.scopes import Symbol
from estimator.frontends.fortran.symbols.types import DOUBLE, INDEX, INTEGER, UNKNOWN
from estimator.ir import mpi
from estimator.ir.nodes import INT, POINTER, Call, Const, Element, Evaluate, Expr, Load, Subscript

_UNDEFINED = Const(mpi.CONSTANTS["MPI_UNDEFINED"], INT)
_ADDRESS_ARITHMETIC = {"mpi_aint_add": "add", "mpi_aint_diff": "sub"}


def operation(cx: Context, name: str, symbol: Symbol | None) -> str | None:
    """The MPI operation that a name means, unless it is the program's own."""
    name = name.removeprefix("p") if name.startswith("pmpi_") else name
    if not name.startswith("mpi_"):
        return None
    if symbol and "dummy" in symbol.attributes:
        return None
    if symbol and symbol.procedure and symbol.procedure.called_as != f"{name}_":
        return None
    return name if name in mpi.SIGNATURES or not cx.output.around.defines(f"{name}_") else None


def mpi_function(cx: Context, name: str, actuals: Sequence[Actual]) -> Operand:
    if name in _ADDRESS_ARITHMETIC and len(actuals) == 2:
        return arithmetic(_ADDRESS_ARITHMETIC[name], actuals[0].operand, actuals[1].operand)
    type = DOUBLE if name in ("mpi_wtime", "mpi_wtick") else UNKNOWN
    addresses = tuple(stored(cx, actual.operand).place for actual in actuals)
    return Operand(type, Call(name, addresses, type.ir, cx.span))


def mpi_subroutine(cx: Context, name: str, actuals: Sequence[Actual]) -> None:
    if name == "mpi_f_sync_reg":
        return
    if name == "mpi_sizeof" and len(actuals) > 1:
        put(cx, actuals[1].operand, Operand(INDEX, actuals[0].operand.type.size))
        for ierror in actuals[2:]:
            put(cx, ierror.operand, number(0))
        return
    if name not in mpi.SIGNATURES:
        cx.emit(Evaluate(mpi_function(cx, name, actuals).scalar, cx.span))
        return
    signature = mpi.SIGNATURES[name]
    names = [argument.name for argument in signature if argument.name not in ("argc", "argv")]
    named = by_name([*names, "ierror"], actuals)
    if named is None or not named.keys() >= set(names):
        raise mismatch(name)
    passing = Passing(cx)
    args = [
        _argument(passing, argument, named[argument.name]) if argument.name in named else NULL
        for argument in signature
    ]
    cx.emit(Evaluate(Call(name, tuple(args), INT, cx.span), cx.span), *passing.afterwards)
    _count_from_one(cx, name, named)
    if "ierror" in named:
        put(cx, named["ierror"], number(0))


def _argument(passing: Passing, argument: mpi.Argument, actual: Operand) -> Expr:
    cx = passing.cx
    if argument.mark in ("", "+"):
        scalar = actual.at([long(0)] * actual.rank)
        return converted(scalar, INDEX if argument.mark else INTEGER)
    if argument.name == "attribute_val":
        return _attribute(passing, actual)
    if argument.mark == "*":
        field_data = actual.type.base in ("real", "complex")
        return stored(cx, actual).place if field_data else passing.address(actual)
    wanted = INDEX if argument.mark == "^" else INTEGER
    if actual.type.base not in ("integer", "logical") or actual.type.kind == wanted.kind:
        return passing.address(actual)
    copy = scratch(cx, wanted, actual.shape)
    fill(cx, copy, actual)
    if actual.address is not None:
        with cx.block() as back:
            fill(cx, actual, copy)
        passing.afterwards += back
    return copy.place


def _attribute(passing: Passing, actual: Operand) -> Expr:
    """C receives the address of an attribute, and Fortran its value."""
    cx = passing.cx
    pointer = cx.temporary(POINTER, NULL)
    with cx.block() as back, cx.when(compare("ne", pointer, NULL)):
        put(cx, actual, Operand(INTEGER, Load(pointer, INT)))
    passing.afterwards += back
    return pointer.address


def _count_from_one(cx: Context, name: str, named: dict[str, Operand]) -> None:
    """Fortran numbers the requests in an array from 1."""
    if name in ("mpi_waitany", "mpi_testany"):
        index = named["index"].load
        with cx.when(compare("ne", index, _UNDEFINED)):
            cx.store(index, op("add", index.type, index, Const(1, index.type)))
    elif name in ("mpi_waitsome", "mpi_testsome"):
        with nest(cx, [long(named["outcount"].scalar)]) as (at,):
            subscript = Subscript(at, long(0), long(4))
            index = Load(Element(named["array_of_indices"].place, (subscript,)), INT)
            cx.store(index, op("add", INT, index, Const(1, INT)))
