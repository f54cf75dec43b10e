"""Constructs that have a scope of their own: BLOCK, ASSOCIATE and SELECT TYPE."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from estimator.frontends.fortran.folding import TRUE, compare
from estimator.frontends.fortran.hpf import mappings
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.control import Lowerer, choose, construct
from estimator.frontends.fortran.lowering.initial import set_up
from estimator.frontends.fortran.lowering.layout import ancestor_in, resolve_type, type_table
from estimator.frontends.fortran.lowering.objects import is_associated, release, stored
from estimator.frontends.fortran.lowering.storage import automatic_allocatables, operand_of
from estimator.frontends.fortran.symbols.declarations import declare_body
from estimator.frontends.fortran.symbols.operands import Dimension, Operand
from estimator.frontends.fortran.symbols.scopes import Scope
from estimator.frontends.fortran.symbols.types import DataType, Inexpressible, character
from estimator.frontends.fortran.syntax.tree import Line, Name, TypeSpec, spelling
from estimator.ir.nodes import Expr


def release_locals(cx: Context, scope: Scope) -> None:
    for symbol in automatic_allocatables(scope):
        with suppress(Inexpressible):  # every use of it has said so
            operand = operand_of(cx, symbol)
            with cx.when(is_associated(operand)):
                release(cx, operand)


def block(cx: Context, line: Line, lower: Lowerer) -> None:
    scope = cx.scope.construct("block", line)
    declare_body(scope, line, cx.output.around)
    cx = replace(cx, scope=scope)
    set_up(cx)
    with cx.block() as body:
        mappings.on_entry(cx)
        with construct(cx, line) as inside:
            lower(inside, scope.statements)
        release_locals(cx, scope)
    cx.emit(*scope.prologue, *body)


def _fixed(cx: Context, selector: Operand) -> Operand:
    """What a selector is now, whatever happens later to the variables in it."""
    selector = stored(cx, selector)
    dimensions = tuple(
        Dimension(cx.snapshot(d.lower), d.extent and cx.snapshot(d.extent), cx.snapshot(d.stride))
        for d in selector.dimensions
    )
    type = selector.type
    return replace(
        selector,
        type=character(cx.snapshot(type.length)) if type.length else type,
        address=cx.snapshot(selector.place),
        dimensions=dimensions,
        table=selector.table and cx.snapshot(selector.table),
        rule=None,
        descriptor=None,
        symbol=None,
        extent=None,
    )


def _naming(cx: Context, line: Line, operands: dict[str, Operand]) -> Context:
    scope = cx.scope.construct("construct", line)
    for name, operand in operands.items():
        symbol = scope.declare(name, line.span)
        symbol.type, symbol.operand = operand.type, operand
    return replace(cx, scope=scope)


def associate(cx: Context, line: Line, lower: Lowerer) -> None:
    pairs = (association.items for association in line.items[1])
    operands = {name.id: _fixed(cx, cx.operand(term)) for name, _, term in pairs}
    with construct(_naming(cx, line, operands), line) as inside:
        lower(inside, line.body)


def select_type(cx: Context, line: Line, lower: Lowerer) -> None:
    alias, term = line.items
    selector = _fixed(cx, cx.operand(term))
    table = selector.table
    if table is None:
        raise Inexpressible("a SELECT TYPE on something that is not polymorphic")

    def guard(arm: Line) -> DataType:
        word, spec, _ = arm.items
        if spec is None:
            return selector.type
        spec = TypeSpec("type", name=spec.id) if isinstance(spec, Name) else spec
        return replace(resolve_type(cx, spec), polymorphic=word == "class is")

    def depth(arm: Line) -> int:
        derived = guard(arm).derived
        if derived:
            type_table(cx, guard(arm))
        return len(derived.lineage) - 1 if derived else 0

    def test(arm: Line) -> Callable[[Context], Expr]:
        if arm.items[1] is None:
            return lambda _: TRUE
        found = ancestor_in(table, depth(arm)) if guard(arm).polymorphic else table
        return lambda inner: compare("eq", found, type_table(inner, guard(arm)))

    def run(inner: Context, arm: Line) -> None:
        type = guard(arm)
        narrowed = replace(selector, type=type, table=table if type.polymorphic else None)
        lower(_naming(inner, arm, {spelling(alias or term): narrowed}), arm.body)

    ordered = sorted(line.arms, key=lambda a: (not a.items[1], guard(a).polymorphic, -depth(a)))
    with construct(cx, line) as inside:
        choose(inside, [(arm, test(arm)) for arm in ordered], run)
