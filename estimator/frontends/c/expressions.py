"""Lower expressions three ways: for their `value`, their `place`, or only their `effects`.

An array, record or function stands for its address. Each operation and side effect in the source
is evaluated once; temporaries appear only where that needs them.
"""

import codecs
from dataclasses import replace

from estimator.frontends.c import bindings as clang
from estimator.frontends.c import calls, initialisers, overrides, statements
from estimator.frontends.c.datatypes import CType
from estimator.frontends.c.scope import Scope
from estimator.frontends.c.tree import Node
from estimator.frontends.c.values import (
    ONE,
    ZERO,
    Inexpressible,
    Place,
    after,
    cast,
    convert,
    element,
    load,
    member_of,
    number,
    promoted,
    store,
    truth,
    with_subscript,
)
from estimator.ir import nodes as ir
from estimator.ir.operations import COMPARISONS

_STEPS = {"x++": "add", "++x": "add", "x--": "sub", "--x": "sub"}


def value(scope: Scope, node: Node) -> ir.Expr:
    try:
        return _value(scope, node)
    except Inexpressible as error:
        return scope.unknown(str(error), node.type, scope.touched(node))


def _value(scope: Scope, node: Node) -> ir.Expr:
    type, parts = node.type.scalar, node.children
    match node.kind:
        case "cast" if node.type.kind != "void":
            return _cast(scope, node)
        case "name" if node.of and node.of.kind == "enumerator":
            return _enumerator(scope, node.of)
        case "name" | "subscript" | "member" | "string" | "literal":
            return load(place(scope, node))
        case "binary":
            return _binary(scope, node)
        case "update":
            return _assignment_value(scope, node)
        case "unary":
            return _unary(scope, node)
        case "call":
            return calls.value(scope, node)
        case "cast" | "conditional" | "statements" if node.type.kind == "void":
            return after(effects(scope, node), ZERO)
        case "conditional":
            if free := overrides.free_macro(scope.symbols, node):
                return free
            arms = (convert(value(scope, arm), type) for arm in parts[1:])
            return ir.Op("select", (condition(scope, parts[0]), *arms), type)
        case "statements":
            return statements.with_value(scope, parts[0])
        case "imaginary":
            return ir.Const(complex(0, clang.constant(parts[0].cursor) or 0), type)
        case "sizeof":
            sizes = [line for inner in _within(parts[-1]) for line in lengths(scope, inner)]
            return after(sizes, convert(scope.size(parts[-1].type), type))
        case "hidden" if len(parts) == 4 and parts[0].is_expression:  # GNU's `a ?: b`
            body: list[ir.Stmt] = []
            first = scope.hold(value(scope, parts[0]), body)
            choice = (truth(first), convert(first, type), convert(value(scope, parts[3]), type))
            return after(body, ir.Op("select", choice, type))
    constant = clang.constant(node.cursor)
    if constant is None:
        raise Inexpressible("this kind of expression")
    return number(constant, type)


def condition(scope: Scope, node: Node) -> ir.Expr:
    return truth(value(scope, node))


def place(scope: Scope, node: Node) -> Place:
    type, parts = node.type, node.children
    match node.kind, node.text:
        case "name", _ if node.of:
            of = scope.key(node.of) if node.of.kind == "function" else scope.variable(node.of)
            return Place(ir.Address(of), type)
        case "subscript", _ if parts[0].type.kind == "pointer":
            return Place(_subscript(scope, parts[0], value(scope, parts[1])), type)
        case "member", name:
            record = parts[0].type.target if parts[0].type.kind == "pointer" else parts[0].type
            found = Place(value(scope, parts[0]), record)
            for at in record.path_to(name):
                found = member_of(found.address, found.type.members[at])
            return found
        case "unary", "deref":
            return Place(_pointed_at(scope, parts[0]), type)
        case "unary", "real" | "imag":
            offset = type.scalar.size * (node.text == "imag")
            return Place(ir.Field(place(scope, parts[0]).address, offset), type)
        case "string", _:
            return Place(ir.Address(string(node) + b"\0"), type)
        case "literal", _:
            made = Place(ir.Address(scope.temporary(type.size)), type)
            return Place(after(initialisers.initialise(scope, made, parts[0]), made.address), type)
    raise Inexpressible("this kind of object")


def effects(scope: Scope, node: Node) -> list[ir.Stmt]:
    parts = node.children
    match node.kind, node.text:
        case ("update", _) | ("binary", "assign") | ("unary", "x++" | "x--" | "++x" | "--x"):
            body: list[ir.Stmt] = []
            target, result = _assignment(scope, node, body, reread=False)
            return [*body, store(target, result, scope.span)]
        case "call", _:
            return calls.effects(scope, node)
        case ("cast", _) | ("binary", "comma"):
            return [line for part in parts for line in effects(scope, part)]
        case "binary", "and" | "or":
            test, rest = condition(scope, parts[0]), tuple(effects(scope, parts[1]))
            then, otherwise = (rest, ()) if node.text == "and" else ((), rest)
            return [ir.If(test, then, otherwise, scope.span)]
        case "conditional", _:
            test = condition(scope, parts[0])
            then, otherwise = (tuple(effects(scope, arm)) for arm in parts[1:])
            return [ir.If(test, then, otherwise, scope.span)]
        case "statements", _:
            return statements.lower(scope, parts[0])
        case "name" | "number" | "string", _:
            return []
    return [ir.Evaluate(value(scope, node), scope.span)]


def lengths(scope: Scope, node: Node) -> list[ir.Stmt]:
    """Fix the sizes of the variable-length arrays that a declaration or cast introduces."""
    body: list[ir.Stmt] = []
    for array, length in node.lengths:
        factors = convert(value(scope, length), ir.LONG), scope.size(array.target)
        scope.sizes[array] = scope.hold(ir.Op("mul", factors, ir.LONG), body)
    return body


def string(node: Node) -> bytes:
    """A literal's bytes, from the plain ASCII spelling that clang gives it."""
    if node.type.target.size != 1:
        raise Inexpressible("a wide string")
    spelt = node.text[node.text.index('"') + 1 : -1]
    return codecs.decode(spelt, "unicode_escape").encode("latin-1")


def _within(node: Node) -> list[Node]:
    return [*(inner for child in node.children for inner in _within(child)), node]


def _name(node: Node) -> str:
    """What the user calls the array that a pointer expression leads to."""
    if node.kind == "member":
        base = node.children[0]
        return f"{_name(base)}{'->' if base.type.kind == 'pointer' else '.'}{node.text}"
    if node.kind == "name":
        return node.text
    leads = (child for child in node.children if child.type.kind not in ("number", "bool"))
    return _name(inner) if node.kind != "call" and (inner := next(leads, None)) else ""


def _subscript(scope: Scope, pointer: Node, index: ir.Expr) -> ir.Element:
    base = value(scope, pointer)
    stride = scope.size(pointer.type.target)
    array = pointer.children[0] if pointer.kind == "cast" else pointer
    if array.type.kind != "array" or pointer.type.target is not array.type.target:
        return element(base, index, stride, _name(pointer))
    if array.kind == "subscript" and isinstance(base, ir.Element):
        return with_subscript(base, index, stride)
    # A member of one element is the old way to write a flexible one.
    stored = array.kind == "name" or (array.kind == "member" and (array.type.length or 0) > 1)
    extent = array.type.size if stored else None
    return replace(element(base, index, stride, _name(pointer)), extent=extent)


def _pointed_at(scope: Scope, pointer: Node) -> ir.Expr:
    """`*p` is memory traffic, unless `p` is a parameter that stays put: a scalar by reference."""
    named = pointer.bare.of
    fixed = named and named.kind == "parameter" and not named.assigned
    address = value(scope, pointer)
    target = pointer.type.target
    if (
        fixed
        or target.kind in ("array", "function")
        or isinstance(address, ir.Element | ir.Address)
    ):
        return address
    return element(address, ZERO, number(target.size or 1, ir.LONG), _name(pointer))


def _enumerator(scope: Scope, constant: Node) -> ir.Expr:
    known, type = clang.enum_value(constant.cursor), constant.type.scalar
    if constant.text in scope.symbols:
        return ir.Free(constant.text, known, type)
    if scope.symbols and constant.children and constant.children[0].is_expression:
        return convert(value(scope, constant.children[0]), type)  # it may be made of symbols
    return number(known, type)


def _cast(scope: Scope, node: Node) -> ir.Expr:
    source = node.children[0]
    if node.type.is_record != source.type.is_record:
        raise Inexpressible("a cast to or from a vector or union")
    if node.type.kind == source.type.kind == "bool":
        return value(scope, source)
    return after(lengths(scope, node), cast(value(scope, source), node.type))


def _unary(scope: Scope, node: Node) -> ir.Expr:
    operand, type = node.children[0], node.type.scalar
    match node.text:
        case "deref":
            return load(place(scope, node))
        case "address" if operand.kind == "unary" and operand.text == "deref":
            return value(scope, operand.children[0])
        case "address":
            return place(scope, operand).address
        case "x++" | "x--" | "++x" | "--x":
            return _assignment_value(scope, node)
        case "not":
            return ir.Op("not", (condition(scope, operand),), ir.INT)
    _refuse_vectors(node.type)
    inner = value(scope, operand)
    match node.text, inner:
        case "neg", ir.Const(int(constant) | float(constant)):
            return number(-constant, type)
        case "plus", _:
            return inner
        case "real" | "imag", _ if inner.type.kind != "complex":
            return inner if node.text == "real" else number(0, type)
        case "bitnot", _ if type.kind == "complex":
            return ir.Op("conj", (inner,), type)
    return ir.Op(node.text, (inner,), type)


def _binary(scope: Scope, node: Node) -> ir.Expr:
    name, (left, right) = node.text, node.children
    match name:
        case "assign":
            return _assignment_value(scope, node)
        case "comma":
            return after(effects(scope, left), value(scope, right))
        case "and" | "or":
            return ir.Op(name, (condition(scope, left), condition(scope, right)), ir.INT)
    _refuse_vectors(node.type)
    if name == "add" and right.type.kind == "pointer":
        left, right = right, left
    first, second = value(scope, left), value(scope, right)
    if name in COMPARISONS:
        common = _wider(first.type, second.type)
        return ir.Op(name, (convert(first, common), convert(second, common)), ir.INT)
    if left.type.kind != "pointer":
        type = node.type.scalar
        return ir.Op(name, (convert(first, type), convert(second, type)), type)
    if right.type.kind != "pointer":
        return _moved(scope, name, first, left, second)
    distance = ir.Op("sub", (first, second), ir.LONG)
    size = left.type.target.size
    return (
        distance if size == 1 else ir.Op("div", (distance, scope.size(left.type.target)), ir.LONG)
    )


def _refuse_vectors(type: CType) -> None:
    if type.is_record:
        raise Inexpressible("arithmetic on SIMD vectors")


def _wider(first: ir.Type, second: ir.Type) -> ir.Type:
    """clang has balanced the operands, but for a real beside a complex number."""
    if first.kind != "complex":
        return second
    return ir.Type("complex", max(first.size, second.size * (1 if second.kind == "complex" else 2)))


def _moved(scope: Scope, name: str, address: ir.Expr, pointer: Node, count: ir.Expr) -> ir.Expr:
    if name == "sub":
        count = convert(count, ir.LONG)
        known = count.value if isinstance(count, ir.Const) else None
        count = (
            number(-known, ir.LONG) if isinstance(known, int) else ir.Op("neg", (count,), ir.LONG)
        )
    return element(address, count, scope.size(pointer.type.target), _name(pointer))


def _assignment(
    scope: Scope, node: Node, body: list[ir.Stmt], *, reread: bool
) -> tuple[Place, ir.Expr]:
    """The target and new value of any assignment. What must come first is added to `body`."""
    left = node.children[0]
    target = place(scope, left)
    if reread or target.bits or node.text != "assign":
        target = target._replace(address=scope.settle(target.address, body))
    operand = ONE if node.kind == "unary" else value(scope, node.children[1])
    if node.text == "assign":
        return target, operand
    _refuse_vectors(target.type)
    name, old = _STEPS.get(node.text, node.text), load(target)
    if target.type.kind == "pointer":
        return target, _moved(scope, name, old, left, operand)
    own = node.kind == "unary" or name in ("shl", "shr")
    type = promoted(old.type) if own else _wider(old.type, operand.type)
    return target, ir.Op(name, (convert(old, type), convert(operand, type)), type)


def _assignment_value(scope: Scope, node: Node) -> ir.Expr:
    body: list[ir.Stmt] = []
    target, new = _assignment(scope, node, body, reread=True)
    result = load(target)
    if node.text in ("x++", "x--"):
        result = scope.hold(result, body)
    elif not (isinstance(target.address, ir.Address) or target.bits or target.type.is_record):
        new = result = scope.hold(cast(new, target.type), body)
    return after([*body, store(target, new, scope.span)], result)
