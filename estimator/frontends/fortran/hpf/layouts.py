"""Arrays, templates, distributions and alignments as the IR describes them."""

from estimator.frontends.fortran.folding import ONE, ZERO, count, known, long, mul, sub
from estimator.frontends.fortran.hpf import checks
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.lowering.arrays import scratch, tabulated
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import explicit_dimensions
from estimator.frontends.fortran.lowering.objects import fill
from estimator.frontends.fortran.lowering.storage import operand_of
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.scopes import Symbol
from estimator.frontends.fortran.symbols.types import INTEGER, DataType
from estimator.frontends.fortran.syntax.tree import STAR, Range, Term
from estimator.ir import nodes as ir

_NOTHING = DataType("integer", 0)  # what a template holds


def integer(cx: Context, term: Term) -> ir.Expr:
    operand = cx.operand(term)
    if operand.rank or operand.type.base not in ("integer", "unknown"):
        found = "an array" if operand.rank else f"a {operand.type.base} value"
        message = f"this directive has {found} where it needs an integer"
        raise checks.fault("bad-directive", message, cx.span, "use a scalar integer expression")
    return long(operand.scalar)


def storage(cx: Context, symbol: Symbol) -> Operand:
    """A variable, or the byte that stands for a template or an arrangement, with its bounds."""
    kinds = symbol.attributes & {"template", "processors"}
    if not kinds:
        return operand_of(cx, symbol)
    if symbol.operand is None:
        scope, captured = symbol.scope, symbol.name in symbol.scope.captured
        cx = cx.entering(scope, symbol.span, captured)
        static = captured or scope.kind not in ("routine", "block")
        byte = ir.Variable(f"{scope.key}::{symbol.name}%{kinds.pop()}", symbol.name, 1, static)
        with cx.block():
            for term in (term for pair in symbol.shape for term in (pair.first, pair.last) if term):
                integer(cx, term)
        bounds = explicit_dimensions(cx, symbol, ZERO)
        symbol.operand = Operand(_NOTHING, None, ir.Address(byte), bounds, name=symbol.name)
        scope.prologue += cx.out
    return symbol.operand


def mapped(array: Operand) -> ir.Mapped:
    """An assumed size counts as 1, and so does a length of text that only a run would give."""
    bounds = tuple(ir.Bounds(d.lower, d.extent or ONE, d.stride) for d in array.dimensions)
    return ir.Mapped(array.name, array.place, bounds, known(array.type.size) or array.type.bytes)


def distribution(cx: Context, symbol: Symbol, how: hpf.Distribute) -> ir.Distribution:
    formats = tuple(_format(cx, format) for format in checks.formats_of(symbol, how))
    if how.onto is None:
        given = tuple(integer(cx, extent) for extent in how.section or ())
        return ir.Distribution(formats, given or None)
    processors = storage(cx, checks.arrangement(cx.scope, how.onto, cx.span))
    if not how.section or set(how.section) == {checks.WHOLE}:
        return ir.Distribution(formats, processors.shape)
    cx.emit(ir.Unsupported("a distribution onto part of an arrangement", cx.span))
    extents = (
        count(_or(cx, part.first, d.lower), _or(cx, part.last, d.upper), _or(cx, part.step, ONE))
        for part, d in zip(how.section, processors.dimensions, strict=True)
        if isinstance(part, Range)
    )
    return ir.Distribution(formats, tuple(extents))


def _or(cx: Context, term: Term | None, default: ir.Expr) -> ir.Expr:
    return integer(cx, term) if term else default


def _format(cx: Context, format: hpf.Format) -> ir.Format:
    if format.kind == "indirect":
        cx.emit(ir.Unsupported("an INDIRECT distribution, which is taken as BLOCK", cx.span))
        return ir.Format("block")
    if format.argument is None:
        return ir.Format(format.kind)
    if format.kind != "gen_block":
        return ir.Format(format.kind, integer(cx, format.argument))
    sizes = tabulated(cx, cx.operand(format.argument))
    if sizes.rank != 1 or sizes.type.base != "integer":
        message = "GEN_BLOCK takes an integer array of rank 1"
        raise checks.fault("bad-directive", message, cx.span, "list each processor's block size")
    if sizes.address is None or sizes.type != INTEGER or not sizes.contiguous:
        sizes, given = scratch(cx, INTEGER, sizes.shape), sizes
        fill(cx, sizes, given)
    return ir.Format("gen_block", sizes.place, sizes.shape[0])


def alignment(cx: Context, symbol: Symbol, how: hpf.Align, target: Symbol) -> ir.Alignment:
    own, theirs = storage(cx, symbol), storage(cx, target)
    subscripts = []
    for axis, along in zip(
        checks.axes(symbol, how, target, cx.span), theirs.dimensions, strict=True
    ):
        at, subscript, stride = axis
        if isinstance(subscript, Range) and at is not None:
            first, step = _or(cx, subscript.first, along.lower), _or(cx, subscript.step, ONE)
            subscripts.append(ir.Aligned(at, step, sub(first, mul(own.dimensions[at].lower, step))))
        else:
            offset = None if subscript == STAR else integer(cx, subscript)
            subscripts.append(ir.Aligned(at, integer(cx, stride), offset))
    return ir.Alignment(mapped(theirs), tuple(subscripts))
