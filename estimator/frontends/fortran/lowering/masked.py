"""WHERE and FORALL: assignments whose right-hand sides are all read before anything is stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from estimator.frontends import directives
from estimator.frontends.fortran.folding import TRUE, count, long, op, sub
from estimator.frontends.fortran.hpf import execution
from estimator.frontends.fortran.lowering.arrays import elementwise, scratch
from estimator.frontends.fortran.lowering.assignment import assign
from estimator.frontends.fortran.lowering.constructors import triplet
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.control import Lowerer, over_indices, with_indices
from estimator.frontends.fortran.lowering.objects import copied, fill
from estimator.frontends.fortran.lowering.operators import binary, truth, unary
from estimator.frontends.fortran.lowering.overlap import never_meet
from estimator.frontends.fortran.symbols.operands import Operand, packed
from estimator.frontends.fortran.symbols.types import LOGICAL, Inexpressible
from estimator.frontends.fortran.syntax.tree import Apply, Line, Member, Node, Range, Term, parts
from estimator.ir.nodes import LONG, Hints


def where(cx: Context, line: Line, outer: Operand | None = None) -> None:
    alone = not line.arms and [inner.kind for inner in line.body] == ["Assignment_Stmt"]
    pending = outer
    for arm in (line, *line.arms):
        cx = replace(cx, span=arm.span)
        mask = pending
        if arm.kind != "Else":
            mask = _both(cx, pending, cx.operand(arm.items[0]))
            mask = mask if alone else copied(cx, mask)
            pending = _both(cx, pending, elementwise(cx, [mask], lambda m: unary(".not.", m)))
        for inner in arm.body:
            here = replace(cx, span=inner.span)
            if inner.kind == "Where_Construct_Stmt":
                where(here, inner, mask)
            elif inner.kind == "Assignment_Stmt":
                assign(here, here.operand(inner.items[0]), here.operand(inner.items[2]), mask)
            else:
                raise Inexpressible("a WHERE that holds more than assignments")


def _both(cx: Context, first: Operand | None, second: Operand) -> Operand:
    if first is None:
        return second
    return elementwise(cx, [first, second], lambda a, b: binary(".and.", a, b))


def forall(cx: Context, line: Line, lower: Lowerer) -> None:
    header = line.items[-1]
    triplets, mask = header.items
    hints = execution.loop_hints(cx, line, directives.loop_hints(line.directives), True)
    cx = with_indices(cx, header)
    kept = _kept_mask(cx, triplets, mask) if mask and len(line.body) > 1 else None

    def run(statement: Line) -> None:
        read = None if kept else mask
        old = cx if line.independent else _with_old_values(cx, triplets, statement, read)

        def body(inner: Context) -> None:
            with execution.at_homes(inner, line.homes):
                chosen = kept(inner) if kept else old.operand(mask) if mask else None
                with inner.when(truth(chosen) if chosen else TRUE):
                    if old is cx:
                        lower(inner, [statement])
                    else:
                        target, _, value = statement.items
                        assign(inner, inner.operand(target), old.operand(value))

        over_indices(cx, triplets, body, hints)

    for statement in line.body:
        run(statement)


def _with_old_values(
    cx: Context, triplets: Sequence[Node], statement: Line, mask: Term | None
) -> Context:
    """A context that reads the assigned array from a copy, if it may read what it writes."""
    for assignment in statement.walk():
        if assignment.kind != "Assignment_Stmt":
            continue
        target, _, value = assignment.items
        array, read = _array_of(cx, target), list(parts((value, mask)))
        if read.count(array) == read.count(target):
            continue
        if assignment is not statement:
            raise Inexpressible("a nested FORALL or WHERE that reads what it assigns")
        if isinstance(target, Apply) and target.base == array:
            references = [part for part in read if isinstance(part, Apply) and part.base == array]
            if len(references) == read.count(array) and all(
                one == target or never_meet(cx, triplets, target.args, one.args)
                for one in references
            ):
                continue
        whole = cx.operand(array)
        copy = copied(cx, whole)
        lowers = [dimension.lower for dimension in whole.dimensions]
        dimensions = packed(copy.type.size, copy.shape, lowers)
        return cx.binding({array: replace(copy, dimensions=dimensions)})
    return cx


def _array_of(cx: Context, target: Term) -> Term:
    """The longest start of a designator that the indices do not appear in."""
    while isinstance(target, Apply | Member) and any(part in cx.bound for part in parts(target)):
        target = target.base
    return target


def _kept_mask(cx: Context, triplets: Sequence[Node], mask: Term) -> Callable[[Context], Operand]:
    bounds = [tuple(map(cx.snapshot, triplet(cx, Range(*t.items[1:])))) for t in triplets]
    kept = scratch(cx, LOGICAL, [count(*limits) for limits in bounds])

    def element(inner: Context) -> Operand:
        indices = (long(inner.scalar(t.items[0])) for t in triplets)
        pairs = zip(indices, bounds, strict=True)
        return kept.at([op("div", LONG, sub(i, first), step) for i, (first, _, step) in pairs])

    hints = Hints(independent=cx.output.around.dialect is not None)
    over_indices(cx, triplets, lambda c: fill(c, element(c), c.operand(mask)), hints)
    return element
