"""Records each read and write of an HPF program with the mapped element that it names."""

from dataclasses import replace

from estimator.diagnostics import Diagnostic, InputError
from estimator.evaluate import access
from estimator.evaluate.lessons import Need
from estimator.evaluate.mapped.atlas import Atlas, Entry
from estimator.evaluate.memory.blocks import Block
from estimator.evaluate.memory.pieces import UNDEFINED
from estimator.evaluate.state import State, cause
from estimator.hpf.ownership import Array, look_up
from estimator.hpf.positions import Position, Positions, Steps, is_rectangular, offset_by
from estimator.hpf.records import Record, Reference, Variable
from estimator.hpf.templates import largest, overreach
from estimator.ir.nodes import Type
from estimator.skeleton.nodes import Access
from estimator.symbolic.algebra import floordiv, near, sub
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Index, Poly, Unknown, Value, leaves, poly

MAX_TABLE = 2**16  # entries
_OWNERS_COUNTS = ("flops", "messages", "bytes")
_SCALAR = 8  # bytes, of a variable whose size is not known


def variable_at(block: Block, offset: Value, name: str = "") -> Variable:
    """The variable, or the member of a COMMON block, that an offset is in."""
    start = block.member_around(largest(near(offset)))[0] if block.members else 0
    end = block.member_around(start)[1] if block.storage.size is not None else start + _SCALAR
    is_temporary = not block.name and not block.storage.heap and block.life.born > 0
    return Variable(block.number, start, end - start, name or block.name, is_temporary)


class References(access.Accessor):
    def __init__(self, state: State, atlas: Atlas) -> None:
        super().__init__(state)
        self._atlas, self._positions = atlas, Positions()
        self.overruns: dict[
            Diagnostic, bool
        ] = {}  # and whether the array is used within its template
        self._is_integer = False  # the load in progress

    def add(self, record: Record) -> None:
        self._state.recorder.add(record)  # type: ignore[arg-type]

    def at(self, block: Block, start: Value, steps: Steps, name: str, write: bool) -> Reference:
        variable = variable_at(block, start, name)
        if (entry := self._atlas.around(block.number, start, name)) is None:
            is_own = variable.temporary and start == 0
            return Reference(variable, write, position=tuple(at for at, _ in steps) * is_own)
        position = list(self._positions.find(entry.array, start, steps))
        cut = {rule.dimension for rule in entry.array.rules}
        for dimension, at in enumerate(position):
            if type(at) is Unknown and dimension in cut:
                self._state.demand(at, Need.WORK)
            if type(at) is Unknown and Index in map(type, leaves(at.near)):
                position[dimension] = self._without_offset(at, entry.array, dimension in cut)
        if entry.overrun:
            self.overruns[entry.overrun] = True
        return Reference(variable, write, None, entry.array, tuple(position))

    def _check_padding(self, entry: Entry | None, position: Position) -> None:
        """Real programs pad arrays past their templates, and a callee may sweep the padding too."""
        if not entry or not entry.overrun:
            return
        known = (at if is_rectangular(at) else 0 for at in position)
        if overreach(entry.lines, [extremes(at, at_witness=True) for at in known], entry.template):
            if not entry.intent:
                raise InputError(entry.overrun)
            message = f"{entry.overrun.message}; assumed that no one holds or computes that part"
            self._state.assume(replace(entry.overrun, message=message), _OWNERS_COUNTS)

    def _without_offset(self, at: Unknown, array: Array, matters: bool) -> Value:
        """A subscript that runs with a loop from a start that is not known is not scattered."""
        if matters:
            message = (
                f"where a subscript of `{array.name}` starts depends on {cause(at)};"
                " assumed that part of it to be 0"
            )
            doubt = Diagnostic("unknown-offset", message, self._state.span)
            self._state.assume(doubt, _OWNERS_COUNTS)
        return at.near

    def sweep(self, array: Array, write: bool) -> tuple[tuple[Index, ...], Reference, Reference]:
        """Loops over a view of some storage, with its element, and what else that element is."""
        indices = tuple(Index.of("element", at, one) for at, one in enumerate(array.extents))
        steps = tuple(zip(map(poly, indices), array.strides, strict=True))
        block = self._memory.blocks[array.storage.number]
        other = self.at(block, array.start, steps, "", not write)
        if other.variable.temporary and other.array is None:  # a section that was packed for a call
            offset = offset_by(array.start, steps)
            place = Access(block.storage, offset, array.element, not write, "")
            other = Reference(other.variable, not write, place, None, other.position)
        own = Reference(other.variable, write, None, array, tuple(map(poly, indices)))
        return indices[::-1], own, other

    def reached(self, start: Value, steps: Steps, name: str) -> None:
        """An element's address was formed. A section or a scalar argument may start there."""
        if place := self._memory.locate(start):
            self.at(*place, steps, name, False)

    def load(self, address: Value, type: Type, reference: access.Reference | None = None) -> Value:
        self._is_integer = type.kind == "int"
        return super().load(address, type, reference)

    def _read(
        self, block: Block, offset: Value, type: Type, reference: access.Reference | None
    ) -> Value:
        """A loop bound from a table stays symbolic, so that transfers can leave the loop."""
        value = super()._read(block, offset, type, reference)
        if type.kind != "int" or not isinstance(value, Unknown) or not isinstance(offset, Poly):
            return value
        low, high = self._memory.reach(offset, type.size, self._window(block, reference))
        if not block.cells or offset.varies or not 0 < high - low <= MAX_TABLE * type.size:
            return value
        places = range(low, high, type.size)
        entries = [self._memory.peek(block, at, type) for at in places]
        entries = [0 if entry is UNDEFINED else entry for entry in entries]
        if not all(isinstance(entry, int) for entry in entries):
            return value
        return look_up(entries, floordiv(sub(offset, low), type.size))  # type: ignore[arg-type]

    def pointed(self, address: Value, size: Value, write: bool, name: str) -> None:
        super().pointed(address, size, write, name)
        if place := self._memory.locate(address):
            self.add(self.at(*place, (), "", write))

    def _record(
        self, block: Block, offset: Value, size: int, write: bool, reference: access.Reference
    ) -> None:
        if reference.base is None:
            super()._record(block, offset, size, write, reference)
            return
        start = sub(reference.base, block.address)
        found = self.at(block, start, reference.steps, reference.name, write)
        if self.overruns:
            self._check_padding(
                self._atlas.around(block.number, start, reference.name), found.position
            )
        made = self._access(block, offset, size, write, reference)
        steers = self._is_integer and not write
        self.add(Reference(found.variable, write, made, found.array, found.position, steers))
