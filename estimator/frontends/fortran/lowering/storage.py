"""Where each variable is, worked out at its first use.

What that takes at run time (a dummy's bounds, an automatic array, default initialisation) goes to
the prologue of the variable's scope. A variable that an internal procedure mentions is made static,
with its bounds, so that the procedure can reach it.
"""

from dataclasses import replace

from estimator.frontends.fortran.folding import NULL, ONE, compare, known, product
from estimator.frontends.fortran.lowering.association import shared_place
from estimator.frontends.fortran.lowering.constants import named_constant
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import (
    declared_type,
    explicit_dimensions,
    length_term,
    storage_size,
    stored_type,
    text_length,
)
from estimator.frontends.fortran.lowering.objects import (
    aliasing,
    allocate,
    described,
    initialise,
    is_associated,
    nullify,
    release,
)
from estimator.frontends.fortran.symbols.operands import (
    Dimension,
    Operand,
    address_in,
    dimension_in,
    table_in,
)
from estimator.frontends.fortran.symbols.scopes import Scope, Symbol
from estimator.frontends.fortran.symbols.types import DataType, Inexpressible, character
from estimator.frontends.fortran.syntax.tree import COLON, STAR
from estimator.ir.nodes import LONG, POINTER, Address, Call, Copy, Declare, Expr, Load, Variable


def operand_of(cx: Context, symbol: Symbol) -> Operand:
    if symbol.operand is None:
        if symbol.resolving:
            raise Inexpressible(f"`{symbol.name}`, whose declaration depends on itself")
        symbol.resolving = True
        try:
            cx = cx.entering(symbol.scope, symbol.span, symbol.name in symbol.scope.captured)
            symbol.operand = _resolve(cx, symbol)
            symbol.scope.prologue += cx.out
        finally:
            symbol.resolving = False
    return symbol.operand


def is_saved(symbol: Symbol) -> bool:
    scope, attributes = symbol.scope, symbol.attributes
    if not attributes.isdisjoint(("dummy", "result", "doubtful")):
        return False
    if symbol.initial or not attributes.isdisjoint(("save", "data", "common")):
        return True
    return scope.kind in ("module", "program", "block data") or "save" in scope.attributes


def incoming(symbol: Symbol, size: int = 8) -> Variable:
    """The parameter that receives a dummy argument, or the place for a result."""
    return Variable(symbol.name, symbol.name, size)


def incoming_length(symbol: Symbol) -> Variable:
    return Variable(f"{symbol.name}%length", "", 8)


def has_hidden_length(dummy: Symbol) -> bool:
    if dummy.callable or "bind" in dummy.scope.attributes or length_term(dummy) == COLON:
        return False
    spec = dummy.spec or dummy.scope.implicit_type(dummy.name)
    return spec is not None and spec.base == "character"


def by_descriptor(cx: Context, dummy: Symbol) -> bool:
    return dummy.indirect or dummy.assumed_shape or stored_type(cx, dummy).polymorphic


def result_passing(cx: Context, result: Symbol) -> str:
    """How a function's result comes back: as a "value", at an "address", or in a "descriptor"."""
    type = declared_type(cx, result)
    variable_text = type.base == "character" and type.length is None and length_term(result) != STAR
    if result.indirect or result.shape or variable_text:
        return "descriptor"
    return "address" if type.base in ("character", "derived") else "value"


def _resolve(cx: Context, symbol: Symbol) -> Operand:
    attributes, type = symbol.attributes, stored_type(cx, symbol)
    if "parameter" in attributes and type.base != "derived":
        return named_constant(cx, symbol, type)
    if type.base == "character" and type.length is None and length_term(symbol) != COLON:
        assumed = length_term(symbol) == STAR
        length = Load(Address(incoming_length(symbol)), LONG) if assumed else None
        type = character(cx.snapshot(length or text_length(cx, length_term(symbol))))
    if "dummy" in attributes:
        return _dummy(cx, symbol, type)
    if "result" in attributes and result_passing(cx, symbol) != "value":
        return _result(cx, symbol, type)
    if symbol.pointer:
        return _at(cx, symbol, type, Load(cx.operand(symbol.pointer).place, POINTER))
    return _variable(cx, symbol, type)


def _at(cx: Context, symbol: Symbol, type: DataType, address: Expr) -> Operand:
    if symbol.indirect:
        return described(symbol, type, address, symbol.name)
    return Operand(
        type,
        address=address,
        dimensions=explicit_dimensions(cx, symbol, type.size),
        symbol=symbol,
        name=symbol.name,
        aliasing=aliasing(symbol),
    )


def _own(cx: Context, symbol: Symbol, size: int, saved: bool) -> Address:
    scope = symbol.scope
    key = f"{scope.key}::{symbol.name}"
    if not (saved or cx.lasting):
        return Address(Variable(symbol.name if scope.routine is scope else key, symbol.name, size))
    variable = Variable(symbol.linked_as or key, symbol.name, size, static=True)
    if not saved:
        scope.statics.append(variable)
    return Address(variable)


def _variable(cx: Context, symbol: Symbol, type: DataType) -> Operand:
    operand = _at(cx, symbol, type, NULL)
    size = product([type.size, *operand.shape]) if not symbol.indirect else None
    fixed = storage_size(cx, symbol)[0] if size is None else known(size)
    saved = is_saved(symbol) and fixed is not None
    address: Expr | None = shared_place(cx, symbol)
    if address is None and fixed is not None:
        address = _own(cx, symbol, fixed, saved)
    elif address is None:
        assert size is not None
        variable = Variable(f"{symbol.scope.key}::{symbol.name}", symbol.name, None)
        cx.emit(Declare(variable, size, cx.span))
        address = cx.temporary(POINTER, Address(variable)) if cx.lasting else Address(variable)
    if symbol.indirect:
        operand = described(symbol, type, address, symbol.name)
        if not saved:
            nullify(cx, operand)
        return operand
    operand = replace(operand, address=address, extent=fixed if symbol.shape else None)
    if not saved:
        initialise(cx, operand)
    return operand


def _received(cx: Context, symbol: Symbol) -> Expr:
    pointer = Load(Address(incoming(symbol)), POINTER)
    return cx.snapshot(pointer) if cx.lasting else pointer


def _dummy(cx: Context, symbol: Symbol, type: DataType) -> Operand:
    attributes = symbol.attributes
    if "value" in attributes and "optional" not in attributes and type.base != "derived":
        return _by_value(cx, symbol, type)
    elsewhere = symbol.name not in symbol.scope.dummies  # a dummy of another ENTRY
    if elsewhere:
        cx.store(Load(Address(incoming(symbol)), POINTER), NULL)
    pointer = _received(cx, symbol)
    if symbol.callable and not symbol.indirect:
        return Operand(type, pointer, presence=pointer, symbol=symbol, name=symbol.name)
    optional = elsewhere or "optional" in attributes
    with cx.block() as entry:
        if symbol.indirect or not by_descriptor(cx, symbol):
            operand = _at(cx, symbol, type, pointer)
        else:
            operand = _assumed(cx, symbol, type, pointer)
        if "out" in attributes and "allocatable" in attributes:
            with cx.when(is_associated(operand)):
                release(cx, operand)
        elif (
            "out" in attributes
            and not symbol.indirect
            and None not in (dimension.extent for dimension in operand.dimensions)
        ):
            initialise(cx, operand)
    if optional:
        cx.branch(compare("ne", pointer, NULL), entry, [])
        return replace(operand, presence=pointer)
    cx.emit(*entry)
    return operand


def _by_value(cx: Context, symbol: Symbol, type: DataType) -> Operand:
    size = known(type.size) or 8
    address = Address(incoming(symbol, size))
    if cx.lasting:
        address, received = _own(cx, symbol, size, False), address
        cx.emit(Copy(address, received, type.size, cx.span))
    return Operand(type, address=address, symbol=symbol, name=symbol.name)


def _assumed(cx: Context, symbol: Symbol, type: DataType, descriptor: Expr) -> Operand:
    """An assumed-shape or polymorphic dummy, its descriptor read once."""
    contiguous = "contiguous" in symbol.attributes or not symbol.assumed_shape
    dimensions = []
    for at, bounds in enumerate(symbol.shape):
        _, extent, stride = dimension_in(descriptor, at)
        unit = contiguous and at == 0 and not type.polymorphic
        lower = cx.index(bounds.first) if bounds.first else ONE
        own: Expr = extent
        if symbol.scope.model == "local":  # HPF gives such a routine one processor's part
            own = Call("hpf_local_extent", (address_in(descriptor), stride, extent), LONG, cx.span)
        dimensions.append(Dimension(*map(cx.snapshot, (lower, own, type.size if unit else stride))))
    return Operand(
        type,
        address=cx.snapshot(address_in(descriptor)),
        dimensions=tuple(dimensions),
        contiguous=contiguous,
        table=cx.snapshot(table_in(descriptor)) if type.polymorphic else None,
        symbol=symbol,
        name=symbol.name,
        aliasing=aliasing(symbol),
    )


def _result(cx: Context, symbol: Symbol, type: DataType) -> Operand:
    """A result in the caller's storage, or on the heap if only the function knows its size."""
    pointer = _received(cx, symbol)
    operand = _at(cx, symbol, type, pointer)
    if symbol.indirect:
        nullify(cx, operand)
        return operand
    if result_passing(cx, symbol) == "descriptor":
        holder = replace(operand, descriptor=pointer)
        allocate(cx, holder, operand, operand.shape, [d.lower for d in operand.dimensions])
        operand = replace(operand, address=cx.snapshot(address_in(pointer)))
    initialise(cx, operand)
    return operand


def automatic_allocatables(scope: Scope) -> list[Symbol]:
    """Those that are deallocated when the scope ends."""
    return [
        symbol
        for symbol in scope.symbols.values()
        if "allocatable" in symbol.attributes
        and not is_saved(symbol)
        and symbol.attributes.isdisjoint(("dummy", "result"))
    ]
