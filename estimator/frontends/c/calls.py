"""Lower calls: maths to operations, MPI to its lower-case names, exits to `Stop`.

A record is passed as its address and copied by the callee; one that is returned goes where a
hidden first argument points. The extra arguments of the program's own variadic functions are also
packed into slots, whose address follows the fixed arguments; <stdarg.h> walks them.
"""

import re

from estimator.frontends.c import bindings as clang
from estimator.frontends.c import expressions
from estimator.frontends.c.datatypes import CType
from estimator.frontends.c.headers import is_stub
from estimator.frontends.c.scope import Scope
from estimator.frontends.c.tree import Node
from estimator.frontends.c.values import (
    ZERO,
    Inexpressible,
    Place,
    after,
    convert,
    load,
    number,
    store,
)
from estimator.ir import nodes as ir
from estimator.ir.mpi import LARGE_COUNTS
from estimator.ir.operations import MATHS

SLOT = 16  # as in <stdarg.h>
_ABORTED = ir.Const(134, ir.INT)
_REAL = {
    **{name: name for name in (MATHS - {"gamma"}) | {"pow", "floor", "ceil", "round", "trunc"}},
    **{"tgamma": "gamma", "fabs": "abs", "fmin": "min", "fmax": "max", "fmod": "mod"},
    **{"copysign": "sign", "lround": "round", "llround": "round", "fma": "fma", "rint": "rint"},
    **{"nearbyint": "rint", "lrint": "rint", "llrint": "rint"},
}
_COMPLEX = {
    **{f"c{name}": name for name in ("sqrt", "exp", "log", "pow", "abs", "real", "imag")},
    **{f"c{name}": name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "conj": "conj",
}
# Each function's operation, and the type of its operands.
_OPERATIONS = {
    **{
        name + suffix: (operation, ir.Type(kind, size * (2 if kind == "complex" else 1)))  # type: ignore[arg-type]
        for kind, table in (("real", _REAL), ("complex", _COMPLEX))
        for name, operation in table.items()
        for suffix, size in (("f", 4), ("", 8), ("l", 16))
    },
    "abs": ("abs", ir.INT),
    **dict.fromkeys(("labs", "llabs", "imaxabs"), ("abs", ir.LONG)),
}
_ARITY = {"fma": 3, **dict.fromkeys(("pow", "atan2", "hypot", "min", "max", "mod", "sign"), 2)}
_EXITS = ("exit", "_exit", "_Exit", "quick_exit")
_HINTS = ("expect", "assume_aligned")  # builtins that give their first argument
_MPI = re.compile(r"P?(MPI_[A-Z][a-z0-9_]*)")
_PROVIDED = re.compile(r"(f|s|sn|as)?(printf|scanf)|__builtin_\w+")


def value(scope: Scope, node: Node) -> ir.Expr:
    name = _library_name(node)
    if stop := _stop(scope, name, node):
        return after(stop, ZERO)
    return _builtin(scope, name, node) or _call(scope, name, node)


def effects(scope: Scope, node: Node) -> list[ir.Stmt]:
    name = _library_name(node)
    if name in ("prefetch", "assume", "unreachable") and _direct(node) != name:
        return []
    return _stop(scope, name, node) or [ir.Evaluate(value(scope, node), scope.span)]


def _callee(call: Node) -> Node | None:
    function = call.children[0].bare.of
    return function if function and function.kind == "function" else None


def _direct(call: Node) -> str:
    function = _callee(call)
    return function.text if function else ""


def _library_name(call: Node) -> str:
    """The name of the function called, unless this file defines it."""
    function = _callee(call)
    if function is None or not clang.is_null(clang.definition(function.cursor)):
        return ""
    return function.text.removeprefix("__builtin_")


def _stop(scope: Scope, name: str, call: Node) -> list[ir.Stmt]:
    arguments = call.children[1:]
    if name in _EXITS:
        status = convert(expressions.value(scope, arguments[0]), ir.INT) if arguments else ZERO
        return [ir.Stop(status, None, scope.span)]
    if name == "abort":
        return [ir.Stop(_ABORTED, None, scope.span)]
    if name == "__p3t_assertion":
        text = b"assertion `%s` failed" % expressions.string(arguments[0].bare)
        return [ir.Stop(_ABORTED, ir.Const(text, ir.TEXT), scope.span)]
    return []


def _builtin(scope: Scope, name: str, call: Node) -> ir.Expr | None:
    arguments, type = call.children[1:], call.type.scalar
    if name == "__p3t_extra_arguments":
        return scope.extra_arguments
    if name != _direct(call):
        if name in _HINTS:
            return convert(expressions.value(scope, arguments[0]), type)
        if name == "complex":
            return ir.Op(name, tuple(expressions.value(scope, part) for part in arguments), type)
        if name and (constant := clang.constant(call.cursor)) is not None:
            return number(constant, type)
    if name not in _OPERATIONS:
        return None
    operation, works_in = _OPERATIONS[name]
    numbers = all(part.type.kind == "number" for part in (call, *arguments))
    if not numbers or len(arguments) != _ARITY.get(operation, 1):
        return None  # another file's function of the same name
    operands = tuple(convert(expressions.value(scope, part), works_in) for part in arguments)
    match operation:
        case "fma":
            return ir.Op("add", (ir.Op("mul", operands[:2], works_in), operands[2]), works_in)
        case "rint":
            span = scope.tree.span(call.cursor)
            return convert(ir.Call("rint", operands, works_in, span), type)
        case "abs" | "real" | "imag" if works_in.kind == "complex":
            return ir.Op(operation, operands, type)
    return convert(ir.Op(operation, operands, works_in, called=True), type)


def _call(scope: Scope, name: str, call: Node) -> ir.Expr:
    callee, *given = call.children
    if callee.type.kind != "pointer":
        raise Inexpressible(f"the compiler's `{_direct(call)}`")
    function, signature = _callee(call), callee.type.target
    target: str | ir.Expr
    if mpi := _MPI.fullmatch(name):
        target = LARGE_COUNTS.get(mpi[1].lower(), mpi[1].lower())
    elif function:
        target = name or scope.key(function)
    else:
        target = expressions.value(scope, callee)
    arguments = [expressions.value(scope, part) for part in given]
    body: list[ir.Stmt] = []
    if signature.variadic and not (mpi or (function and _is_provided(function))):
        fixed = len(signature.parameters or ())
        arguments[:fixed] = [scope.hold(argument, body) for argument in arguments[:fixed]]
        types = [part.type for part in given[fixed:]]
        arguments[fixed:] = _packed(scope, arguments[fixed:], types, body)
    span = scope.tree.span(call.cursor)
    if not call.type.is_record:
        return after(body, ir.Call(target, tuple(arguments), call.type.scalar, span))
    result = ir.Address(scope.temporary(call.type.size))
    body.append(ir.Evaluate(ir.Call(target, (result, *arguments), ir.VOID, span), span))
    return after(body, result)


def _is_provided(function: Node) -> bool:
    """Whether a variadic function is the library's, even if the program declares it."""
    named = _PROVIDED.fullmatch(function.text)
    return bool(named) or is_stub(clang.position(function.cursor).file)


def _packed(
    scope: Scope, extras: list[ir.Expr], types: list[CType], body: list[ir.Stmt]
) -> list[ir.Expr]:
    """The slots' address, then the arguments again, for a callee whose source is not given."""
    sizes = [-(-(type.size or 1) // SLOT) * SLOT for type in types]
    slots = ir.Address(scope.temporary(sum(sizes) or SLOT))
    arguments: list[ir.Expr] = [slots]
    for at, (extra, type) in enumerate(zip(extras, types, strict=True)):
        slot = Place(ir.Field(slots, sum(sizes[:at])), type)
        body.append(store(slot, extra, scope.span))
        arguments.append(load(slot))
    return arguments
