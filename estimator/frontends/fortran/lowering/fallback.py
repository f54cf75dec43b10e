"""Turn what has no IR into an `Unsupported` statement that clobbers what it may write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.storage import operand_of
from estimator.frontends.fortran.symbols.types import Inexpressible
from estimator.frontends.fortran.syntax.tree import Line, names
from estimator.ir.nodes import Expr, Type, Unsupported

_FIRST_IS_WRITTEN = ("Assignment_Stmt", "Pointer_Assignment_Stmt", "Write_Stmt")


@contextmanager
def guarded(cx: Context, line: Line) -> Iterator[None]:
    try:
        with cx.block() as body:
            yield
    except Inexpressible as error:
        body = [Unsupported(str(error), line.span, _clobbers(cx, line))]
    cx.emit(*body)


def or_unknown(cx: Context, type: Type, make: Callable[[], Expr]) -> Expr:
    """A value that steers a construct, whose body is lowered even if the value cannot be."""
    try:
        with cx.block(release=False) as needed:
            value = make()
    except Inexpressible as error:
        value = unknown = cx.temporary(type)
        needed = [Unsupported(str(error), cx.span, (unknown.address,))]
    cx.emit(*needed)
    return value


def _clobbers(cx: Context, line: Line) -> tuple[Expr, ...]:
    writers = (inner for inner in line.walk() if inner.kind != "Print_Stmt")
    trees = [i.items[:1] if i.kind in _FIRST_IS_WRITTEN else i.items for i in writers]
    addresses = []
    for name in sorted(names(tuple(map(_written, trees)))):
        symbol = cx.scope.find(name)
        if symbol and not symbol.callable and symbol.attributes.isdisjoint(("parameter", "in")):
            with suppress(Inexpressible):
                operand = operand_of(cx, symbol)
                addresses.append((_repoints(line) and operand.descriptor) or operand.address)
    return tuple(filter(None, addresses))


def _repoints(line: Line) -> bool:
    return line.kind in ("Allocate_Stmt", "Pointer_Assignment_Stmt")


def _written(items: tuple[object, ...]) -> tuple[object, ...]:
    """The items without the subscripts of a lone designator, which are only read."""
    while len(items) == 1 and hasattr(items[0], "base"):
        items = (items[0].base,)
    return items
