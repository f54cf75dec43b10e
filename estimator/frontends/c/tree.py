"""A typed syntax tree, copied out of libclang with its blind spots filled in.

libclang shows a parameter's type before it decays, hides the lengths of variable-length arrays
among a declaration's children, and omits the empty parts of a `for`. Parentheses are dropped here,
and implicit conversions become casts.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from clang.cindex import Cursor

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.frontends.c import bindings as clang
from estimator.frontends.c.datatypes import NOTHING, CType, Types, decayed, derived, pointer_to

MAX_DEPTH = 1000

# libclang's CXCursorKind, CXBinaryOperatorKind and CXUnaryOperatorKind
KINDS = {
    **{2: "struct", 3: "union", 5: "enum", 7: "enumerator", 8: "function", 9: "variable"},
    **{10: "parameter", 20: "typedef", 43: "type", 47: "field", 48: "target", 100: "hidden"},
    **{101: "name", 102: "member", 103: "call", 106: "number", 107: "number", 108: "imaginary"},
    **{109: "string", 110: "number", 111: "parentheses", 112: "unary", 113: "subscript"},
    **{114: "binary", 115: "update", 116: "conditional", 117: "cast", 118: "literal"},
    **{119: "braces", 121: "statements", 122: "generic", 136: "sizeof", 200: "block"},
    **{201: "label", 202: "block", 203: "case", 204: "default", 205: "if", 206: "switch"},
    **{207: "while", 208: "do", 209: "for", 210: "goto", 211: "computed goto", 212: "continue"},
    **{213: "break", 214: "return", 215: "asm", 230: "block", 231: "block", 501: "macro"},
}
_BINARY = (
    *("", "", "", "mul", "div", "mod", "add", "sub", "shl", "shr", "", "lt", "gt", "le", "ge"),
    *("eq", "ne", "bitand", "bitxor", "bitor", "and", "or", "assign", "mul", "div", "mod", "add"),
    *("sub", "shl", "shr", "bitand", "bitxor", "bitor", "comma"),
)
_UNARY = (
    *("", "x++", "x--", "++x", "--x", "address", "deref", "plus", "neg", "bitnot", "not"),
    *("real", "imag", "extension"),
)
_NAMED = frozenset({"member", "field", "target", "label", "string"})
_EXPRESSIONS = range(100, 200)
_FOR_HEADS = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\bfor \(|[(){};]""")


@dataclass(eq=False, slots=True)
class Node:
    """`text` is an operator, a name or a string's spelling. `of` is what a name refers to.

    `lengths` has the variable-length arrays that this node's type introduces, innermost first.
    """

    kind: str
    cursor: Cursor
    type: CType = NOTHING
    children: list[Node] = field(default_factory=list)
    text: str = ""
    of: Node | None = None
    lengths: tuple[tuple[CType, Node], ...] = ()
    assigned: bool = False  # of a declaration: something changes it or takes its address

    @property
    def is_expression(self) -> bool:
        return self.cursor._kind_id in _EXPRESSIONS

    @property
    def bare(self) -> Node:
        """Without conversions."""
        node = self
        while node.kind == "cast":
            node = node.children[0]
        return node


class HiddenType(Exception):
    """`sizeof` was applied to a variable-length array type, which libclang does not show."""


class Tree:
    """Reads the declarations of one translation unit."""

    def __init__(self, main: str) -> None:
        self._main = main
        self._types = Types()
        self._declared: dict[int, Node] = {}
        self._loops: list[Node] = []

    def span(self, cursor: Cursor) -> Span:
        return span_at(clang.position(cursor), self._main)

    def function(self, cursor: Cursor, *, with_body: bool) -> Node:
        """A definition, whose children are its parameters and then its body."""
        self._loops = []
        node = self.declaration(cursor)
        parts = [clang.argument(cursor, at) for at in range(clang.argument_count(cursor))]
        node.children = [self.read(part) for part in parts]
        node.children.append(self.read(body_of(cursor)) if with_body else Node("block", cursor))
        if any(len(loop.children) < 4 for loop in self._loops):
            self._complete_loops(cursor)
        return node

    def declaration(self, cursor: Cursor) -> Node:
        key = cursor.data[0]
        if key not in self._declared:
            kind, type = KINDS.get(cursor._kind_id, "other"), self._types.of(clang.type_of(cursor))
            node = self._declared[key] = Node(kind, cursor, type, text=clang.spelling(cursor))
            if kind == "enumerator":
                node.children = [self.read(child) for child in clang.children(cursor)]
        return self._declared[key]

    def read(self, cursor: Cursor, depth: int = 0) -> Node:
        if depth > MAX_DEPTH:
            raise too_deep(self.span(cursor))
        code = cursor._kind_id
        kind = KINDS.get(code, "other")
        if kind in ("variable", "parameter", "typedef"):
            return self._object(cursor, depth)
        if code < 40 or code >= 400:
            return Node("block", cursor)  # other declarations, and attributes, do nothing
        node = Node(kind, cursor)
        if kind == "name" or kind == "type":
            node.of = self.declaration(clang.referenced(cursor))
            node.type, node.text = node.of.type, node.of.text
            return node
        if kind == "for":
            self._loops.append(node)
        if kind != "number":
            node.children = [self.read(child, depth + 1) for child in clang.children(cursor)]
        if kind in _NAMED:
            node.text = clang.spelling(cursor)
        return self._expression(node) if code in _EXPRESSIONS else node

    def _object(self, cursor: Cursor, depth: int) -> Node:
        """A declaration, whose one child is its initialiser if it has one."""
        node = self.declaration(cursor)
        value = clang.initialiser(cursor)
        initialised = not clang.is_null(value)
        if node.type.variable:
            parts = clang.children(cursor)[: -1 if initialised else None]
            self._bind_lengths(node, [self.read(part, depth + 1) for part in parts])
        if node.kind == "parameter":
            node.type = decayed(node.type)
        if initialised:
            node.children = [self.read(value, depth + 1)]
        return node

    def _bind_lengths(self, node: Node, parts: list[Node]) -> None:
        """Give a node its own copy of its type. The lengths come innermost first."""
        written = [p for p in parts if p.is_expression and p.type.kind in ("number", "bool")]
        inherited = next((part.type for part in parts if part.type.variable), None)

        def copy(type: CType) -> CType:
            if not type.variable or type.kind == "function":
                return type
            if type.kind == "pointer":
                return pointer_to(copy(type.target))
            if not written:
                named = inherited
                while named and named.kind == "pointer":
                    named = named.target
                return named or type
            length = written.pop() if type.length is not None else None
            array = derived("array", copy(type.target), type.size, type.length)
            array.variable = True
            if length and type.size is None:
                node.lengths += ((array, length),)
            return array

        node.type = copy(node.type)

    def _expression(self, node: Node) -> Node:
        cursor, parts = node.cursor, node.children
        if node.kind == "parentheses" or (node.kind == "member" and not node.text.isidentifier()):
            return parts[0]
        node.type = self._types.of(clang.type_of(cursor))
        match node.kind:
            case "hidden" if len(parts) == 1 and parts[0].is_expression:
                node.kind = "cast"
            case "cast" | "literal":
                node.children = parts[-1:]
                if node.type.variable:
                    self._bind_lengths(node, parts[:-1])
                return node
            case "binary" | "update":
                node.text = _BINARY[clang.binary_operator(cursor)]
                if node.kind == "update" or node.text == "assign":
                    _mark_assigned(parts[0])
            case "unary":
                node.text = _UNARY[clang.unary_operator(cursor)]
                if node.text == "extension":
                    return parts[0]
                if node.text in ("x++", "x--", "++x", "--x", "address"):
                    _mark_assigned(parts[0])
            case "subscript" if parts[0].type.kind != "pointer" and parts[1].type.kind == "pointer":
                parts.reverse()
            case "generic":
                fitting = [p for p in parts[1:] if p.is_expression and p.type is node.type]
                return fitting[0] if len(fitting) == 1 else node
            case "sizeof" if clang.constant(cursor) is not None:
                node.kind, node.children = "number", []
            case "sizeof" if not (parts[-1].is_expression and parts[-1].type.variable):
                raise HiddenType
        if node.type.variable or node.type.kind in ("array", "function"):
            node.type = _inferred(node)
        return node

    def _complete_loops(self, function: Cursor) -> None:
        """Find which parts each `for` has from the function's text with its macros expanded."""
        text = clang.printed(function)
        heads: list[list[int]] = []  # where each head opens, has its semicolons, and closes
        nest: list[list[int]] = []
        for token in _FOR_HEADS.finditer(text):
            match token[0]:
                case "for (":
                    heads.append([token.end() - 1])
                    nest.append(heads[-1])
                case "(" | "{":
                    nest.append([])
                case ";" if nest:
                    nest[-1].append(token.start())
                case ")" | "}":
                    nest.pop().append(token.start())
        for loop, head in zip(self._loops, heads, strict=True):
            given = iter(loop.children)
            present = [bool(text[head[at] + 1 : head[at + 1]].strip()) for at in range(3)]
            loop.children = [
                next(given) if there else Node("block", loop.cursor) for there in (*present, True)
            ]


def too_deep(span: Span) -> InputError:
    message = f"this is nested more than {MAX_DEPTH} deep"
    return InputError(Diagnostic("too-deep", message, span, "split it into several statements"))


def body_of(function: Cursor) -> Cursor:
    return next(child for child in clang.children(function) if KINDS.get(child._kind_id) == "block")


def span_at(position: clang.Position, main: str) -> Span:
    file = position.file or main
    return Span(main if file == main else os.path.normpath(file), position.line, position.column)


def _mark_assigned(target: Node) -> None:
    if target.of:
        target.of.assigned = True


def _inferred(node: Node) -> CType:
    """An expression's type from its operands', which have decayed and know their lengths."""
    match node.kind, node.text:
        case ("subscript", _) | ("unary", "deref") if node.children[0].type.kind == "pointer":
            return node.children[0].type.target
        case "unary", "address":
            return pointer_to(node.children[0].type)
        case ("binary", "comma") | ("conditional", _):
            return decayed(node.children[-1].type)
        case "cast" | "unary" | "binary" | "update", _:
            operands = (decayed(child.type) for child in node.children)
            source = next((type for type in operands if type.kind == "pointer"), None)
            same = source and source.target.kind == decayed(node.type).target.kind
            converts = node.kind == "cast" and not (same and node.type.variable)
            return source if source and not converts else decayed(node.type)
    return node.type
