"""Parts of objects: elements, sections, substrings and components."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from estimator.frontends.fortran import folding
from estimator.frontends.fortran.folding import ONE, add, count, long, mul
from estimator.frontends.fortran.lowering.arrays import (
    constant_array,
    flat_index,
    origin,
    tabulated,
    unordered,
)
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.objects import component, stored
from estimator.frontends.fortran.symbols.operands import Access, Dimension, Operand, Position
from estimator.frontends.fortran.symbols.types import DataType, Inexpressible, character
from estimator.frontends.fortran.syntax.tree import COINDEX, Range, Term
from estimator.ir.nodes import INT, TEXT, Const, Element, Expr, Field, Subscript


def whole_array(operand: Operand) -> Operand:
    """A variable or component, with the access that naming all of it makes."""
    if not operand.rank or operand.address is None or operand.accesses:
        return operand
    cut = tuple((dimension.lower, ONE) for dimension in operand.dimensions)
    return replace(operand, accesses=(Access(operand.name, cut, operand.aliasing),))


def member(cx: Context, parent: Operand, name: str, args: Sequence[Term] | None = None) -> Operand:
    """`parent%name`, or `parent%name(args)`."""

    if name == COINDEX:
        raise Inexpressible("a coarray on another image")

    def select(scalar: Operand) -> Operand:
        if scalar.type.base == "complex" and name in ("re", "im"):
            part = DataType("real", scalar.type.kind)
            value = folding.op("real" if name == "re" else "imag", part.ir, scalar.scalar)
            offset = part.bytes * (name == "im")
            return Operand(part, value, scalar.address and Field(scalar.address, offset, name))
        found = component(cx, scalar, name)
        return whole_array(found) if args is None else subscripted(cx, found, args)

    return _of_each(cx, parent, select) if parent.rank else select(parent)


def _of_each(cx: Context, array: Operand, select: Callable[[Operand], Operand]) -> Operand:
    """The same scalar part of every element."""
    array = tabulated(cx, array)
    first = select(array.at(origin(array)))
    if first.rank:
        raise Inexpressible("an array part of each element of an array")
    return Operand(
        first.type,
        address=first.address if array.address else None,
        dimensions=tuple(dimension._replace(lower=ONE) for dimension in array.dimensions),
        rule=lambda position: select(array.at(position)),
        contiguous=False,
        name=first.name,
        aliasing=array.aliasing,
        accesses=array.accesses,
    )


def subscripted(cx: Context, operand: Operand, args: Sequence[Term]) -> Operand:
    if operand.rank == 0:
        return substring(cx, operand, args)
    if len(args) != operand.rank:
        raise Inexpressible(f"{len(args)} subscripts on `{operand.name}`, of rank {operand.rank}")
    indices = [arg if isinstance(arg, Range) else cx.operand(arg) for arg in args]
    values = [index.scalar for index in indices if isinstance(index, Operand) and not index.rank]
    if len(values) < len(args):
        return _section(cx, operand, indices)
    values = [value if value.type.kind == "int" else long(value) for value in values]
    return _item(operand, values) or _element(tabulated(cx, operand), values)


def _element(array: Operand, indices: Sequence[Expr]) -> Operand:
    pairs = zip(indices, array.dimensions, strict=True)
    return array.element(tuple(Subscript(index, d.lower, d.stride) for index, d in pairs))


def _item(array: Operand, indices: Sequence[Expr]) -> Operand | None:
    """An element of a constant array, if the subscripts are constant too."""
    if array.items is None or not all(isinstance(index, Const) for index in indices):
        return None
    position = [folding.sub(i, d.lower) for i, d in zip(indices, array.dimensions, strict=True)]
    at = folding.known(flat_index(position, array.shape))
    if at is None or not 0 <= at < len(array.items):
        return None
    return Operand(array.type, array.items[at])


def _section(cx: Context, array: Operand, indices: Sequence[Range | Operand]) -> Operand:
    source, array = array, tabulated(cx, array)
    cut: list[tuple[Expr, Expr | None]] = []
    pickers: list[Callable[[Expr], Expr] | Expr] = []
    dimensions, vectors = [], []
    for index, dimension in zip(indices, array.dimensions, strict=True):
        if isinstance(index, Range):
            first = cx.index(index.first) if index.first else dimension.lower
            step = cx.once(cx.index(index.step)) if index.step else ONE
            start = cx.once(first)
            everything = not (index.first or index.last or index.step)
            last = cx.index(index.last) if index.last else dimension.upper
            extent = dimension.size if everything else cx.once(count(start, last, step))
            dimensions.append(Dimension(ONE, extent, mul(dimension.stride, step)))
            pickers.append(_triplet(start, step))
            cut.append((first, step))
        elif index.rank:
            vectors.append(stored(cx, index))
            dimensions.append(Dimension(ONE, index.shape[0]))
            pickers.append(_lookup(vectors[-1]))
        else:
            pickers.append(cx.once(long(index.scalar)))
            cut.append((index.scalar, None))

    def subscripts(position: Position) -> list[Expr]:
        rest = iter(position)
        return [picker(next(rest)) if callable(picker) else picker for picker in pickers]

    if source.items is not None and len(dimensions) == 1:
        size = folding.known(dimensions[0].size)
        found = [_item(source, subscripts([long(at)])) for at in range(size or 0)]
        if found and all(found):
            return constant_array(array.type, [dimensions[0].size], [f.scalar for f in found if f])
    access = Access(array.name, None if vectors else tuple(cut), array.aliasing)
    start_of_all = _element(array, subscripts([folding.ZERO] * len(dimensions)))
    return Operand(
        array.type,
        address=None if vectors else start_of_all.address,
        dimensions=tuple(dimensions),
        rule=lambda position: _element(array, subscripts(position)),
        contiguous=array.contiguous and _keeps_contiguity(indices),
        table=array.table,
        name=array.name,
        aliasing=array.aliasing,
        accesses=(access, *unordered(array, *vectors)),
    )


def _triplet(first: Expr, step: Expr) -> Callable[[Expr], Expr]:
    return lambda at: add(mul(at, step), first)


def _lookup(vector: Operand) -> Callable[[Expr], Expr]:
    return lambda at: vector.at([at]).scalar


def _keeps_contiguity(indices: Sequence[Range | Operand]) -> bool:
    ranges = [index for index in indices if isinstance(index, Range)]
    leading = all(isinstance(index, Range) for index in indices[: len(ranges)])
    complete = all(index == Range(None, None) for index in ranges[:-1])
    return leading and complete and bool(ranges) and ranges[-1].step is None


def substring(cx: Context, operand: Operand, args: Sequence[Term]) -> Operand:
    match args:
        case [Range(first, last, None)] if operand.type.base == "character":
            start = cx.once(cx.index(first)) if first else ONE
            end = cx.once(cx.index(last)) if last else operand.type.size
        case _:
            raise Inexpressible(f"subscripts on `{operand.name}`, which is not an array")
    type = character(count(start, end))

    def select(scalar: Operand) -> Operand:
        if scalar.address is None:
            bounds = (folding.convert(bound, INT) for bound in (start, end))
            return Operand(type, folding.op("substring", TEXT, scalar.scalar, *bounds))
        address = Element(scalar.address, (Subscript(start, ONE, ONE),), scalar.name)
        return Operand(type, address=address, name=scalar.name)

    return _of_each(cx, operand, select) if operand.rank else select(operand)
