"""ALLOCATE and DEALLOCATE. Allocation always succeeds."""

from collections.abc import Sequence
from dataclasses import replace

from estimator.frontends.fortran.folding import ONE, count
from estimator.frontends.fortran.hpf import mappings
from estimator.frontends.fortran.lowering.constants import number
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import lay_out, resolve_type, text_length
from estimator.frontends.fortran.lowering.objects import (
    allocate,
    fill,
    initialise,
    is_associated,
    put,
    release,
)
from estimator.frontends.fortran.lowering.operators import unary
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import LOGICAL, Inexpressible, character
from estimator.frontends.fortran.syntax.tree import Apply, Keyword, Name, Range, Term, TypeSpec


def allocate_statement(
    cx: Context, spec: TypeSpec | Name | None, objects: Sequence[Term], options: Sequence[Keyword]
) -> None:
    given = {option.name: cx.operand(option.value) for option in options}
    model = given.get("source") or given.get("mold")
    for term in mappings.allocation_order(cx, objects):
        target = cx.operand(term.base if isinstance(term, Apply) else term)
        like = _typed(cx, spec) if spec else model or replace(target, table=None)
        if isinstance(term, Apply):
            ranges = [arg if isinstance(arg, Range) else Range(None, arg) for arg in term.args]
            lowers = [cx.once(cx.index(r.first)) if r.first else ONE for r in ranges]
            pairs = zip(lowers, ranges, strict=True)
            shape = [count(lower, cx.index(r.last)) for lower, r in pairs if r.last]
        else:
            bounds = model.dimensions if model else ()
            lowers, shape = [d.lower for d in bounds], [d.size for d in bounds]
        if len(shape) != target.rank:
            raise Inexpressible(f"an allocation of `{target.name}` with the wrong rank")
        allocate(cx, target, like, shape, lowers)
        mappings.on_allocation(cx, target)
        if "source" in given:
            fill(cx, target, given["source"])
        else:
            initialise(cx, replace(target, type=like.type) if target.table else target)
    if "stat" in given:
        put(cx, given["stat"], number(0))


def _typed(cx: Context, spec: TypeSpec | Name) -> Operand:
    spec = TypeSpec("type", name=spec.id) if isinstance(spec, Name) else spec
    type = resolve_type(cx, spec)
    if type.derived:
        lay_out(cx, type.derived)
    return Operand(character(text_length(cx, spec.length)) if spec.base == "character" else type)


def deallocate_statement(cx: Context, objects: Sequence[Term], options: Sequence[Keyword]) -> None:
    status = next((cx.operand(option.value) for option in options if option.name == "stat"), None)
    if status:
        put(cx, status, number(0))
    for term in objects:
        target = cx.operand(term)
        if status:
            with cx.when(unary(".not.", Operand(LOGICAL, is_associated(target))).scalar):
                put(cx, status, number(1))
        release(cx, target)
