"""Calls of the program's own procedures: specific, generic, type-bound, elemental and indirect."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from estimator.frontends.fortran.folding import ONE
from estimator.frontends.fortran.lowering.arguments import (
    Actual,
    Passing,
    by_name,
    dummies_of,
    fits,
    mismatch,
)
from estimator.frontends.fortran.lowering.arrays import (
    common_shape,
    elementwise,
    nest,
    pinned,
    scratch,
    tabulated,
)
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.designators import whole_array
from estimator.frontends.fortran.lowering.layout import binding_in, declared_type
from estimator.frontends.fortran.lowering.objects import (
    component,
    described,
    new_descriptor,
    release,
)
from estimator.frontends.fortran.lowering.storage import operand_of, result_passing
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.scopes import Scope, Symbol
from estimator.frontends.fortran.symbols.types import INTEGER, UNKNOWN, Inexpressible
from estimator.ir.nodes import INT, VOID, Call, Evaluate, Expr


class Callee(NamedTuple):
    target: str | Expr
    interface: Scope | None
    symbol: Symbol | None  # gives an implicit interface its result type


Resolved = tuple[Callee, Sequence[Actual]]


def interface_of(symbol: Symbol | None) -> Scope | None:
    for _ in range(100):  # PROCEDURE(a) :: b may name another such, or even itself
        if symbol is None or symbol.procedure or not symbol.interface:
            break
        symbol = symbol.scope.find(symbol.interface)
    return symbol.procedure if symbol else None


def callee_of(cx: Context, symbol: Symbol) -> Callee:
    interface = interface_of(symbol)
    if not symbol.attributes.isdisjoint(("dummy", "pointer")):
        if not symbol.callable:
            symbol.attributes.add("external")
            symbol.operand = None
        return Callee(operand_of(cx, symbol).scalar, interface, symbol)
    if symbol.procedure:
        return Callee(symbol.procedure.called_as, interface, symbol)
    if "foreign" in symbol.attributes:
        return Callee(symbol.name, None, symbol)
    around, key = cx.output.around, f"{symbol.name}_"
    return Callee(around.key(key), interface or around.interface(key), symbol)


def _choose(cx: Context, candidates: Sequence[Resolved]) -> Resolved | None:
    for elemental in (False, True):
        for callee, actuals in candidates:
            if callee.interface and fits(cx, callee.interface, actuals, elemental):
                return callee, actuals
    return None


def resolve_generic(cx: Context, name: str, actuals: Sequence[Actual]) -> Resolved | None:
    return _choose(cx, [(callee_of(cx, symbol), actuals) for symbol in cx.scope.specifics(name)])


def resolve_operator(cx: Context, operator: str, operands: Sequence[Operand]) -> Resolved | None:
    """A defined operation or assignment, from an interface or bound to an operand's type."""
    actuals = [Actual(operand) for operand in operands]
    candidates: list[Resolved] = []
    for operand in operands:
        derived = operand.type.derived
        for binding in derived.generics.get(operator, ()) if derived else ():
            candidates.append((_bound(operand, binding)[0], actuals))
    return _choose(cx, candidates) or resolve_generic(cx, operator, actuals)


def is_procedure_member(parent: Operand, name: str) -> bool:
    derived = parent.type.derived
    if derived and name in derived.components:
        return derived.components[name][0].callable
    return bool(derived and (name in derived.bindings or name in derived.generics))


def resolve_member(cx: Context, parent: Operand, name: str, actuals: Sequence[Actual]) -> Resolved:
    """`parent%name(actuals)`: a binding or a procedure pointer component."""
    derived = parent.type.derived
    if not derived or not is_procedure_member(parent, name):
        raise Inexpressible(f"a call of the binding `{name}`, which is not declared")
    if name in derived.components:
        symbol = derived.components[name][0]
        callee = Callee(component(cx, parent, name).scalar, interface_of(symbol), symbol)
        return _with_object(callee, tuple(symbol.attributes), parent, actuals)
    if name in derived.bindings:
        return _with_object(*_bound(parent, name), parent, actuals)
    bindings = derived.generics[name]
    found = _choose(cx, [_with_object(*_bound(parent, b), parent, actuals) for b in bindings])
    if found is None:
        raise mismatch(name)
    return found


def _bound(parent: Operand, name: str) -> tuple[Callee, tuple[str, ...]]:
    derived = parent.type.derived
    binding = derived.bindings.get(name) if derived else None
    interface = interface_of(binding.scope.find(binding.target)) if binding else None
    if not (derived and binding and interface):
        raise Inexpressible(f"the binding `{name}`, whose procedure has no interface")
    target = binding_in(parent.table, derived, name) if parent.table else interface.called_as
    return Callee(target, interface, None), binding.attributes


def _with_object(
    callee: Callee, attributes: Sequence[str], parent: Operand, actuals: Sequence[Actual]
) -> Resolved:
    if "nopass" in attributes or not callee.interface:
        return callee, actuals
    names = callee.interface.dummies
    passed = next((word[5:-1] for word in attributes if word.startswith("pass(")), None)
    at = names.index(passed) if passed in names else 0
    return callee, [*actuals[:at], Actual(parent, passed), *actuals[at:]]


def _is_elemental(callee: Callee, actuals: Sequence[Actual]) -> bool:
    declared = callee.interface and "elemental" in callee.interface.attributes
    return bool(declared) and any(actual.operand.rank for actual in actuals)


def _replaced(actuals: Sequence[Actual], operands: Sequence[Operand]) -> list[Actual]:
    return [Actual(new, old.keyword) for old, new in zip(actuals, operands, strict=True)]


def _ready(cx: Context, actuals: Sequence[Actual]) -> list[Operand]:
    """Arguments that an elemental call may repeat. Variables stay variables, absent ones too."""
    operands = (actual.operand for actual in actuals)
    return [o if o.symbol else tabulated(cx, pinned(cx, o)) for o in operands]


def _pass(passing: Passing, callee: Callee, actuals: Sequence[Actual]) -> tuple[Expr, ...]:
    if callee.interface is None:
        for actual in actuals:
            passing.implicit(actual.operand)
    else:
        dummies = dummies_of(callee.interface)
        named = by_name([dummy.name for dummy in dummies], actuals)
        if named is None:
            raise mismatch(callee.interface.name)
        for dummy in dummies:
            passing.explicit(dummy, named.get(dummy.name))
    return (*passing.values, *passing.lengths)


def call_subroutine(
    cx: Context, callee: Callee, actuals: Sequence[Actual], alternates: bool = False
) -> Operand | None:
    """With `alternates`, gives the number of the alternate return taken, or 0."""
    if _is_elemental(callee, actuals):
        operands = _ready(cx, actuals)
        with nest(cx, common_shape(operands)) as position:
            call_subroutine(cx, callee, _replaced(actuals, [o.at(position) for o in operands]))
        return None
    passing = Passing(cx)
    call = Call(
        callee.target, _pass(passing, callee, actuals), INT if alternates else VOID, cx.span
    )
    taken = Operand(INTEGER, cx.snapshot(call)) if alternates else None
    cx.emit(*([] if taken else [Evaluate(call, cx.span)]), *passing.afterwards)
    return taken


def call_function(cx: Context, callee: Callee, actuals: Sequence[Actual]) -> Operand:
    if _is_elemental(callee, actuals):

        def apply(*elements: Operand) -> Operand:
            return call_function(cx, callee, _replaced(actuals, elements))

        return elementwise(cx, _ready(cx, actuals), apply, pin=False)
    result = callee.interface.result if callee.interface else callee.symbol
    if result is None:
        raise Inexpressible("a subroutine called as a function")
    if not callee.interface:  # the symbol's attributes are the procedure's, not its result's
        result = replace(result, attributes=result.attributes & {"foreign"})
    type, passing = declared_type(cx, result), Passing(cx)
    manner = "value" if type is UNKNOWN else result_passing(cx, result)
    if manner == "value":
        value: Expr = Call(callee.target, _pass(passing, callee, actuals), type.ir, cx.span)
        value = cx.snapshot(value) if passing.afterwards else value
        cx.emit(*passing.afterwards)
        return Operand(type, value)
    if manner == "address":
        operand = scratch(cx, type)
        passing.implicit(operand)
        passing.values, passing.lengths = passing.values + passing.lengths, []
    else:
        descriptor = new_descriptor(cx, type, len(result.shape))
        passing.values.append(descriptor)
        operand = _returned(cx, result, descriptor)
    cx.emit(Evaluate(Call(callee.target, _pass(passing, callee, actuals), VOID, cx.span), cx.span))
    cx.emit(*passing.afterwards)
    return operand


def _returned(cx: Context, result: Symbol, descriptor: Expr) -> Operand:
    type = declared_type(cx, result)
    if "pointer" in result.attributes:
        return whole_array(described(result, type, descriptor, f"{result.name}()"))
    owned = replace(result, attributes={"allocatable"})
    operand = described(owned, type, descriptor, "")
    with cx.block() as freeing:
        release(cx, operand)
    cx.releases += freeing
    from_one = tuple(d._replace(lower=ONE) for d in operand.dimensions)
    return replace(operand, dimensions=from_one, descriptor=None, symbol=None)
