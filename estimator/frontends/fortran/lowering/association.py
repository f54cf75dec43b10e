"""Storage association: lay out a scope's COMMON blocks, then hang EQUIVALENCE sets on them."""

from estimator.frontends.fortran.lowering.context import Context, whole
from estimator.frontends.fortran.lowering.layout import (
    aligned,
    declared_type,
    explicit_dimensions,
    storage_size,
)
from estimator.frontends.fortran.symbols.scopes import Scope, Symbol
from estimator.frontends.fortran.symbols.types import Inexpressible
from estimator.frontends.fortran.syntax.tree import Apply, Name, Range, Term
from estimator.ir.nodes import Address, Expr, Field, Variable

_Group = dict[Symbol, int]  # each member's offset


def shared_place(cx: Context, symbol: Symbol) -> Expr | None:
    """The address of a variable that is in COMMON or equivalenced."""
    scope = symbol.scope
    if not scope.commons and not scope.equivalences:
        return None
    if scope.shared_storage is None:
        scope.shared_storage = _lay_out(cx, scope)
    if symbol.name not in scope.shared_storage:
        return None
    block, offset = scope.shared_storage[symbol.name]
    return Field(Address(block), offset, symbol.name)


def _lay_out(cx: Context, scope: Scope) -> dict[str, tuple[Variable, int]]:
    groups = [_common(cx, members) for members in scope.commons.values()]
    for members in scope.equivalences:
        anchors = [_anchor(cx, member) for member in members]
        groups = _merge(groups, {symbol: -offset for symbol, offset in anchors})
    places: dict[str, tuple[Variable, int]] = {}
    for group in groups:
        start = min(group.values())
        size = max(offset + storage_size(cx, s)[0] for s, offset in group.items()) - start
        block = _block(scope, list(group), size)
        places |= {symbol.name: (block, offset - start) for symbol, offset in group.items()}
    return places


def _common(cx: Context, members: list[Symbol]) -> _Group:
    group, end = {}, 0
    for symbol in members:
        size, alignment = storage_size(cx, symbol)
        group[symbol] = aligned(end, alignment)
        end = group[symbol] + size
    return group


def _merge(groups: list[_Group], joined: _Group) -> list[_Group]:
    apart = []
    for group in groups:
        link = next((symbol for symbol in group if symbol in joined), None)
        if link is None:
            apart.append(group)
        else:
            shift = joined[link] - group[link]
            joined = {symbol: offset + shift for symbol, offset in group.items()} | joined
    return [*apart, joined]


def _anchor(cx: Context, term: Term) -> tuple[Symbol, int]:
    """The variable that an EQUIVALENCE object is part of, and how far into it."""
    match term:
        case Name(name):
            return cx.scope.symbols[name], 0
        case Apply(base, (Range(first),)):
            symbol, offset = _anchor(cx, base)
            return symbol, offset + (cx.number(first) - 1 if first else 0)
        case Apply(Name(name), subscripts):
            symbol = cx.scope.symbols[name]
            dimensions = explicit_dimensions(cx, symbol, declared_type(cx, symbol).size)
            return symbol, sum(
                (cx.number(subscript) - whole(dimension.lower)) * whole(dimension.stride)
                for subscript, dimension in zip(subscripts, dimensions, strict=False)
            )
    raise Inexpressible("an EQUIVALENCE of something that is not a variable")


def _block(scope: Scope, members: list[Symbol], size: int) -> Variable:
    common = next((symbol.common for symbol in members if symbol.common is not None), None)
    if common is not None:
        key = scope.linked_commons.get(common, f"{common}_" if common else "__BLNK__")
        return Variable(key, f"/{common}/", size, static=True)
    # Static, so that a SAVE or DATA of any member holds for all of them.
    return Variable(f"{scope.key}::{members[0].name}%equivalence", "", size, static=True)
