"""One MPI call, with its arguments by name and the look-ups that all the models share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from estimator.diagnostics import Span
from estimator.evaluate.lessons import Need
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.context import Context
from estimator.evaluate.library.mpi.objects import Comm, Datatype, Handles
from estimator.evaluate.memory.blocks import stored
from estimator.evaluate.state import State, cause
from estimator.ir import mpi
from estimator.ir.nodes import INT, Type
from estimator.skeleton.nodes import Node, Storage
from estimator.symbolic.algebra import add, lt, mul, select
from estimator.symbolic.ranges import extremes
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Index, Unknown, Value, Vector, by_rank, leaves

if TYPE_CHECKING:
    from estimator.evaluate.library.mpi.models import Mpi

T = TypeVar("T")
MAX_LIST = 1 << 17  # entries of an array argument that are read


class MpiCall:
    def __init__(self, context: Context, library: Mpi) -> None:
        self.context, self.library = context, library
        self.state: State = context.state
        self.handles: Handles = library.handles
        self.span: Span = context.span
        self.name = context.name.removeprefix("mpi_")
        names = (argument.name for argument in mpi.SIGNATURES[context.name])
        self._args = dict(zip(names, context.args, strict=False))

    def __getitem__(self, name: str) -> Value:
        value = self._args.get(name, 0)
        return value if type(value) is int else self.state.narrow(value)

    def __contains__(self, name: str) -> bool:
        return name in self._args

    def emit(self, node: Node) -> None:
        self.state.recorder.add(node)

    def give(self, name: str, value: Value, type: Type = INT) -> None:
        self.context.store(self[name], type, value)

    def give_all(self, name: str, values: Sequence[Value]) -> None:
        for at, value in enumerate(values):
            self.context.store(add(self[name], 4 * at), INT, value)

    def entry(self, name: str, at: Value, type: Type = INT) -> Value:
        return self.state.narrow(self.context.load(add(self[name], mul(at, type.size)), type))

    def entries(self, name: str, count: Value, type: Type = INT) -> list[Value]:
        """An array argument, padded with zeros on the ranks where it is shorter."""
        if isinstance(count, int):
            longest = count
        elif isinstance(count, Vector):
            longest = extremes(count)[1]
        else:
            return self.entries(name, self.context.integer(count), type)
        if longest > MAX_LIST:
            raise NotKnown(Unknown(f"an array of over {MAX_LIST:,} entries", self.span))
        memory, active = self.state.memory, self.state.memory.active
        values = []
        for at in range(longest):
            inside = lt(at, count)
            memory.active = self.state.world.restrict(active, inside)
            values.append(select(inside, self.entry(name, at, type), 0))
        memory.active = active
        return values

    def integers(self, name: str, count: Value, type: Type = INT) -> list[int]:
        return [
            self.context.integer(v) for v in self.entries(name, self.context.integer(count), type)
        ]

    def known(self, value: Value) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
        """A value for each rank of the world."""
        if not isinstance(value, int | Vector):
            value = self.context.integer(value)
        return self.state.world.spread(value)

    def object(self, handle: Value, kind: type[T]) -> T:
        found: Hashable = self.handles.get(self.context.integer(handle))
        if not isinstance(found, kind):
            raise NotKnown(
                Unknown(f"a {kind.__name__.lower()} handle that MPI did not give", self.span)
            )
        return found

    def comm(self, name: str = "comm") -> Comm:
        return self.object(self[name], Comm)

    def datatype(self, handle: Value) -> Datatype:
        """A datatype; its size is unknown if the handle is."""
        try:
            handle = self.state.narrow(handle)
            found = (
                self._datatypes(handle)
                if isinstance(handle, Vector)
                else self.object(handle, Datatype)
            )
        except NotKnown as error:
            return Datatype(error.unknown, error.unknown, None, None)
        if not self.is_current(found.size):
            unknown = lost("a datatype that a loop builds", found.size)
            return Datatype(unknown, unknown, None, found.scalar)
        return found

    def _datatypes(self, handles: Vector) -> Datatype:
        world, active = self.state.world, self.state.memory.active
        size: Value = 0
        extent: Value = 0
        scalars = set()
        for handle in world.distinct(handles, active):
            here, found = by_rank(handles.array == handle), self.object(handle, Datatype)
            size, extent = select(here, found.size, size), select(here, found.extent, extent)
            scalars.add(found.scalar)
        return Datatype(size, extent, None, scalars.pop() if len(scalars) == 1 else None)

    def is_current(self, value: Value) -> bool:
        """Whether a value that was kept holds no index of a loop that has since ended."""
        open_indices = {sweep.variable for sweep in self.state.sweeps}
        return all(atom in open_indices for atom in leaves(value) if type(atom) is Index)

    def storage(self, buffer: Value) -> Storage | None:
        place = self.state.memory.locate(buffer)
        return place and place[0].storage

    def forget(self, buffer: Value, count: Value, datatype: Datatype, unknown: Unknown) -> None:
        """Make a receive buffer unknown."""
        size = mul(count, datatype.extent)
        scalar = datatype.scalar and stored(datatype.scalar)
        self.context.access.forget(buffer, size, unknown, scalar)

    def settle(
        self, value: Value, default: Value, what: str, stand_in: str, need: Need = Need.MESSAGES
    ) -> Value:
        """A value for the skeleton: the default, with an assumption, if it cannot be known."""
        if type(value) is not Unknown:
            return self.state.follow(self.state.narrow(value))
        self.state.demand(value, need)
        message = f"the {what} of this {self.title} depends on {cause(value)}; assumed {stand_in}"
        self.context.assume(
            f"unknown-{what}", message, "give what it depends on a value with --set NAME=VALUE"
        )
        return default

    @property
    def title(self) -> str:
        return f"MPI_{self.name.capitalize()}"
