"""Lower `for`, `while` and comprehensions."""

import ast
from collections.abc import Sequence

from estimator.frontends import directives
from estimator.frontends.python import expressions, generators, statements, targets
from estimator.frontends.python.builder import Builder, Lines, Loop, after, integer
from estimator.frontends.python.scopes import Comprehension, within
from estimator.ir import nodes as ir

_RESIZING = frozenset({"append", "extend", "insert", "pop", "remove", "clear"})


def loop(b: Builder, node: ast.For | ast.While) -> Lines:
    hints = directives.loop_hints(b.directives(node.lineno))
    leave, again = b.label("break"), b.label("continue")
    with b.moved(b.place._replace(loop=Loop(leave, again, len(b.place.cleanups)))):
        body = [*statements.block(b, node.body), ir.Label(again, b.span)]
    lines: Lines
    if isinstance(node, ast.While):
        lines = [ir.While(expressions.test(b, node.test), tuple(body), (), b.span, hints)]
    else:
        lines = _each(b, node.target, expressions.value(b, node.iter), body, hints, _resizes(node))
    if not node.orelse:
        return [*lines, ir.Label(leave, b.span)]
    # A loop's exit must follow it directly, so a flag tells whether it was left early.
    ended = b.temporary(ir.INT.size)
    done, broken = (ir.Store(ended, ir.Const(flag, ir.INT), b.span) for flag in (1, 0))
    otherwise = b.branch(ir.Load(ended, ir.INT), statements.block(b, node.orelse))
    return [broken, *lines, done, ir.Label(leave, b.span), otherwise]


def _resizes(node: ast.For) -> bool:
    """Whether the body changes the length of the list that the loop goes through."""
    if not isinstance(node.iter, ast.Name | ast.Attribute):
        return False
    changes = {f"{expressions.spelling(node.iter)}.{name}" for name in _RESIZING}
    calls = (one for one in within(node.body) if type(one) is ast.Call)
    return any(expressions.spelling(call.func) in changes for call in calls)


def _each(
    b: Builder, target: ast.expr, source: ir.Expr, body: Lines, hints: ir.Hints, live: bool = False
) -> Lines:
    """A `live` sequence is measured before every iteration."""
    lines: Lines = []
    sequence = b.hold(b.op("iterate", source), lines)
    counter, length = ir.Load(b.temporary(ir.LONG.size), ir.LONG), b.op("length", sequence)
    whole = (*targets.assign(b, target, b.op("nth", sequence, counter)), *body)
    if not live:
        last = ir.Op("sub", (length, integer(1)), ir.LONG)
        return [*lines, ir.For(counter, integer(0), last, integer(1), whole, b.span, hints)]
    step = ir.Store(counter.address, ir.Op("add", (counter, integer(1)), ir.LONG), b.span)
    going = ir.While(ir.Op("lt", (counter, length), ir.INT), whole, (step,), b.span, hints)
    return [*lines, ir.Store(counter.address, integer(0), b.span), going]


def comprehension(b: Builder, node: Comprehension) -> ir.Expr:
    if any(clause.is_async for clause in node.generators):
        return b.unsupported("`async for`")
    scope, lines = b.output.module.scopes[node], list[ir.Stmt]()
    kind = {ast.SetComp: "set", ast.DictComp: "dict"}.get(type(node), "list")
    made, source = b.hold(b.op(kind), lines), expressions.value(b, node.generators[0].iter)
    with b.moved(b.place._replace(scope=scope)):
        if isinstance(node, ast.DictComp):
            add = b.op("set_item", made, *(expressions.value(b, x) for x in (node.key, node.value)))
        else:
            add = b.method(
                made, "add" if kind == "set" else "append", expressions.value(b, node.elt)
            )
        lines += b.cells(scope)
        lines += _clauses(b, node.generators, source, ir.Evaluate(add, b.span))
    return after(lines, generators.finished(b, made) if type(node) is ast.GeneratorExp else made)


def _clauses(
    b: Builder, clauses: Sequence[ast.comprehension], source: ir.Expr, add: ir.Stmt
) -> Lines:
    clause, *inner = clauses
    body = _clauses(b, inner, expressions.value(b, inner[0].iter), add) if inner else [add]
    with b.moved(b.at(clause.target)):
        if clause.ifs:
            tests = [expressions.test(b, one) for one in clause.ifs]
            body = [b.branch(expressions.joined("and", tests), body)]
        return _each(b, clause.target, source, body, ir.Hints())
