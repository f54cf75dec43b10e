"""Branches: one arm if the condition is known, else both, each under its predicate."""

from collections.abc import Callable
from functools import cached_property

from estimator.diagnostics import Diagnostic, Span
from estimator.evaluate import survey
from estimator.evaluate.frames import Frame
from estimator.evaluate.jumps import Avoided, Guess, rejoin
from estimator.evaluate.lessons import Need, Retry
from estimator.evaluate.predicates import NOWHERE, Literal, Predicate
from estimator.evaluate.state import ALL_COUNTS, cause
from estimator.ir import nodes as ir
from estimator.symbolic.algebra import both, either, negation, select, truth
from estimator.symbolic.values import Chance, Unknown, Value, Vector, poly

DEFAULT_PROBABILITY = 0.5
_GUESS_STEPS = 6  # a branch on data takes about as long as so many statements

Arm = Callable[[], None]


class Branch:
    """An IF statement, or a conditional expression that does work in its arms."""

    def __init__(
        self,
        frame: Frame,
        condition: ir.Expr,
        arms: tuple[ir.Expr | ir.Stmt, ...],
        span: Span,
        probability: float | None = None,
    ) -> None:
        self._frame, self._state = frame, frame.state
        self._condition, self._arms, self._probability = condition, arms, probability
        self.span = span
        self.avoided: Avoided | None = None
        self.guess: Diagnostic | None = None  # in HPF it matters if a transfer comes to rest on it
        self.leaving: tuple[bool, ...] = False, False  # by the condition's value: ends in a jump

    @cached_property
    def _traits(self) -> survey.Traits:
        return self._frame.evaluator.survey.traits(*self._arms)

    @cached_property
    def _names(self) -> str:
        return survey.names(self._condition)

    def run(self, value: Value, then: Arm, otherwise: Arm) -> None:
        state = self._state
        condition = state.narrow(state.follow(truth(state.narrow(value))))
        if type(condition) is Unknown:
            self._on_data(condition, then, otherwise)
        else:
            self._on_known(condition, then, otherwise)

    def _on_known(self, condition: Value, then: Arm, otherwise: Arm) -> None:
        world, entry = self._state.world, self._state.memory.active
        yes, no = world.restrict(entry, condition), world.restrict(entry, negation(condition))
        if yes.ranks and self._state.is_refuted(yes):
            yes, no = NOWHERE, entry
        elif no.ranks and self._state.is_refuted(no):
            yes, no = entry, NOWHERE
        self.take(yes, no, then, otherwise)

    def take(self, yes: Predicate, no: Predicate, then: Arm, otherwise: Arm) -> None:
        state, memory = self._state, self._state.memory
        entry, before = memory.active, state.escapes
        memory.active = yes
        then()
        yes, memory.active = memory.active, no
        otherwise()
        rejoin(state, [yes, memory.active], entry, before)

    def _on_data(self, condition: Unknown, then: Arm, otherwise: Arm) -> None:
        state = self._state
        state.steps += _GUESS_STEPS
        settlement = state.settlement(self.span, "prob")
        given = self._probability if settlement is None else settlement.value
        if given in (0, 1):
            self._on_known(condition.high if given else condition.low, then, otherwise)
            return
        if self._traits.matters:
            state.demand(condition, self._need())
        if self.avoided is None:
            start = state.checkpoint()
            try:
                self._by_chance(condition, given, then, otherwise)
                return
            except Retry as retry:
                if retry.site is not self:
                    raise
                state.restore(start)
        self._on_known(self._avoiding(condition, then, otherwise), then, otherwise)

    def _need(self) -> Need:
        avoided, traits = self.avoided, self._traits
        if avoided is not None and avoided.kind == "error":
            return Need.WORK
        around = [loop.code for loop in self._state.loops if loop.code.frame is self._frame]
        skips_messages = around[-1].traits.communicates if around else self._frame.communicates
        return (
            Need.MESSAGES if traits.communicates or (traits.jumps and skips_messages) else Need.WORK
        )

    def _by_chance(
        self, condition: Unknown, given: float | None, then: Arm, otherwise: Arm
    ) -> None:
        state, entry = self._state, self._state.memory.active
        assumed = given is None and self._traits.matters
        chance = Chance.of(self, DEFAULT_PROBABILITY if given is None else given, assumed)
        weight = either(condition.low, both(condition.high, poly(chance)))
        guess = Guess(self, state.memory.tick(), weight)
        literal = Literal(condition, weight, guess)
        yes, no = entry.given(literal), entry.given(literal.opposite())
        if type(condition.high) is Vector:
            yes = state.world.restrict(yes, condition.high)
        if type(condition.low) is Vector:
            no = state.world.restrict(no, negation(condition.low))
        self.take(yes, no, then, otherwise)
        guess.open = False
        if assumed or (given is None and self._frame.evaluator.mapper):
            message = f"{self._depends(condition)}; assumed taken half the time"
            help = f"write a `p3t prob(P)` directive above it, or pass --assume {self.span}:prob=P"
            self.guess = Diagnostic("unknown-branch", message, self.span, help)
            if assumed:
                state.assume(self.guess)

    def _depends(self, condition: Unknown) -> str:
        return f"this branch depends{self._names} on {cause(condition)}"

    def _avoiding(self, condition: Unknown, then: Arm, otherwise: Arm) -> Value:
        """The condition, with its unknown part chosen so as not to leave."""
        state, avoided = self._state, self.avoided
        assert avoided is not None
        state.avoided += 1
        leave, stay = (
            (condition.high, condition.low) if avoided.arm else (condition.low, condition.high)
        )
        if avoided.kind == "error":
            return stay
        left = [
            loop for loop in state.loops if avoided.kind == "stop" or loop.site in avoided.loops
        ]
        doubts = [loop.cast_doubt(condition, self._names) for loop in left]
        if avoided.kind == "stop":
            state.touch()
            self._frame.evaluator.passed_stop = self
            if not any(doubt.is_settled for doubt in doubts):
                message = f"{self._depends(condition)}; assumed not to stop the program"
                help = f"pass --assume {self.span}:prob={int(not avoided.arm)} if that is right"
                state.assume(Diagnostic("unknown-stop", message, self.span, help), ALL_COUNTS)
        elif doubts:
            doubts[0].untaken[self] = then if avoided.arm else otherwise
        last: Value = 0
        for loop in left:
            last = either(last, loop.is_last())
        return select(last, leave, stay)
