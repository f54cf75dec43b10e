"""The data flow of one iteration, as a compiler has it after inlining and value numbering.

Local scalars become edges. Equal expressions are one instruction, and a load takes the value of an
earlier load or store of its place unless a store between them might have changed it.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from estimator.cost.core.bodies import Part, blocks_of
from estimator.cost.core.places import Motion, Place, motion
from estimator.cost.core.sight import Reach, Sight, variable_of
from estimator.evaluate import survey
from estimator.ir import nodes as ir
from estimator.skeleton.nodes import Access
from estimator.symbolic.values import Index

_COMMUTING = frozenset({"add", "mul", "min", "max"})


@dataclass(eq=False, slots=True)
class Instruction:
    """`op` is that of an `ir.Op`, or one of these.

    constant, address, element   cost nothing
    entry                        what a local holds as the iteration starts
    fresh                        a value from outside the flow, new in each iteration
    load, store                  a store's first operand is its value; any others give the address
    branch, test                 an IF, and the loop's own condition
    call                         of a routine that is not inlined
    """

    op: str
    type: ir.Type
    args: tuple[Instruction, ...] = ()
    weight: float = 1.0
    source: ir.Expr | None = None
    place: Place | None = None


@dataclass(slots=True)
class Flow:
    """Operands come before their uses. `locals` maps each entry to the value that it ends with."""

    instructions: list[Instruction] = field(default_factory=list)
    locals: dict[Instruction, Instruction] = field(default_factory=dict)
    results: list[Instruction] = field(default_factory=list)  # the last values of real locals

    def start_afresh(self, variable: ir.Variable) -> None:
        """A local takes nothing over from the last iteration."""
        for entry in list(self.locals):
            if type(entry.source) is ir.Load and variable_of(entry.source.address) == variable:
                del self.locals[entry]


@dataclass(eq=False, slots=True)
class _Frame:
    routine: ir.Routine
    calls: deque[Part]
    result: Instruction | None = None


def trace(
    parts: tuple[Part, ...],
    routine: ir.Routine,
    changing: frozenset[str] | None,
    index: Index,
    rank: int,
    sight: Sight,
) -> Flow:
    """`changing` has the keys of the routine's locals that the loop sets; None stands for all."""
    return _Tracer(parts, routine, changing, index, rank, sight).flow


class _Tracer:
    def __init__(
        self,
        parts: tuple[Part, ...],
        routine: ir.Routine,
        changing: frozenset[str] | None,
        index: Index,
        rank: int,
        sight: Sight,
    ) -> None:
        self.flow = Flow()
        self._sight = sight
        self._accesses: dict[tuple[int, bool], deque[tuple[Access, Motion]]] = defaultdict(deque)
        for part, block in blocks_of(parts):
            for access in block.accesses:
                moves = motion(access, index, rank, part.fixed)
                self._accesses[access.site, access.write].append((access, moves))
        self._numbered: dict[Hashable, Instruction] = {}
        self._cells: dict[Instruction, Instruction] = {}  # by a local's address
        self._entries: dict[Instruction, Instruction] = {}
        self._owners: dict[Instruction, _Frame] = {}
        # By family: one of its places, and the values that are in registers.
        self._loaded: dict[Hashable, tuple[Place, dict[Hashable, Instruction]]] = {}
        self._done: Counter[int] = Counter()  # statements that an expression has already run
        self._weight = 1.0
        self._frame = self._top = _Frame(routine, deque())
        self._run(parts)
        for address, entry in self._entries.items():
            variable = variable_of(address.source) if address.source else None
            if (last := self._cells.get(address, entry)) is not entry:
                self.flow.locals[entry] = last
            elif changing is None or (variable and variable.key in changing):
                entry.op = "fresh"
        self.flow.results += [
            value
            for address, value in self._cells.items()
            if value.type.kind in ("real", "complex") and self._owners[address] is self._top
        ]

    def _emit(
        self,
        op: str,
        type: ir.Type,
        args: tuple[Instruction, ...] = (),
        source: ir.Expr | None = None,
        place: Place | None = None,
    ) -> Instruction:
        self.flow.instructions.append(Instruction(op, type, args, self._weight, source, place))
        return self.flow.instructions[-1]

    def _pure(
        self, key: Hashable, op: str, args: tuple[Instruction, ...], source: ir.Expr
    ) -> Instruction:
        known = self._numbered.get(key)
        if known is None:
            known = self._numbered[key] = self._emit(op, source.type, args, source)
        elif known.weight < self._weight:
            known.weight = self._weight
        return known

    def _run(self, parts: tuple[Part, ...]) -> None:
        calls = self._frame.calls
        calls += (part for part in parts if part.callee)
        for part in parts:
            self._weight = part.weight
            if part.block is not None:
                for code in part.block.code:
                    if self._done[id(code)]:
                        self._done[id(code)] -= 1
                    else:
                        self._statement(code)
            elif part.callee is None:
                self._forget()
            elif calls and calls[0] is part:  # from a statement that did no other work
                self._enter(calls.popleft(), ())

    def _forget(self) -> None:
        """An inner loop or a message may have changed anything."""
        self._loaded.clear()
        self.flow.results += [v for v in self._cells.values() if v.type.kind in ("real", "complex")]
        self._cells.clear()

    def _statement(self, code: ir.Stmt | ir.Expr) -> None:
        if type(code) is ir.Store:
            self._store(code.address, self._value(code.value))
        elif type(code) is ir.If:
            self._emit("branch", ir.INT, (self._value(code.condition),))
        elif type(code) is ir.Return or type(code) is ir.Evaluate:
            value = self._value(code.value) if code.value else None
            if type(code) is ir.Return:
                self._frame.result = value
        elif isinstance(code, ir.Expr):
            self._emit("test", ir.INT, (self._value(code),))

    def _value(self, code: ir.Expr) -> Instruction:
        if type(code) is ir.Load:
            return self._load(code)
        if type(code) is ir.Op:
            return self._operation(code)
        if type(code) is ir.Call:
            return self._call(code)
        if type(code) is ir.After:
            for statement in code.body:
                if type(statement) is ir.Store:
                    self._done[id(statement)] += 1
                    self._statement(statement)
            return self._value(code.value)
        if type(code) is ir.Field:
            base = self._value(code.base)
            return self._pure((base, code.offset), "element", (base,), code)
        if type(code) is ir.Element:
            args = self._value(code.base), *(self._value(one.index) for one in code.subscripts)
            return self._pure(args, "element", args, code)
        if (variable := variable_of(code)) is None:
            return self._pure(code, "constant", (), code)
        owner = None if variable.static else self._frame
        address = self._pure((variable.key, owner), "address", (), code)
        if owner is not None:
            self._owners[address] = owner
        return address

    def _operation(self, op: ir.Op) -> Instruction:
        weight = self._weight
        first = self._value(op.args[0])
        if op.name == "select":  # only one arm is worked out
            self._weight /= 2
        args = first, *map(self._value, op.args[1:])
        self._weight = weight
        if op.name == "convert" and first.op == "constant":
            return self._pure((op.type, first), "constant", (), first.source or op)
        operands = frozenset(args) if op.name in _COMMUTING else args
        return self._pure((op.name, op.type, operands), op.name, args, op)

    def _call(self, call: ir.Call) -> Instruction:
        args, calls = tuple(map(self._value, call.args)), self._frame.calls
        if calls and calls[0].callee and calls[0].callee.key == call.target:
            return self._enter(calls.popleft(), args) or self._emit("fresh", call.type)
        self._loaded.clear()
        return self._emit("call", call.type, args)

    def _enter(self, call: Part, args: tuple[Instruction, ...]) -> Instruction | None:
        assert call.callee is not None
        caller, weight = self._frame, self._weight
        if not self._sight.inlines(call.callee, caller.routine):
            self._loaded.clear()
            self._emit("call", ir.VOID, args)
            # Its own code cannot tell which arguments stay the same.
            args = tuple(
                a if a.op == "address" else self._emit("fresh", a.type, (a,)) for a in args
            )
        self._frame = frame = _Frame(call.callee, deque())
        for at, parameter in enumerate(call.callee.parameters):
            given = args[at] if at < len(args) else self._emit("fresh", parameter.type)
            self._cells[self._value(ir.Address(parameter.variable))] = given
        self._run(call.parts)
        self._frame, self._weight = caller, weight
        return frame.result

    def _load(self, load: ir.Load) -> Instruction:
        place, args = self._locate(load.address, load.type, write=False)
        if place is None:
            if not args:
                return self._emit("constant", load.type)  # in an arm that never runs
            (address,) = args
            if address not in self._cells:
                op = "entry" if self._owners[address] is self._top else "fresh"
                entry = self._emit(op, load.type, (), load)
                self._cells[address] = self._entries[address] = entry
            return self._cells[address]
        _, known = self._loaded.setdefault(place.family, (place, {}))
        if (value := known.get((place.motion.start, args))) is None:
            value = known[place.motion.start, args] = self._emit(
                "load", load.type, args, load, place
            )
        if value.op == "load" and value.weight < self._weight:
            value.weight = self._weight
        return value

    def _store(self, address: ir.Expr, value: Instruction) -> None:
        place, args = self._locate(address, value.type, write=True)
        if place is not None:
            self._emit("store", value.type, (value, *args), None, place)
            self._loaded = {k: v for k, v in self._loaded.items() if not place.may_overlap(v[0])}
            self._loaded.setdefault(place.family, (place, {}))[1][place.motion.start, args] = value
        elif args:
            self._cells[args[0]] = value

    def _locate(
        self, address: ir.Expr, type: ir.Type, write: bool
    ) -> tuple[Place | None, tuple[Instruction, ...]]:
        """A place, with what its address is worked out from; or just the address of a local."""
        elements, base = [], address
        while isinstance(base, ir.Element | ir.Field):
            elements += [base] if isinstance(base, ir.Element) else []
            base = base.base
        if not elements:
            scalar = self._value(address)
            if scalar in self._owners:
                return None, (scalar,)
            root, reach = self._root(scalar)
            return Place(root, reach, type, Motion(scalar, 0, 0)), (scalar,)
        root, reach = self._root(self._value(base))
        waiting = self._accesses[id(elements[-1]), write]
        if not waiting:
            return None, ()
        access, moves = waiting.popleft()
        subscripts = [subscript for element in elements for subscript in element.subscripts]
        args: tuple[Instruction, ...] = ()
        if access.indirect or moves.stride is None or self._looks_up(subscripts):
            args = root, *(self._value(subscript.index) for subscript in subscripts)
            moves = moves._replace(path=(moves.path, args))
        strides = (one.stride.value for one in subscripts if isinstance(one.stride, ir.Const))
        return Place(root, reach, type, moves, type.size in strides), args

    def _looks_up(self, subscripts: list[ir.Subscript]) -> bool:
        """Whether a subscript comes from a table, whose contents the compiler does not know."""
        return any(
            waiting[0][1].stride != 0
            for subscript in subscripts
            for node in survey.walk(subscript.index)
            if (waiting := self._accesses.get((id(node), False)))
        )

    def _root(self, pointer: Instruction) -> tuple[Instruction, Reach]:
        while pointer.op in ("element", "convert"):
            pointer = pointer.args[0]
        if self._frame.routine.disjoint:
            return pointer, Reach.PRIVATE
        if pointer.op == "address":
            variable = variable_of(pointer.source) if pointer.source else None
            # Nothing points to a scalar that no other file can name, as a rule.
            is_hidden = variable and "::" in variable.key and (variable.size or 0) <= 8
            return pointer, Reach.PRIVATE if is_hidden else Reach.NAMED
        if pointer.source is None:
            return pointer, Reach.POINTER
        return pointer, self._sight.reach(pointer.source, self._top.routine)
