"""The evaluator's side of a library call: what `calls.LibraryCall` promises."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from estimator.diagnostics import Diagnostic
from estimator.evaluate import endings
from estimator.evaluate.inputs import at_witness
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.memory.blocks import stored
from estimator.evaluate.memory.pieces import Run
from estimator.evaluate.predicates import Predicate, at_rank
from estimator.evaluate.state import Printed
from estimator.ir import nodes as ir
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Unknown, Value, Vector

if TYPE_CHECKING:
    from estimator.evaluate.evaluator import Evaluator

MAX_GROUPS = 64  # of ranks that disagree on an argument, each of which runs the model
_KEPT = stored(ir.Type("void", 8))
_MODEL_STORAGE = 4096


class Diverges(Exception):
    """The active ranks disagree on a value that a model needs."""

    def __init__(self, vector: Vector) -> None:
        self.vector = vector


class Context:
    def __init__(
        self,
        evaluator: Evaluator,
        name: str,
        args: Sequence[Value],
        types: Sequence[ir.Type],
        site: ir.Call,
    ) -> None:
        self.evaluator, self.state, self.access = evaluator, evaluator.state, evaluator.access
        self.name, self.args, self.types, self.span = name, args, types, site.span
        self.argv: Sequence[bytes] = evaluator.library.argv
        self.threads = evaluator.state.options.threads
        self._site = site
        self._printing = False

    def scalar(self, value: Value) -> int | float | bytes:
        state = self.state
        if not isinstance(value, int | float | bytes):
            value = state.narrow(at_witness(value))
        if isinstance(value, Vector):
            active = state.memory.active
            if self._printing:
                return self.scalar(at_rank(value, state.world.members(active.ranks)[0]))
            if len(state.world.distinct(value, active)) <= MAX_GROUPS:
                raise Diverges(value)
            raise NotKnown(
                Unknown("a value that differs on too many ranks", self.span, varies=True)
            )
        if isinstance(value, int | float | bytes):
            return value
        raise NotKnown(lost("a value that changes within a loop", value))

    def integer(self, value: Value) -> int:
        return int(self.scalar(value))

    def real(self, value: Value) -> float:
        return float(self.scalar(value))

    def text(self, value: Value) -> bytes:
        if isinstance(value, bytes):
            return value
        raise NotKnown(lost("a string", value))

    def string(self, address: Value) -> bytes:
        return self._found(self.access.read_string(self.integer(address)), address)

    def read(self, address: Value, size: Value) -> bytes:
        text = self.access.read_text(self.integer(address), self.integer(size))
        return self._found(text, address)

    def _found(self, text: Value, address: Value) -> bytes:
        """Text from memory. Where ranks wrote different text there, each group reads its own."""
        world, active = self.state.world, self.state.memory.active
        place = None if isinstance(text, bytes) else self.state.memory.locate(address)
        if place and not self._printing and active.ranks.bit_count() <= MAX_GROUPS:
            for layer in place[0].layers:
                is_text = isinstance(layer.piece, Run) and isinstance(layer.piece.content, bytes)
                if is_text and layer.where.ranks & active.ranks not in (0, active.ranks):
                    raise Diverges(Vector(world.mask(layer.where.ranks).astype(int)))
        return self.text(text)

    def write(self, address: Value, data: bytes) -> None:
        self.access.write_text(address, len(data), data)

    def load(self, address: Value, type: ir.Type) -> Value:
        return self.access.load(address, stored(type))

    def store(self, address: Value, type: ir.Type, value: Value) -> None:
        self.access.store(address, stored(type), value)

    def copy(self, target: Value, source: Value | None, size: Value) -> None:
        self.access.copy(target, source, size)
        self.access.stream(target, source, size, self.span)

    def forget(self, address: Value, size: Value | None, unknown: Unknown) -> None:
        self.access.forget(address, size, unknown)

    def allocate(self, size: Value, *, zeroed: bool = False, alignment: int = 16) -> Value:
        return self.evaluator.heap.allocate(id(self._site), size, zeroed, alignment)

    def release(self, address: Value) -> None:
        self.evaluator.heap.release(address)

    def size_of(self, address: Value) -> Value:
        return self.access.size_of(address)

    def constant(self, data: bytes) -> int:
        return self.evaluator.constant(data).address

    def static(self, key: str) -> int:
        return self.evaluator.static(ir.Variable(key, "", _MODEL_STORAGE, static=True)).address

    def recall(self, key: Hashable) -> Hashable:
        number = self.state.memory.read_cell(self.evaluator.library.keepsake(key), 0, _KEPT)
        thing: Hashable = self.state.objects[self.integer(number)]
        return thing

    def remember(self, key: Hashable, state: Hashable) -> None:
        value = state if isinstance(state, Unknown) else self.state.intern(state)
        self.state.memory.write_cell(self.evaluator.library.keepsake(key), 0, _KEPT, value)

    def publish(self, key: Hashable, state: Hashable) -> None:
        memory = self.state.memory
        active = memory.active
        memory.active = Predicate(self.state.world.everywhere.ranks, active.literals)
        self.remember(key, state)
        memory.active = active

    def unknown(self, what: str, *, varies: bool = False) -> Unknown:
        return Unknown(what, self.span, varies=varies)

    def output(self, text: Callable[[], bytes]) -> None:
        state = self.state
        self._printing = True
        with contextlib.suppress(NotKnown):
            state.printed.append(Printed(text(), state.memory.active, state.steps, self.span))
        self._printing = False

    def stop(self, status: Value) -> None:
        endings.stop(self.state, status, self.span)

    def assume(self, code: str, message: str, help: str = "", counts: Sequence[str] = ()) -> None:
        self.state.assume(Diagnostic(code, message, self.span, help), counts)

    def doubt(self, routine: Value) -> None:
        if (key := self.evaluator.routine_at(routine)) in self.evaluator.program.routines:
            self.state.facts.set(self.state.doubted, key, True)

    def invoke(self, routine: Value, args: Sequence[Value]) -> Value | None:
        return self.evaluator.call_through(routine, args, [ir.POINTER] * len(args), self._site)
