"""Lower one file: its functions to routines, and its statics' initialisers to the unit's setup."""

import re
import sys
from dataclasses import replace

from estimator.diagnostics import Span
from estimator.frontends.c import bindings as clang
from estimator.frontends.c import expressions, statements
from estimator.frontends.c.datatypes import CType
from estimator.frontends.c.parsing import Parsed, parse
from estimator.frontends.c.pragmas import Pragmas
from estimator.frontends.c.scope import Scope
from estimator.frontends.c.tree import KINDS, MAX_DEPTH, HiddenType, Node, Tree
from estimator.frontends.c.values import Place, promoted, store
from estimator.frontends.source import Source
from estimator.ir import nodes as ir
from estimator.ir.structure import structure

# Turns a type operand into an expression, whose type libclang does show.
_SHOW_TYPES = "-Dsizeof(...)=sizeof(*(__typeof__(__VA_ARGS__) *)0)"


def lower(source: Source) -> tuple[ir.Unit, frozenset[str]]:
    """A file's IR, and the paths whose contents, or absence, it rests on."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 12 * MAX_DEPTH))
    try:
        parsed = parse(source)
        return _unit(source, parsed), parsed.dependencies
    except HiddenType:
        parsed = parse(source, _SHOW_TYPES)
        return _unit(source, parsed), parsed.dependencies


def _unit(source: Source, parsed: Parsed) -> ir.Unit:
    file = str(source.path)
    scope = Scope(file, Tree(file), Pragmas(parsed, file), source.symbols, Span(file))
    routines = []
    statics: list[Node] = []
    for cursor in parsed.declarations:
        kind = KINDS.get(cursor._kind_id)
        if kind == "function" and clang.is_definition(cursor):
            unread = parsed.unread.get(clang.spelling(cursor))
            function = scope.tree.function(cursor, with_body=unread is None)
            routine = _routine(scope, function)
            if unread is not None:
                routine = replace(routine, body=_left_out(scope, function, unread, statics))
            routines.append(routine)
        elif kind == "variable":
            node = scope.tree.read(cursor)
            statements.lower(scope, node)
            statics.append(node)
            if node.type.kind == "array" and node.type.size and not node.children:
                # Another file may know it only as `extern double a[]`.
                address = ir.Address(scope.variable(node))
                scope.setup.append(ir.Evaluate(address, scope.tree.span(cursor)))
    warnings = (*parsed.warnings, *scope.pragmas.warnings())
    return ir.Unit(file, tuple(routines), tuple(scope.setup), parsed.overridden, warnings)


def _routine(scope: Scope, function: Node) -> ir.Routine:
    span = scope.span = scope.tree.span(function.cursor)
    scope.enter(function)
    *declared, block = function.children
    parameters: list[ir.Parameter] = []
    body: list[ir.Stmt] = []

    def receive(type: ir.Type) -> ir.Expr:
        parameters.append(ir.Parameter(scope.temporary(type.size), type))
        return ir.Load(ir.Address(parameters[-1].variable), type)

    if function.type.target.is_record:
        scope.result = receive(ir.POINTER)
    for at, node in enumerate(declared):
        variable, passed = scope.variable(node), _passed(function.type, at, node.type)
        if node.type.is_record or passed != node.type.scalar:
            body.append(store(Place(ir.Address(variable), node.type), receive(passed), span))
        else:
            parameters.append(ir.Parameter(variable, passed))
    if function.type.variadic:
        scope.extra_arguments = receive(ir.POINTER)
    for node in declared:
        body += expressions.lengths(scope, node)
    body += statements.lower(scope, block)
    key, name = scope.key(function), function.text
    return ir.Routine(key, name, tuple(parameters), structure(tuple(body)), span, key == "main")


def _left_out(scope: Scope, function: Node, text: bytes, statics: list[Node]) -> ir.Body:
    """The body of a routine that was not read: it may write its arguments and what it names."""
    names = set(re.findall(r"\w+", text.decode(errors="replace")))
    named = [*function.children[:-1], *(each for each in statics if each.text in names)]
    clobbers = [scope.result] if scope.result else []
    clobbers += [address for node in named for address in scope.touched(node)]
    what = f"`{function.text}`, which needs a missing header,"
    return (ir.Return(scope.unknown(what, function.type.target, tuple(clobbers)), scope.span),)


def _passed(function: CType, at: int, declared: CType) -> ir.Type:
    """The type in which an argument arrives: promoted, if the definition is in the old style."""
    if function.parameters is not None:
        return function.parameters[at].scalar
    return ir.DOUBLE if declared.scalar == ir.FLOAT else promoted(declared.scalar)
