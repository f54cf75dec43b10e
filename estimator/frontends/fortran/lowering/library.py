"""Operands for Fortran's run-time library, and the intrinsics that it implements."""

from collections.abc import Sequence

from estimator.frontends.fortran.folding import product
from estimator.frontends.fortran.lowering.arguments import Actual, Passing, by_name, mismatch
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import DataType
from estimator.ir import fortran_runtime as runtime
from estimator.ir.fortran_runtime import Given, Kind, Place
from estimator.ir.nodes import Evaluate

_KINDS: dict[str, Kind] = {
    "real": "real",
    "complex": "complex",
    "logical": "logical",
    "character": "character",
}


def given(operand: Operand) -> Given:
    return Given(_KINDS.get(operand.type.base, "integer"), operand.scalar)


def place(operand: Operand) -> Place:
    """A scalar, a vector or a contiguous array."""
    stride = operand.dimensions[0].stride if operand.rank == 1 else None
    kind = _KINDS.get(operand.type.base, "integer")
    return Place(kind, operand.place, operand.type.size, product(operand.shape), stride)


def call_library(cx: Context, name: str, actuals: Sequence[Actual], result: bool) -> Operand:
    intrinsic, passing = runtime.INTRINSICS[name], Passing(cx)
    named = by_name(intrinsic.keywords, actuals)
    if named is None:
        raise mismatch(name)
    keywords: dict[str, Given | Place] = {}
    for keyword, operand in named.items():
        if keyword not in intrinsic.places:
            keywords[keyword] = given(operand)
        else:
            direct = operand.rank == 1 and operand.address is not None
            keywords[keyword] = place(operand if direct else passing.packed(operand, True))
    call = runtime.call(name, cx.span, keywords)
    if not result:
        cx.emit(Evaluate(call, cx.span), *passing.afterwards)
    return Operand(
        DataType("real" if call.type.kind == "real" else "integer", call.type.size), call
    )
