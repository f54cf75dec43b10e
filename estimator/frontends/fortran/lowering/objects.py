"""Objects in memory: components, descriptors, default initialisation, copying and allocation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from estimator.frontends.fortran.folding import NULL, ONE, compare, convert, long, product
from estimator.frontends.fortran.lowering.arrays import nest, pinned, scratch, tabulated
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import (
    dynamic_size,
    dynamic_table,
    explicit_dimensions,
    size_in,
    storage_size,
    stored_type,
)
from estimator.frontends.fortran.symbols.operands import (
    Dimension,
    Operand,
    address_in,
    descriptor_size,
    dimension_in,
    length_in,
    packed,
    table_in,
)
from estimator.frontends.fortran.symbols.scopes import Symbol
from estimator.frontends.fortran.symbols.types import DataType, Inexpressible, character
from estimator.ir.nodes import POINTER, VOID, Address, Call, Const, Copy, Evaluate, Expr, Field


def described(symbol: Symbol, type: DataType, descriptor: Expr, name: str) -> Operand:
    """What a pointer or an allocatable refers to."""
    if type.base == "procedure":
        return Operand(type, address=descriptor, descriptor=descriptor, symbol=symbol, name=name)
    if type.base == "character" and type.length is None:
        type = character(length_in(descriptor))
    dimensions = [Dimension(*dimension_in(descriptor, at)) for at in range(len(symbol.shape))]
    contiguous = not symbol.attributes.isdisjoint(("allocatable", "contiguous"))
    if dimensions and contiguous and not type.polymorphic:
        dimensions[0] = dimensions[0]._replace(stride=type.size)
    return Operand(
        type,
        address=address_in(descriptor),
        dimensions=tuple(dimensions),
        contiguous=contiguous or not dimensions,
        descriptor=descriptor,
        table=table_in(descriptor) if type.polymorphic else None,
        symbol=symbol,
        name=name,
        aliasing=aliasing(symbol),
    )


def aliasing(symbol: Symbol) -> str:
    return next((a for a in ("pointer", "equivalence", "target") if a in symbol.attributes), "")


def component(cx: Context, parent: Operand, name: str) -> Operand:
    """A component of a scalar."""
    derived = parent.type.derived
    if parent.type.base == "handle" and name == "mpi_val":
        return replace(parent, type=DataType("integer"), symbol=None)
    if derived is None or name not in derived.components:
        for ancestor in derived.lineage[:-1] if derived else ():
            if ancestor.name == name:
                type = DataType("derived", derived=ancestor)
                return Operand(type, address=parent.place, name=parent.name)
        raise Inexpressible(f"the component `{name}`, which is not declared")
    symbol, offset = derived.components[name]
    type, address = stored_type(cx, symbol), Field(parent.place, offset, name)
    path = f"{parent.name}%{name}"
    if symbol.indirect:
        found = described(symbol, type, address, path)
        return replace(found, aliasing=found.aliasing or parent.aliasing)
    return Operand(
        type,
        address=address,
        dimensions=explicit_dimensions(cx.within(symbol.scope), symbol, type.size),
        symbol=symbol,
        name=path,
        extent=storage_size(cx, symbol)[0] if symbol.shape else None,
        aliasing=parent.aliasing,
    )


def components(cx: Context, parent: Operand) -> Iterator[Operand]:
    derived = parent.type.derived
    return (component(cx, parent, name) for name in (derived.components if derived else ()))


def holds(cx: Context, type: DataType, wanted: Callable[[Symbol], bool]) -> bool:
    """Whether any component within the type's own storage is of a wanted kind."""
    members = type.derived.components.values() if type.derived else ()
    return any(
        wanted(symbol) or (not symbol.indirect and holds(cx, stored_type(cx, symbol), wanted))
        for symbol, _ in members
    )


def converted(operand: Operand, type: DataType) -> Expr:
    """A scalar's value as another type; text keeps its length."""
    value, source = operand.scalar, operand.type
    if source.base == "unknown" and isinstance(value, Call):
        return replace(value, type=type.ir)
    if source.base == "character" and type.base != "character" and isinstance(value, Const):
        return hollerith(value, type)
    if (source.base == "character") != (type.base == "character"):
        raise Inexpressible(f"a conversion from {source.base} to {type.base}")
    return convert(value, type.ir)


def hollerith(text: Const, type: DataType) -> Expr:
    assert isinstance(text.value, bytes)
    if type.ir.kind != "int":
        raise Inexpressible("text held in a real variable")
    data = text.value.ljust(type.bytes)[: type.bytes]
    return Const(int.from_bytes(data, "little", signed=True), type.ir)


def put(cx: Context, target: Operand, source: Operand, deep: bool = True) -> None:
    """Intrinsic assignment of one scalar."""
    if target.table and source.type.base != "derived":  # CLASS(*)
        target = Operand(source.type, address=target.address)
    if target.type.base != "derived":
        cx.store(target.load, converted(source, target.type))
        return
    if source.address is None:
        raise Inexpressible("an assignment of a simple value to a structure")
    if deep and holds(cx, target.type, _allocatable):
        target = replace(target, address=cx.once(target.place))
    cx.emit(Copy(target.place, source.address, dynamic_size(target), cx.span))
    if deep:
        _detach(cx, target, ())


def fill(
    cx: Context, target: Operand, source: Operand, backwards: bool = False, deep: bool = True
) -> None:
    """Assign a scalar or an array that does not overlap the target against the loops' order."""
    if target.rank:
        source = tabulated(cx, pinned(cx, source))
    elif source.rank:
        raise Inexpressible("an assignment of an array to a scalar")
    with nest(cx, target.shape, backwards) as position:
        put(cx, target.at(position), source.at(position), deep)


def copied(cx: Context, operand: Operand) -> Operand:
    """The operand's present value, in contiguous storage of its own."""
    copy = scratch(cx, operand.type, operand.shape)
    fill(cx, copy, operand, deep=False)
    return copy


def stored(cx: Context, operand: Operand) -> Operand:
    """The operand in memory, where it is if it has a place."""
    operand = tabulated(cx, operand)
    return operand if operand.address is not None else copied(cx, operand)


def _allocatable(symbol: Symbol) -> bool:
    return "allocatable" in symbol.attributes


def _detach(cx: Context, copy: Operand, enclosing: tuple[object, ...]) -> None:
    """Give a bytewise copy allocatable components of its own."""
    if not holds(cx, copy.type, _allocatable):
        return
    if copy.type.derived in enclosing:
        raise Inexpressible("a copy of a recursively allocatable structure")
    enclosing = (*enclosing, copy.type.derived)
    with nest(cx, copy.shape) as position:
        for part in components(cx, copy.at(position)):
            if part.has("allocatable"):
                with cx.when(is_associated(part)):
                    size = cx.snapshot(product([dynamic_size(part), *part.shape]))
                    fresh = cx.snapshot(Call("malloc", (size,), POINTER, cx.span))
                    cx.emit(Copy(fresh, part.place, size, cx.span))
                    cx.store(address_in(descriptor_of(part)), fresh)
                    _detach(cx, part, enclosing)
            elif not part.has("pointer"):
                _detach(cx, part, enclosing)


def initialise(cx: Context, target: Operand, zeroed: bool = False) -> None:
    """Default initialisation. Pointers and allocatables start null, as `zeroed` storage is."""

    def wanted(symbol: Symbol) -> bool:
        return not zeroed if symbol.indirect else symbol.initial is not None

    if not holds(cx, target.type, wanted):
        return
    with nest(cx, target.shape) as position:
        for part in components(cx, target.at(position)):
            assert part.symbol
            if part.symbol.indirect:
                nullify(cx, part)
            elif part.symbol.initial:
                fill(cx, part, cx.within(part.symbol.scope).operand(part.symbol.initial))
            else:
                initialise(cx, part, zeroed)


def descriptor_of(operand: Operand) -> Expr:
    if operand.descriptor is None:
        raise Inexpressible(f"`{operand.name}` where a pointer or an allocatable is needed")
    return operand.descriptor


def is_associated(operand: Operand) -> Expr:
    return compare("ne", address_in(descriptor_of(operand)), NULL)


def nullify(cx: Context, operand: Operand) -> None:
    size = long(descriptor_size(operand.type, operand.rank))
    cx.emit(Copy(descriptor_of(operand), None, size, cx.span))


def describe(cx: Context, descriptor: Expr, type: DataType, target: Operand) -> None:
    """Make a descriptor, declared with `type`, refer to a target."""
    fields = [(address_in(descriptor), target.place)]
    if type.polymorphic:
        fields.append((table_in(descriptor), dynamic_table(cx, target)))
    elif type.base == "character":
        fields.append((length_in(descriptor), target.type.size))
    for at, dimension in enumerate(target.dimensions):
        values = dimension.lower, dimension.size, dimension.stride
        fields += zip(dimension_in(descriptor, at), values, strict=True)
    for field, value in fields:
        cx.store(field, value)


def new_descriptor(cx: Context, type: DataType, rank: int) -> Expr:
    return Address(cx.variable(descriptor_size(type, rank)))


def allocate(
    cx: Context,
    target: Operand,
    like: Operand,
    shape: Sequence[Expr],
    lowers: Sequence[Expr] | None = None,
) -> None:
    """Give a pointer or an allocatable storage for elements of the dynamic type of `like`."""
    table = cx.snapshot(dynamic_table(cx, like)) if target.type.polymorphic else None
    type = like.type if is_deferred(cx, target) else target.type
    if type.length is not None:
        type = character(cx.snapshot(type.length))
    size = size_in(table) if table else type.size
    shape = [cx.snapshot(extent) for extent in shape]
    lowers = [cx.snapshot(lower) for lower in lowers or [ONE] * len(shape)]
    address = Call("malloc", (product([size, *shape]),), POINTER, cx.span)
    storage = Operand(type, address=address, dimensions=packed(size, shape, lowers), table=table)
    describe(cx, descriptor_of(target), target.type, storage)


def is_deferred(cx: Context, operand: Operand) -> bool:
    """Whether a character pointer or allocatable takes its length from what it is given."""
    if operand.type.base != "character" or not operand.symbol:
        return False
    return stored_type(cx, operand.symbol).length is None


def release(cx: Context, operand: Operand) -> None:
    pointer = address_in(descriptor_of(operand))
    cx.emit(Evaluate(Call("free", (pointer,), VOID, cx.span), cx.span))
    cx.store(pointer, NULL)
