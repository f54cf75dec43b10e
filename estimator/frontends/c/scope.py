"""What lowering remembers: the storage and keys of names, temporaries, labels and array sizes."""

from dataclasses import dataclass, field, replace

from estimator.diagnostics import Span
from estimator.frontends.c import bindings as clang
from estimator.frontends.c.datatypes import CType
from estimator.frontends.c.pragmas import Pragmas
from estimator.frontends.c.tree import Node, Tree
from estimator.frontends.c.values import Inexpressible, Place, after, load, long, repeatable
from estimator.ir import nodes as ir

_NO_LINKAGE, _INTERNAL = 1, 2  # libclang's CXLinkageKind


def _is_restrict(declaration: Node) -> bool:
    return bool(clang.is_restrict(clang.canonical(clang.type_of(declaration.cursor))))


@dataclass(slots=True)
class Switch:
    cases: list[tuple[int, int, str]] = field(default_factory=list)  # lowest, highest, label
    default: str | None = None


@dataclass(slots=True)
class Scope:
    """One translation unit, and the place in it that is being lowered."""

    file: str
    tree: Tree
    pragmas: Pragmas
    symbols: tuple[str, ...]
    span: Span
    setup: list[ir.Stmt] = field(default_factory=list)
    static: bool = False  # in the initialiser of a static
    function: Node | None = None
    result: ir.Expr | None = None  # where the function puts a record that it returns
    extra_arguments: ir.Expr | None = None
    breaks: list[str] = field(default_factory=list)
    continues: list[str] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    sizes: dict[CType, ir.Expr] = field(default_factory=dict)
    _variables: dict[Node, ir.Variable] = field(default_factory=dict)
    _local_names: set[str] = field(default_factory=set)
    _count: int = 0

    def enter(self, function: Node) -> None:
        self.function, self.result, self.extra_arguments = function, None, None
        self._local_names = set()

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}.{self._count}"

    def key(self, declaration: Node) -> str:
        """The name of a function or static in the whole program."""
        cursor = declaration.cursor
        linkage = clang.linkage(cursor)
        if linkage == _NO_LINKAGE:
            return f"{self.file}::{self.fresh(declaration.text)}"
        private = linkage == _INTERNAL
        if declaration.kind == "function" and clang.is_inline(body := clang.definition(cursor)):
            private |= self.tree.span(body).file != self.file  # each includer has a copy
        return f"{self.file}::{declaration.text}" if private else declaration.text

    def variable(self, declaration: Node) -> ir.Variable:
        if declaration not in self._variables:
            name = declaration.text
            static = clang.has_static_storage(declaration.cursor) == 1
            if static:
                key = self.key(declaration)
            else:
                key = self.fresh(name) if name in self._local_names or not name else name
                self._local_names.add(name)
            restrict = declaration.type.kind == "pointer" and _is_restrict(declaration)
            size = declaration.type.size
            self._variables[declaration] = ir.Variable(key, name, size, static, restrict)
        return self._variables[declaration]

    def temporary(self, size: int | None) -> ir.Variable:
        key = self.fresh("t")
        return ir.Variable(f"{self.file}::{key}" if self.static else key, "", size, self.static)

    def hold(self, value: ir.Expr, body: list[ir.Stmt]) -> ir.Expr:
        """Add to `body` a statement that evaluates a value, and give what reads it back."""
        if isinstance(value, ir.Const | ir.Address):
            return value
        address = ir.Address(self.temporary(value.type.size))
        body.append(ir.Store(address, value, self.span))
        return ir.Load(address, value.type)

    def settle(self, value: ir.Expr, body: list[ir.Stmt]) -> ir.Expr:
        """Make a value `repeatable`. An address keeps its shape, which says what is accessed."""
        if repeatable(value):
            return value
        match value:
            case ir.Field(base):
                return replace(value, base=self.settle(base, body))
            case ir.Element(base, subscripts):
                base = self.settle(base, body)
                settled = tuple(s._replace(index=self.settle(s.index, body)) for s in subscripts)
                return replace(value, base=base, subscripts=settled)
        return self.hold(value, body)

    def size(self, type: CType) -> ir.Expr:
        if type.size is not None:
            return long(type.size)
        if type not in self.sizes:
            raise Inexpressible("an array whose length is not in sight")
        return self.sizes[type]

    def touched(self, node: Node) -> tuple[ir.Expr, ...]:
        """What source that is left out may have written: what it names, or points to."""
        found: list[ir.Expr] = []
        named = node.of or node
        if named.kind in ("variable", "parameter"):
            address = ir.Address(self.variable(named))
            found += [ir.Load(address, ir.POINTER)] * (named.type.kind == "pointer") + [address]
        for child in node.children:
            found += self.touched(child)
        return tuple(dict.fromkeys(found))

    def unknown(self, what: str, type: CType, clobbers: tuple[ir.Expr, ...]) -> ir.Expr:
        """The value of source that is left out."""
        result = Place(ir.Address(self.temporary(type.size or 1)), type)
        return after([ir.Unsupported(what, self.span, (*clobbers, result.address))], load(result))
