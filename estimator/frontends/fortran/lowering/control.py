"""Branches, loops and jumps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from estimator.frontends import directives
from estimator.frontends.fortran.folding import TRUE, all_of, any_of, compare, constant, convert, op
from estimator.frontends.fortran.hpf import execution
from estimator.frontends.fortran.lowering.arrays import pinned
from estimator.frontends.fortran.lowering.constants import number
from estimator.frontends.fortran.lowering.context import Construct, Context
from estimator.frontends.fortran.lowering.fallback import or_unknown
from estimator.frontends.fortran.lowering.objects import converted
from estimator.frontends.fortran.lowering.operators import comparison, truth
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import INTEGER, DataType, Inexpressible
from estimator.frontends.fortran.syntax.nesting import syntax_error
from estimator.frontends.fortran.syntax.tree import Line, Node, Range, Term
from estimator.frontends.openmp import Surroundings
from estimator.ir.nodes import INT, Const, Expr, For, Hints, If, Stmt, While

Lowerer = Callable[[Context, Sequence[Line]], None]


def condition(cx: Context, term: Term) -> Expr:
    return or_unknown(cx, INT, lambda: truth(cx.operand(term)))


@contextmanager
def construct(cx: Context, line: Line) -> Iterator[Context]:
    """Inside a construct that EXIT may leave."""
    entered = Construct(line)
    yield replace(cx, constructs=(*cx.constructs, entered))
    if "exit" in entered.labels:
        cx.mark(entered.labels["exit"])
    if line.kind != "Do" and line.end and line.end.label:
        cx.mark(line.end.label)


def choose(
    cx: Context, arms: Sequence[tuple[Line, Callable[[Context], Expr]]], lower: Callable[..., None]
) -> None:
    """Run the first arm whose test holds. `lower` takes a context and an arm."""
    lowered = []
    for arm, test in arms:
        inner = replace(cx, span=arm.span)
        with inner.block(release=False) as needed:
            holds = test(inner)
        with inner.block() as body:
            lower(inner, arm)
        lowered.append((arm, needed, holds, body))
    rest: list[Stmt] = []
    for arm, needed, holds, body in reversed(lowered):
        if holds != TRUE or arm.kind in ("If_Then_Stmt", "Else_If_Stmt"):
            probability = directives.probability(arm.directives)
            body = [If(holds, tuple(body), tuple(rest), arm.span, probability)]
        rest = needed + body
    cx.emit(*rest)


def if_construct(cx: Context, line: Line, lower: Lowerer) -> None:
    def test(arm: Line) -> Callable[[Context], Expr]:
        return lambda inner: TRUE if arm.kind == "Else" else condition(inner, arm.items[0])

    with construct(cx, line) as inside:
        arms = [(arm, test(arm)) for arm in (line, *line.arms)]
        choose(inside, arms, lambda inner, arm: lower(inner, arm.body))


def select_case(cx: Context, line: Line, lower: Lowerer) -> None:
    try:
        selector = cx.operand(line.items[0])
        if selector.type.base != "character" or selector.address is None:
            selector = pinned(cx, selector)
    except Inexpressible:
        selector = Operand(INTEGER, or_unknown(cx, INT, lambda: cx.scalar(line.items[0])))

    def matches(inner: Context, case: Term) -> Expr:
        limits = {"ge": case.first, "le": case.last} if isinstance(case, Range) else {"eq": case}
        given = ((name, inner.operand(term)) for name, term in limits.items() if term)
        return all_of(comparison(name, selector, limit).scalar for name, limit in given)

    def test(arm: Line) -> Callable[[Context], Expr]:
        cases = arm.items[0].items[0]
        if cases is None:
            return lambda _: TRUE
        return lambda c: or_unknown(c, INT, lambda: any_of(matches(c, case) for case in cases))

    ordered = sorted(line.arms, key=lambda arm: arm.items[0].items[0] is None)
    with construct(cx, line) as inside:
        choose(inside, [(arm, test(arm)) for arm in ordered], lambda c, arm: lower(c, arm.body))


def do_construct(cx: Context, line: Line, lower: Lowerer) -> None:
    within = (directive for inner in line.walk() for directive in inner.directives)
    hints = directives.loop_hints(line.directives, Surroundings(line.around, within, line.after))
    with construct(cx, line) as inside:

        def body(inner: Context) -> None:
            with execution.at_homes(inner, line.homes):
                lower(inner, line.body)
                if line.end and line.end.label:
                    inner.mark(line.end.label)
                if "cycle" in inside.constructs[-1].labels:
                    inner.mark(inside.constructs[-1].labels["cycle"])

        match line.items[0]:
            case Node(_, (_, (counter, bounds), *_)):
                counted(
                    inside, counter, Range(*bounds), body, execution.loop_hints(cx, line, hints)
                )
            case Node(_, (None, None, _, header)):
                _concurrent(inside, header, body, execution.loop_hints(cx, line, hints, True))
            case control:
                test = cx.enclosed(lambda: condition(cx, control.items[0])) if control else TRUE
                with inside.block() as statements:
                    body(inside)
                cx.emit(While(test, tuple(statements), (), line.span, hints))


def counted(
    cx: Context,
    counter: Term,
    bounds: Range,
    body: Callable[[Context], None],
    hints: Hints = Hints(),  # noqa: B008 (it is frozen)
    implicit: bool = False,
) -> None:
    variable = cx.operand(counter)
    type = variable.type

    def bound(term: Term | None) -> Expr:
        if term is None:
            return constant(1, type.ir)
        return or_unknown(cx, type.ir, lambda: converted(cx.operand(term), type))

    first, last, step = map(bound, (bounds.first, bounds.last, bounds.step))
    if type.base != "real":
        with cx.block() as statements:
            body(cx)
        cx.emit(For(variable.load, first, last, step, tuple(statements), cx.span, hints, implicit))
        return
    first, step = cx.snapshot(first), cx.snapshot(step)
    reach = op("add", type.ir, op("sub", type.ir, last, first), step)
    trips = cx.snapshot(convert(op("div", type.ir, reach, step), INT))
    cx.store(variable.load, first)
    with cx.block() as statements:
        body(cx)
        cx.store(variable.load, op("add", type.ir, variable.load, step))
    cx.emit(For(cx.temporary(INT), TRUE, trips, TRUE, tuple(statements), cx.span, hints, implicit))


def with_indices(cx: Context, header: Node) -> Context:
    """A context in which the indices of a FORALL or DO CONCURRENT are variables of their own."""
    bound: dict[Term, Operand] = {}
    for triplet in header.items[0]:
        symbol = cx.scope.find(triplet.items[0].id)
        type = DataType("integer", cx.operand(triplet.items[0]).type.kind) if symbol else INTEGER
        bound[triplet.items[0]] = Operand(type, address=cx.temporary(type.ir).address)
    return cx.binding(bound)


def over_indices(
    cx: Context, triplets: Sequence[Node], body: Callable[[Context], None], hints: Hints
) -> None:
    """A nest with the first index innermost, reported as one loop."""
    if not triplets:
        body(cx)
        return
    counter, *bounds = triplets[-1].items

    def inner(inside: Context) -> None:
        over_indices(inside, triplets[:-1], body, Hints())

    counted(cx, counter, Range(*bounds), inner, hints, implicit=True)


def _concurrent(cx: Context, header: Node, body: Callable[[Context], None], hints: Hints) -> None:
    triplets, mask = header.items

    def masked(inner: Context) -> None:
        with inner.when(condition(inner, mask) if mask else TRUE):
            body(inner)

    over_indices(with_indices(cx, header), triplets, masked, hints)


def leave(cx: Context, word: str, name: str | None) -> None:
    """EXIT or CYCLE."""
    for enclosing in reversed(cx.constructs):
        if enclosing.line.name == name if name else enclosing.line.kind == "Do":
            cx.jump(enclosing.labels.setdefault(word, cx.label()))
            return
    wanted = f"a construct named `{name}`" if name else "a DO loop"
    raise syntax_error(f"this {word.upper()} is not inside {wanted}", cx.span)


def go_to(cx: Context, label: str) -> None:
    if label not in cx.scope.routine.labels:
        raise syntax_error(f"no statement has the label {label}", cx.span)
    cx.jump(label)


def go_to_nth(cx: Context, selector: Expr, labels: Sequence[str]) -> None:
    selector = cx.once(selector)
    for value, label in enumerate(labels, 1):
        with cx.when(compare("eq", selector, Const(value, INT))):
            go_to(cx, label)


def arithmetic_if(cx: Context, term: Term, labels: Sequence[str]) -> None:
    value = pinned(cx, cx.operand(term))
    negative, zero, positive = labels
    tests = [("lt", negative), ("eq", zero)]
    if zero in (negative, positive):
        tests = [("le" if zero == negative else "lt", negative)]
    for name, label in tests:
        with cx.when(comparison(name, value, number(0)).scalar):
            go_to(cx, label)
    go_to(cx, positive)
