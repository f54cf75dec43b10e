"""What can be told of IR without running it: what it calls, where it jumps, what it names."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from estimator.ir import mpi
from estimator.ir import nodes as ir

_QUIET_MPI = (
    "mpi_wtime",
    "mpi_wtick",
    "mpi_comm_rank",
    "mpi_comm_size",
    "mpi_finalize",
    "mpi_abort",
)
_ENDS_PROGRAM = frozenset({"mpi_abort", "exit", "abort", "_exit", "_Exit"})


def children(node: ir.Expr | ir.Stmt) -> tuple[ir.Expr | ir.Stmt | None, ...]:
    match node:
        case ir.Const() | ir.Address():
            return ()
        case ir.Load():
            return node.address, node.length
        case ir.Op():
            return node.args
        case ir.Field():
            return (node.base,)
        case ir.Element():
            return node.base, *(part for subscript in node.subscripts for part in subscript)
        case ir.Store():
            return node.address, node.value, node.length
        case ir.Call():
            return node.args if isinstance(node.target, str) else (node.target, *node.args)
        case ir.After():
            return *node.body, node.value
        case ir.Copy():
            return node.target, node.source, node.size
        case ir.Declare():
            return (node.size,)
        case ir.Evaluate() | ir.Return():
            return (node.value,)
        case ir.If():
            return node.condition, *node.then, *node.otherwise
        case ir.For():
            return node.counter, node.first, node.last, node.step, *node.body
        case ir.While():
            return node.condition, *node.body, *node.step
        case ir.Stop():
            return node.status, node.message
        case ir.Unsupported():
            return node.clobbers
    return ()


def walk(*roots: ir.Expr | ir.Stmt) -> Iterator[ir.Expr | ir.Stmt]:
    """Every node, in source order."""
    stack: list[ir.Expr | ir.Stmt | None] = list(reversed(roots))
    while stack:
        if (node := stack.pop()) is not None:
            yield node
            stack += reversed(children(node))


def bodies(statement: ir.Stmt) -> ir.Body:
    match statement:
        case ir.If():
            return statement.then + statement.otherwise
        case ir.For():
            return statement.body
        case ir.While():
            return statement.body + statement.step
    return ()


def statements(body: ir.Body) -> Iterator[ir.Stmt]:
    """Every statement that is not inside an expression."""
    for statement in body:
        yield statement
        yield from statements(bodies(statement))


def labels(body: ir.Body) -> frozenset[str]:
    return frozenset(s.name for s in statements(body) if isinstance(s, ir.Label))


def names(expression: ir.Expr) -> str:
    """The variables that an expression reads, for a message: "`a`, `b`"."""
    found: dict[str, None] = {}
    for node in walk(expression):
        match node:
            case ir.Address(of=ir.Variable(name=name)) | ir.Field(name=name) if name:
                found[f"`{name}`"] = None
    return ", ".join(list(found)[:3])


class Traits(NamedTuple):
    communicates: bool = False
    works: bool = False  # has flops, loops or calls of the program's routines
    jumps: bool = False


class Survey:
    def __init__(self, routines: Mapping[str, ir.Routine]) -> None:
        self._routines = routines
        self._communicates: dict[str, bool] = {}

    def traits(self, *roots: ir.Expr | ir.Stmt) -> Traits:
        communicates = works = jumps = False
        for node in walk(*roots):
            match node:
                case ir.Call(target=str(name)):
                    communicates = communicates or self.communicates(name)
                    works = works or name in self._routines
                case ir.Call():
                    communicates = works = True
                case ir.For() | ir.While():
                    works = True
                case ir.Op(name=name) if node.type.kind in ("real", "complex"):
                    works = works or name not in ("convert", "neg", "abs", "min", "max", "select")
                case ir.Goto() | ir.Return() | ir.Stop():
                    jumps = True
        return Traits(communicates, works, jumps)

    def communicates(self, name: str) -> bool:
        if name not in self._routines:
            return name in mpi.SIGNATURES and name not in _QUIET_MPI
        if name not in self._communicates:
            self._communicates[name] = False  # for recursion
            self._communicates[name] = self.traits(*self._routines[name].body).communicates
        return self._communicates[name]

    def ends_program(self, body: ir.Body, depth: int = 0) -> bool:
        """Whether these statements surely lead to a stop, with no loop or jump on the way."""
        for statement in body:
            match statement:
                case ir.Stop():
                    return True
                case ir.Evaluate(value=ir.Call(target=str(name))) if depth < 3:
                    routine = self._routines.get(name)
                    if (
                        self.ends_program(routine.body, depth + 1)
                        if routine
                        else name in _ENDS_PROGRAM
                    ):
                        return True
                case ir.Goto() | ir.Return() | ir.For() | ir.While():
                    return False
                case ir.If() if any(
                    isinstance(s, ir.Goto | ir.Return) for s in statements((statement,))
                ):
                    return False
        return False


def texts(body: ir.Body) -> str:
    """The string constants in some statements, a line each."""
    found = []
    for node in walk(*body):
        match node:
            case ir.Const(value=bytes(text)) | ir.Address(of=bytes(text)):
                found.append(text.decode(errors="replace"))
    return "\n".join(found)
