"""Fortran's intrinsic procedures.

Each is a Python function of a context and operands, whose parameters have Fortran's keywords.
"""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import TypeVar

from estimator.frontends.fortran.intrinsics import (
    bits,
    inquiry,
    numbers,
    pointers,
    processors,
    reductions,
    shapes,
    strings,
)
from estimator.frontends.fortran.lowering.arguments import Actual, mismatch
from estimator.frontends.fortran.lowering.arrays import elementwise
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.library import call_library
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.ir import fortran_runtime as runtime
from estimator.ir.nodes import VOID

Result = TypeVar("Result")

_ELEMENTAL = numbers.ELEMENTAL | bits.ELEMENTAL | strings.ELEMENTAL
_WHOLE = inquiry.FUNCTIONS | strings.FUNCTIONS | reductions.FUNCTIONS
_WHOLE |= shapes.FUNCTIONS | pointers.FUNCTIONS
_SUBROUTINES = pointers.SUBROUTINES | bits.SUBROUTINES


def function(cx: Context, name: str, actuals: Sequence[Actual]) -> Operand | None:
    """The value of an intrinsic function; None if there is none of this name."""
    operands = [actual.operand for actual in actuals]
    if name in _ELEMENTAL:
        return elementwise(cx, operands, _applied(cx, name, _ELEMENTAL[name], actuals))
    if name in _WHOLE:
        return _applied(cx, name, _WHOLE[name], actuals)(*operands)
    if name in processors.FUNCTIONS and cx.output.around.dialect:
        return _applied(cx, name, processors.FUNCTIONS[name], actuals)(*operands)
    if name in runtime.INTRINSICS and runtime.INTRINSICS[name].result != VOID:
        return call_library(cx, name, actuals, result=True)
    return None


def subroutine(cx: Context, name: str, actuals: Sequence[Actual]) -> bool:
    """Call an intrinsic subroutine; False if there is none of this name."""
    if name in _SUBROUTINES:
        _applied(cx, name, _SUBROUTINES[name], actuals)(*(actual.operand for actual in actuals))
    elif name in runtime.INTRINSICS:
        call_library(cx, name, actuals, result=False)
    return name in _SUBROUTINES or name in runtime.INTRINSICS


def _applied(
    cx: Context, name: str, lower: Callable[..., Result], actuals: Sequence[Actual]
) -> Callable[..., Result]:
    keywords = [actual.keyword and actual.keyword.replace("from", "from_") for actual in actuals]

    def apply(*operands: Operand) -> Result:
        pairs = list(zip(keywords, operands, strict=True))
        positional = [operand for keyword, operand in pairs if not keyword]
        named = {keyword: operand for keyword, operand in pairs if keyword}
        try:
            signature(lower).bind(cx, *positional, **named)
        except TypeError:
            raise mismatch(name) from None
        return lower(cx, *positional, **named)

    return apply
