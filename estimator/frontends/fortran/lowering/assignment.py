"""Intrinsic assignment, with reallocation and masks, and pointer assignment."""

from collections.abc import Sequence
from dataclasses import replace

from estimator.frontends.fortran.folding import ONE, any_of, compare, count, op
from estimator.frontends.fortran.hpf import mappings
from estimator.frontends.fortran.lowering.arrays import nest, order, pinned, scratch, tabulated
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.layout import dynamic_size, dynamic_table
from estimator.frontends.fortran.lowering.objects import (
    allocate,
    copied,
    describe,
    descriptor_of,
    fill,
    is_associated,
    is_deferred,
    nullify,
    put,
    release,
)
from estimator.frontends.fortran.lowering.operators import truth
from estimator.frontends.fortran.symbols.operands import Operand, address_in, packed
from estimator.frontends.fortran.symbols.types import Inexpressible
from estimator.frontends.fortran.syntax.tree import Range
from estimator.ir.nodes import INT


def assign(cx: Context, target: Operand, source: Operand, mask: Operand | None = None) -> None:
    if not target.rank and not target.has("allocatable"):
        fill(cx, target, source)
        return
    if mask:
        source = replace(source, accesses=source.accesses + mask.accesses)
    direction = order(target, source)
    if not mask and target.has("allocatable") and (source.rank or not target.rank):
        # A source that reads the target with the same cut may still have another shape.
        reads = any(access.path == target.name for access in source.accesses)
        whole = all(a in target.accesses for a in source.accesses if a.path == target.name)
        if direction is None or (reads and not whole) or is_deferred(cx, target):
            source, direction = _held(cx, source), "forwards"
        _reallocate(cx, target, source)
    if mask:
        _masked(cx, target, source, mask, direction)
    else:
        fill(cx, target, source if direction else copied(cx, source), direction == "backwards")


def _held(cx: Context, source: Operand) -> Operand:
    if source.table:
        return source
    lowers = [dimension.lower for dimension in source.dimensions]
    copy = copied(cx, source)
    return replace(copy, dimensions=packed(copy.type.size, copy.shape, lowers))


def _masked(
    cx: Context, target: Operand, source: Operand, mask: Operand, direction: str | None
) -> None:
    source, mask = tabulated(cx, pinned(cx, source)), tabulated(cx, mask)
    if direction is None:
        mask, held = copied(cx, mask), scratch(cx, source.type, target.shape)
        _masked(cx, held, source, mask, "forwards")
        source = held
    with nest(cx, target.shape, direction == "backwards") as at, cx.when(truth(mask.at(at))):
        put(cx, target.at(at), source.at(at))


def _reallocate(cx: Context, target: Operand, source: Operand) -> None:
    if source.rank != target.rank:
        raise Inexpressible("an assignment between arrays of different ranks")
    shape = [cx.snapshot(extent) for extent in source.shape]
    differences = [compare("ne", *pair) for pair in zip(target.shape, shape, strict=True)]
    if is_deferred(cx, target):
        differences.append(compare("ne", target.type.size, source.type.size))
    if target.table:
        differences.append(compare("ne", target.table, dynamic_table(cx, source)))
    with cx.when(any_of([op("not", INT, is_associated(target)), *differences])):
        release(cx, target)
        allocate(cx, target, source, shape, [dimension.lower for dimension in source.dimensions])
        mappings.on_allocation(cx, target)


def point(cx: Context, pointer: Operand, target: Operand, bounds: Sequence[Range] = ()) -> None:
    """`pointer(bounds) => target`."""
    descriptor = descriptor_of(pointer)
    if target.name == "null()":
        nullify(cx, pointer)
        return
    if pointer.type.base == "procedure":
        cx.store(address_in(descriptor), target.scalar)
        return
    # The target may be described through the pointer itself, as in `p => p(2:)`.
    dimensions = [
        d._replace(lower=cx.snapshot(d.lower), stride=cx.snapshot(d.stride))
        for d in target.dimensions
    ]
    lowers = [cx.snapshot(cx.index(pair.first)) if pair.first else ONE for pair in bounds]
    if bounds and bounds[0].last:
        pairs = zip(lowers, bounds, strict=True)
        extents = [cx.snapshot(count(lower, cx.index(b.last))) for lower, b in pairs if b.last]
        size = dimensions[0].stride if target.rank == 1 else dynamic_size(target)
        dimensions = list(packed(size, extents, lowers))
    else:
        lowers = lowers or [dimension.lower for dimension in dimensions]
        dimensions = [
            d._replace(lower=lower, extent=cx.snapshot(d.size))
            for d, lower in zip(dimensions, lowers, strict=False)
        ]
    if len(dimensions) != pointer.rank:
        raise Inexpressible("a pointer assignment between different ranks")
    table = target.table and cx.snapshot(target.table)
    describe(
        cx, descriptor, pointer.type, replace(target, dimensions=tuple(dimensions), table=table)
    )
