"""Lower statements and declarations. Every loop is a `While`; every other jump is a `Goto`."""

from estimator.frontends import directives
from estimator.frontends.c import bindings as clang
from estimator.frontends.c import expressions, initialisers, overrides
from estimator.frontends.c.scope import Scope, Switch
from estimator.frontends.c.tree import Node
from estimator.frontends.c.values import (
    ONE,
    Inexpressible,
    Place,
    after,
    cast,
    number,
    store,
)
from estimator.frontends.openmp import Surroundings
from estimator.ir import nodes as ir
from estimator.ir.structure import structure


def lower(scope: Scope, node: Node) -> list[ir.Stmt]:
    if node.kind == "block" and not node.children:
        return []
    outer, around, span = scope.span, scope.pragmas.around, scope.tree.span(node.cursor)
    scope.pragmas.enter(span)
    try:
        if node.kind == "block":
            scope.pragmas.pass_over(span)
            return [line for child in node.children for line in lower(scope, child)]
        scope.span = span
        return _statement(scope, node)
    except Inexpressible as error:
        return [ir.Unsupported(str(error), scope.span, scope.touched(node))]
    finally:
        scope.span, scope.pragmas.around = outer, around


def with_value(scope: Scope, block: Node) -> ir.Expr:
    """A statement expression."""
    if _escapes(block, _labels(block), frozenset()):
        raise Inexpressible("a jump out of a statement expression")
    *first, last = block.children
    body = [line for child in first for line in lower(scope, child)]
    while last.kind == "label":
        body.append(ir.Label(last.text, scope.span))
        last = last.children[0]
    return after(list(structure(tuple(body))), expressions.value(scope, last))


def declare(scope: Scope, node: Node) -> list[ir.Stmt]:
    body = expressions.lengths(scope, node)
    if node.kind == "typedef":
        return body
    variable = scope.variable(node)
    target = Place(ir.Address(variable), node.type)
    if variable.size is None and not variable.static:
        body.append(ir.Declare(variable, scope.size(node.type), scope.span))
    if not node.children:
        return body
    outer, scope.static = scope.static, variable.static
    try:
        if free := overrides.free_constant(scope.symbols, node):
            stores = [store(target, free, scope.span)]
        else:
            stores = initialisers.initialise(scope, target, node.children[0])
    except Inexpressible as error:
        stores = [ir.Unsupported(str(error), scope.span, (target.address,))]
    scope.static = outer
    (scope.setup if variable.static else body).extend(stores)
    return body


def _statement(scope: Scope, node: Node) -> list[ir.Stmt]:
    span, parts = scope.span, node.children
    match node.kind:
        case "do" if parts[1].bare.kind == "number" and not clang.constant(parts[1].cursor):
            end = scope.fresh("end")  # `do ... while (0)` is a block
            return [*_loop_body(scope, parts[0], end, end), ir.Label(end, span)]
        case "for" | "while" | "do":
            return _loop(scope, node)
        case "if":
            probability = directives.probability(scope.pragmas.take(span))
            test = expressions.condition(scope, parts[0])
            then, *otherwise = [tuple(lower(scope, arm)) for arm in parts[1:]]
            return [ir.If(test, then, otherwise[0] if otherwise else (), span, probability)]
    scope.pragmas.pass_over(span)
    match node.kind:
        case "variable" | "typedef":
            return declare(scope, node)
        case "switch":
            return _switch(scope, node)
        case "case" | "default":
            return [ir.Label(_case(scope, node), span), *lower(scope, parts[-1])]
        case "label":
            return [ir.Label(node.text, span), *lower(scope, parts[0])]
        case "goto":
            return [ir.Goto(parts[0].text, span)]
        case "break":
            return [ir.Goto(scope.breaks[-1], span)]
        case "continue":
            return [ir.Goto(scope.continues[-1], span)]
        case "return":
            return _return(scope, parts[0]) if parts else [ir.Return(None, span)]
        case "asm":
            raise Inexpressible("inline assembly")
        case "computed goto":
            raise Inexpressible("a computed goto")
    if not node.is_expression:
        raise Inexpressible("this kind of statement")
    return expressions.effects(scope, node)


def _return(scope: Scope, result: Node) -> list[ir.Stmt]:
    assert scope.function
    type, span = scope.function.type.target, scope.span
    if type.kind == "void":
        return [*expressions.effects(scope, result), ir.Return(None, span)]
    value = expressions.value(scope, result)
    if scope.result:
        return [store(Place(scope.result, type), value, span), ir.Return(None, span)]
    return [ir.Return(cast(value, type), span)]


def _loop_body(scope: Scope, body: Node, leave: str, again: str) -> list[ir.Stmt]:
    scope.breaks.append(leave)
    scope.continues.append(again)
    lowered = lower(scope, body)
    scope.breaks.pop()
    scope.continues.pop()
    return lowered


def _loop(scope: Scope, node: Node) -> list[ir.Stmt]:
    span = scope.span
    before, first_inside = scope.pragmas.take(span), len(scope.pragmas.met)
    start: list[ir.Stmt] = []
    step: list[ir.Stmt] = []
    if node.kind == "for":
        first, test, each, inner = node.children
        start, step = lower(scope, first), lower(scope, each)
    else:
        test, inner = node.children if node.kind == "while" else reversed(node.children)
    condition = ONE if test.kind == "block" else expressions.condition(scope, test)
    leave, again = scope.fresh("break"), scope.fresh("continue")
    body = (*_loop_body(scope, inner, leave, again), ir.Label(again, span))
    near = Surroundings(scope.pragmas.around, scope.pragmas.met[first_inside:])
    hints = directives.loop_hints(before, near)
    loop = ir.While(condition, body, tuple(step), span, hints, test_first=node.kind != "do")
    return [*start, loop, ir.Label(leave, span)]


def _case(scope: Scope, node: Node) -> str:
    label, switch = scope.fresh(node.kind), scope.switches[-1]
    if node.kind == "default":
        switch.default = label
    else:
        ends = [int(clang.constant(end.cursor) or 0) for end in node.children[:-1]]
        switch.cases.append((ends[0], ends[-1], label))
    return label


def _switch(scope: Scope, node: Node) -> list[ir.Stmt]:
    span = scope.span
    head: list[ir.Stmt] = []
    chosen = scope.hold(expressions.value(scope, node.children[0]), head)
    scope.switches.append(Switch())
    scope.breaks.append(scope.fresh("break"))
    body = lower(scope, node.children[1])
    switch, leave = scope.switches.pop(), scope.breaks.pop()

    def compare(name: str, bound: int) -> ir.Expr:
        return ir.Op(name, (chosen, number(bound, chosen.type)), ir.INT)

    for low, high, label in switch.cases:
        within = ir.Op("and", (compare("ge", low), compare("le", high)), ir.INT)
        test = compare("eq", low) if low == high else within
        head.append(ir.If(test, (ir.Goto(label, span),), (), span))
    return [*head, ir.Goto(switch.default or leave, span), *body, ir.Label(leave, span)]


def _labels(node: Node) -> set[str]:
    own = {node.text} if node.kind == "label" else set()
    return own.union(*map(_labels, node.children))


def _escapes(node: Node, labels: set[str], caught: frozenset[str]) -> bool:
    match node.kind:
        case "return":
            return True
        case "goto":
            return node.children[0].text not in labels
        case "break" | "continue":
            return node.kind not in caught
        case "for" | "while" | "do":
            caught |= {"break", "continue"}
        case "switch":
            caught |= {"break"}
    return any(_escapes(child, labels, caught) for child in node.children)
