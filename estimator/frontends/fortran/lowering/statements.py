"""Executable statements: send each to what lowers it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from estimator.frontends import directives, openmp
from estimator.frontends.fortran import intrinsics
from estimator.frontends.fortran.folding import FALSE, TRUE, convert
from estimator.frontends.fortran.hpf import execution, mappings
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.lowering import constructs, control, masked, transfers
from estimator.frontends.fortran.lowering.allocation import (
    allocate_statement,
    deallocate_statement,
)
from estimator.frontends.fortran.lowering.arguments import actuals_of, mismatch
from estimator.frontends.fortran.lowering.assignment import assign, point
from estimator.frontends.fortran.lowering.calls import (
    call_subroutine,
    callee_of,
    resolve_generic,
    resolve_member,
    resolve_operator,
)
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.expressions import external, is_intrinsic
from estimator.frontends.fortran.lowering.fallback import guarded, or_unknown
from estimator.frontends.fortran.lowering.layout import stored_type
from estimator.frontends.fortran.lowering.message_passing import mpi_subroutine, operation
from estimator.frontends.fortran.lowering.objects import holds, nullify
from estimator.frontends.fortran.symbols.scopes import Symbol
from estimator.frontends.fortran.symbols.types import Inexpressible
from estimator.frontends.fortran.syntax.nesting import syntax_error
from estimator.frontends.fortran.syntax.tree import Line, Mark, Member, Term, spelling
from estimator.ir import fortran_runtime as runtime
from estimator.ir.nodes import INT, For, Return, Stop, Unsupported

RETURN = "%return"  # the label of a routine's epilogue

_CONSTRUCTS: dict[str, Callable[[Context, Line, control.Lowerer], None]] = {
    "If_Then_Stmt": control.if_construct,
    "Do": control.do_construct,
    "Select_Case_Stmt": control.select_case,
    "Select_Type_Stmt": constructs.select_type,
    "Associate_Stmt": constructs.associate,
    "Block": constructs.block,
    "Forall_Construct_Stmt": masked.forall,
}
_DIRECTED = ("If_Then_Stmt", "Do", "Forall_Construct_Stmt")
_TRANSFERS = {f"{name.title()}_Stmt" for name in (*runtime.STATEMENTS, "print")}
_IDLE = {"Continue", "Data_Stmt", "Wait_Stmt", "Ignored", "Namelist_Stmt"}


def lower_lines(cx: Context, lines: Sequence[Line]) -> None:
    for line in lines:
        cx = replace(cx, span=line.span)
        if line.directives:
            check = directives.unmodelled if line.kind in _DIRECTED else directives.misplaced
            cx.output.warnings += check(line.directives)
        if line.label:
            cx.mark(line.label)
        first = len(cx.out)
        with guarded(cx, line):
            _statement(cx, line)
        if openmp.shares_arrays(line.around):
            hints = directives.loop_hints(line.around[-1:], openmp.Surroundings(line.around))
            cx.out[first:] = (
                replace(one, hints=hints) if type(one) is For else one for one in cx.out[first:]
            )


def _statement(cx: Context, line: Line) -> None:
    match line.kind, line.items:
        case "Assignment_Stmt", (target, _, value):
            _assignment(cx, target, value)
        case "Call_Stmt", (procedure, args):
            _call(cx, procedure, args or ())
        case kind, _ if kind in _CONSTRUCTS:
            _CONSTRUCTS[kind](cx, line, lower_lines)
        case kind, _ if kind in _TRANSFERS:
            transfers.statement(cx, line)
        case kind, _ if kind in _IDLE:
            pass
        case "Where_Construct_Stmt", _:
            masked.where(cx, line)
        case "Pointer_Assignment_Stmt", (pointer, bounds, target):
            point(cx, cx.operand(pointer), cx.operand(target), bounds or ())
        case "Allocate_Stmt", (spec, objects, options):
            allocate_statement(cx, spec, objects, options or ())
        case "Deallocate_Stmt", (objects, options):
            deallocate_statement(cx, objects, options or ())
        case "Nullify_Stmt", (_, pointers):
            for pointer in pointers:
                nullify(cx, cx.operand(pointer))
        case "Entry_Stmt", (name, *_):
            cx.mark(f"%{name.id}")
        case hpf.REMAP, _:
            mappings.remap(cx, line)
        case hpf.ON, _:
            with execution.at_homes(cx, [line]):
                lower_lines(cx, line.body)
        case "Coarray", _:
            raise Inexpressible("a coarray statement")
        case _:
            _jump(cx, line)


def _jump(cx: Context, line: Line) -> None:
    match line.kind, line.items:
        case "Goto", (label,):
            control.go_to(cx, label)
        case "Computed_Goto_Stmt", (labels, term):
            selector = or_unknown(cx, INT, lambda: cx.scalar(term))
            control.go_to_nth(cx, selector, [label.text for label in labels])
        case "Arithmetic_If_Stmt", (term, *labels):
            control.arithmetic_if(cx, term, [label.text for label in labels])
        case "Leave", (word, name):
            control.leave(cx, word, name)
        case "Return_Stmt", (None,):
            cx.jump(RETURN)
        case "Return_Stmt", (term,):
            cx.emit(Return(convert(cx.scalar(term), INT), cx.span))
        case (("Stop_Stmt" | "Error_Stop_Stmt"), (_, term)):
            code = cx.operand(term) if term else None
            if code and code.type.base == "integer":
                cx.emit(Stop(convert(code.scalar, INT), None, cx.span))
            else:
                status = FALSE if line.kind == "Stop_Stmt" else TRUE
                cx.emit(Stop(status, code.scalar if code else None, cx.span))
        case _:
            raise syntax_error("a declaration cannot stand inside this construct", line.span)


def _assignment(cx: Context, left: Term, right: Term) -> None:
    target, source = cx.operand(left), cx.operand(right)
    plain = target.type.numeric and source.type.numeric
    if not plain and (resolved := resolve_operator(cx, "=", [target, source])):
        call_subroutine(cx, *resolved)
    elif target.address is None and target.rule is None:
        raise Inexpressible(f"an assignment to `{spelling(left)}`, which is not a known variable")
    else:
        assign(cx, target, source)
        if holds(cx, target.type, lambda part: _assigns_itself(cx, part)):
            cx.emit(Unsupported("the defined assignment of a component", cx.span))


def _assigns_itself(cx: Context, component: Symbol) -> bool:
    derived = None if "pointer" in component.attributes else stored_type(cx, component).derived
    return derived is not None and "=" in derived.generics


def _call(cx: Context, procedure: Term, args: Sequence[Term]) -> None:
    actuals = actuals_of(cx, args)
    if isinstance(procedure, Member):
        resolved = resolve_member(cx, cx.operand(procedure.base), procedure.name, actuals)
    elif generic := resolve_generic(cx, spelling(procedure), actuals):
        resolved = generic
    else:
        symbol = cx.scope.find(spelling(procedure))
        name = symbol.name if symbol else spelling(procedure)
        if mpi := operation(cx, name, symbol):
            mpi_subroutine(cx, mpi, actuals)
            return
        if is_intrinsic(symbol) and intrinsics.subroutine(cx, name, actuals):
            return
        if symbol is None and cx.scope.specifics(name):
            raise mismatch(name)
        resolved = callee_of(cx, symbol or external(cx, name)), actuals
    labels = [arg.text for arg in args if isinstance(arg, Mark)]
    if taken := call_subroutine(cx, *resolved, alternates=bool(labels)):
        control.go_to_nth(cx, taken.scalar, labels)
