"""HPF's inquiries about the processors. The machine is a line of them."""

from collections.abc import Callable

from estimator.frontends.fortran.intrinsics.inquiry import vector
from estimator.frontends.fortran.lowering.constants import number
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import INTEGER
from estimator.ir.nodes import INT, Call


def _count(cx: Context, dim: Operand | None = None) -> Operand:
    assert cx.output.around.dialect
    return number(cx.output.around.dialect.processors)


FUNCTIONS: dict[str, Callable[..., Operand]] = {
    "number_of_processors": _count,
    "processors_shape": lambda cx: vector(cx, INTEGER, [_count(cx).scalar]),
    "my_processor": lambda cx: Operand(INTEGER, Call("hpf_my_processor", (), INT, cx.span)),
}
