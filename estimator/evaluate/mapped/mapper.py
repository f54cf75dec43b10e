"""Marks the statements of an HPF program as they are evaluated, and compiles the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from estimator.diagnostics import InputError, Span
from estimator.evaluate import survey
from estimator.evaluate.branches import Branch
from estimator.evaluate.expressions import Code, Expressions
from estimator.evaluate.frames import Frame
from estimator.evaluate.mapped.atlas import Atlas
from estimator.evaluate.mapped.directives import Directives
from estimator.evaluate.mapped.library import TRANSFERS, Library
from estimator.evaluate.mapped.references import References, variable_at
from estimator.hpf.compiler import compiled
from estimator.hpf.records import (
    Compiled,
    Independent,
    Kind,
    Record,
    Records,
    Reference,
    Run,
    Statement,
    Variable,
)
from estimator.ir import nodes as ir
from estimator.symbolic.values import Chance, Value

if TYPE_CHECKING:
    from estimator.evaluate.state import State

Action = Callable[[], object]

_PADDING = "no subscript was seen to reach that part, so it is taken as padding"
_ASSOCIATIVE = frozenset({"add", "mul", "min", "max", "and", "or", "bitand", "bitor", "bitxor"})


class Mapper:
    def __init__(self, state: State) -> None:
        self._state, self._atlas = state, Atlas(state)
        self.references = References(state, self._atlas)
        self.directives = Directives(state, self._atlas, self.references)
        self.library = Library(state, self._atlas, self.references)

    def statement(self, frame: Frame, statement: ir.Stmt, action: Action) -> Action:
        """An action that also records what the compiler needs of a statement."""
        match statement:
            case ir.Map():
                read = self._reader(frame, statement)
                return lambda: self.directives.map(frame, statement, read)
            case ir.On():
                read = self._reader(frame, statement)
                return lambda: self.directives.on(statement, read)
            case ir.For(hints=hints) if hints.independent:
                return self._independent(frame, statement, action)
            case ir.If():
                return self._branch(frame, statement, action)
            case ir.Store() | ir.Evaluate() | ir.Copy() | ir.Return():
                return self.marked(frame, statement, statement.span, action)
        return action

    def marked(self, frame: Frame, source: ir.Stmt | ir.Expr, span: Span, action: Action) -> Code:
        """A simple statement, or the test of an IF."""
        kind, scalars = _kind(source), tuple(dict.fromkeys(_scalars(frame, source, span)))
        return self._held(action, lambda body: Statement(kind, span, (*body, *scalars)))

    def _branch(self, frame: Frame, branch: ir.If, action: Action) -> Action:
        kind: Kind = "if-jump" if frame.evaluator.survey.traits(branch).jumps else "if"
        targets = {(frame, name) for name in survey.labels((branch,))}
        held = self._held(action, lambda body: Statement(kind, branch.span, body))
        # What a jump into an arm runs is not under the test.
        return lambda: action() if any(e.target in targets for e in self._state.escapes) else held()

    def _held(self, action: Action, holder: Callable[[Records], Record]) -> Code:
        recorder, memory = self._state.recorder, self._state.memory

        def run() -> Value:
            mark, entry = recorder.mark(), memory.active
            result = action()
            recorder.items.append((entry, holder(recorder.take(mark, entry))))  # type: ignore[arg-type]
            return result  # type: ignore[return-value]

        return run

    def _reader(self, frame: Frame, directive: ir.Stmt) -> Callable[[ir.Expr], Value]:
        """A directive's expressions cost nothing."""
        recorder, compile = self._state.recorder, cache(Expressions(frame, directive.span).whole)

        def read(expression: ir.Expr) -> Value:
            mark = recorder.mark()
            value = compile(expression)()
            del recorder.items[mark:]
            return self._state.narrow(value)

        return read

    def _independent(self, frame: Frame, loop: ir.For, action: Action) -> Action:
        read, memory, atlas = self._reader(frame, loop), self._state.memory, self._atlas

        def variables(addresses: tuple[ir.Expr, ...]) -> frozenset[Variable]:
            places = (memory.locate(read(address)) for address in addresses)
            return frozenset(variable_at(*place) for place in places if place)

        def run() -> None:
            new, reduced = variables(loop.hints.new), variables(loop.hints.reduced)
            held = self._held(action, lambda body: Independent(new, reduced, body))
            if atlas.in_parallel:
                held()
                return
            entry = memory.active
            atlas.set_parallel(True)
            held()
            after, memory.active = memory.active, entry
            atlas.set_parallel(False)
            memory.active = after

        return run

    def enter(self, frame: Frame) -> None:
        atlas = self._atlas
        frame.opens_local = frame.routine.extrinsic in ("local", "serial") and not atlas.in_parallel
        if frame.opens_local:
            atlas.set_parallel(True)

    def leave(self, frame: Frame) -> None:
        atlas = self._atlas
        if not self._state.memory.active.ranks or frame.routine.main:
            return
        if frame.opens_local:
            atlas.set_parallel(False)
        if not atlas.in_parallel:
            self.directives.leave(frame)

    def compiled(self, body: Records) -> Compiled:
        state, everywhere = self._state, self._state.world.everywhere

        overruns = self.references.overruns
        if faults := [overrun for overrun, is_padding in overruns.items() if not is_padding]:
            raise InputError(faults[0])

        def is_guess(chance: Chance) -> bool:
            guess = chance.owner.guess if type(chance.owner) is Branch else None
            if guess:
                state.assume(guess)
            return chance.assumed or bool(guess)

        run = Run(
            state.world.size,
            state.options.without,
            lambda value: state.inputs.follow(value, everywhere),
            state.assume,
            is_guess,
        )
        assumed = {one.span for one in state.assumptions.values()}
        notes = tuple(replace(one, help=_PADDING) for one in overruns if one.span not in assumed)
        distributions = tuple(self.directives.distributions)
        return compiled(body, run)._replace(distributions=distributions, notes=notes)


def _kind(source: ir.Stmt | ir.Expr) -> Kind:
    match source:
        case ir.Store(address=address, value=ir.Op() as value) if _accumulates(address, value):
            return "accumulates"
        case ir.Evaluate(value=ir.Call(target=target)) if target in TRANSFERS:
            return "output"
    return "plain"


def _accumulates(address: ir.Expr, value: ir.Op) -> bool:
    """`v = v + x`, `v = x + v - y` and the like, where `v` is read just once."""

    def is_own(node: ir.Expr | ir.Stmt) -> bool:
        return type(node) is ir.Load and node.address == address

    def terms(node: ir.Expr, name: str) -> Iterator[ir.Expr]:
        match node:
            case ir.Op(name="convert", args=(inner,)):
                yield from terms(inner, name)
            case ir.Op(name="sub", args=(first, _)) if name == "add":
                yield from terms(first, name)
            case ir.Op(args=args) if node.name == name:
                yield from (term for arg in args for term in terms(arg, name))
            case _:
                yield node

    has_own = any(is_own(term) for name in _ASSOCIATIVE for term in terms(value, name))
    return has_own and sum(map(is_own, survey.walk(value))) == 1


def _scalars(frame: Frame, source: ir.Stmt | ir.Expr, span: Span) -> Iterator[Reference]:
    """The variables that some code names without a subscript."""
    fixed = Expressions(frame, span).fixed
    for node in survey.walk(source):
        is_named = isinstance(node, ir.Load) or node is source
        if is_named and isinstance(node, ir.Load | ir.Store) and (place := fixed(node.address)):
            yield Reference(variable_at(*place), isinstance(node, ir.Store))
