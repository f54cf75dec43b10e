"""What changes from one iteration to the next, and what each iteration needs of earlier ones.

A value passes to the next iteration in a register unless a store on its way might overlap its
place. Then it goes through memory, and waits for the store to be forwarded.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from estimator.cost.core.flow import Flow, Instruction
from estimator.cost.core.places import Place

MAX_DISTANCE = 8  # iterations; a longer recurrence is no limit

_ALWAYS_CHANGING = frozenset({"fresh", "call", "store", "branch", "test"})
_STEPS = frozenset({"add", "sub", "element", "convert"})


class Carried(NamedTuple):
    """The value comes from `source`, so many iterations earlier."""

    source: Instruction
    distance: int
    in_memory: bool


class Dependences:
    """`executed` is what is left in the loop once invariants and subscripts have gone."""

    def __init__(self, flow: Flow, *, is_innermost: bool) -> None:
        self._instructions = flow.instructions
        self._order = {one: at for at, one in enumerate(flow.instructions)}
        self.stores = [
            (one, one.place) for one in flow.instructions if one.op == "store" and one.place
        ]
        self.loads = [
            (one, one.place) for one in flow.instructions if one.op == "load" and one.place
        ]
        self._stored: dict[Hashable, tuple[Place, int, int]] = {}  # by family, first and last
        self._on_path: dict[Hashable, list[tuple[Instruction, Place]]] = {}
        for store, place in self.stores:
            at = self._order[store]
            first = self._stored.get(place.family, (place, at))[1]
            self._stored[place.family] = place, first, at
            self._on_path.setdefault(place.motion.path, []).append((store, place))
        self._last_loads = {(place.family, place.motion.start): one for one, place in self.loads}
        self._read = {place.family: place for _, place in self.loads}
        self.calls = not is_innermost or any(one.op == "call" for one in flow.instructions)
        self.carried: dict[Instruction, Carried] = {}
        self.changing: set[Instruction] = set()
        self.from_data: set[Instruction] = set()  # changing, and not by counters alone
        self.counters = {
            entry for entry, last in flow.locals.items() if self._counts(entry, last, flow)
        }
        if is_innermost:
            self._carry(flow)
        self._find_changes(flow)
        self.executed = self._live(flow)

    def stride(self, access: Instruction) -> int | None:
        """In bytes; None if data or arithmetic decide each address."""
        assert access.place is not None
        address = access.args[access.op == "store" :]
        if not self.from_data.isdisjoint(address):
            return None
        stride = access.place.motion.stride
        return access.type.size if stride == 0 and not self.changing.isdisjoint(address) else stride

    def is_exposed(self, place: Place, after: int = -1, before: int | None = None) -> bool:
        """Whether a place may be changed after one position or before another, round the loop."""
        return self.calls or any(
            place.may_overlap(other)
            for other, first, last in self._stored.values()
            if last > after or (before is not None and first < before)
        )

    def is_reloaded(self, load: Instruction, place: Place) -> bool:
        """Whether no other load had this value in the last iteration, and could keep it."""
        start, stride = place.motion.start, place.motion.stride
        earlier = self._last_loads.get((place.family, start + stride)) if stride else None
        return earlier is None or self.is_exposed(place, self._order[earlier], self._order[load])

    def longest(self, latency: Callable[[Instruction], float]) -> tuple[float, float]:
        """The longest path through one iteration, and what each further iteration adds to it."""
        delays = {one: latency(one) * one.weight for one in self.executed}
        links = {one: link for one, link in self.carried.items() if one in delays}
        span = 2 * max((link.distance for link in links.values()), default=0)
        history: list[dict[Instruction, float]] = []
        for _ in range(2 * span + 1):
            ready: dict[Instruction, float] = {}
            for one, delay in delays.items():
                start = max([ready[arg] for arg in one.args if arg in ready], default=0.0)
                if (link := links.get(one)) and link.distance <= len(history):
                    start = max(start, history[-link.distance].get(link.source, 0.0))
                ready[one] = start + delay
            history.append(ready)
        depth = max(history[0].values(), default=0.0)
        if not links:
            return depth, 0.0
        return depth, max(history[-1][one] - history[span][one] for one in links) / span

    def chases(self) -> bool:
        """Whether a recurrence passes through a load at a place that data decide."""
        loads = {load for load, _ in self.loads if self.stride(load) is None}
        return bool(loads and self.carried) and self.longest(loads.__contains__)[1] > 0

    def _counts(self, entry: Instruction, last: Instruction, flow: Flow) -> bool:
        """Whether an integer or pointer moves by a fixed step."""
        if entry.type.kind in ("real", "complex"):
            return False
        while last.op in _STEPS:
            if any(
                arg.op not in ("constant", "entry") or arg in flow.locals for arg in last.args[1:]
            ):
                return False
            last = last.args[0]
        return last is entry

    def _carry(self, flow: Flow) -> None:
        for entry, last in flow.locals.items():
            if entry not in self.counters:
                self.carried[entry] = Carried(last, 1, False)
        for load, place in self.loads:
            if found := min(self._writers(place), key=lambda pair: pair[0], default=None):
                distance, store = found
                exposed = self.is_exposed(place, self._order[store], self._order[load])
                self.carried[load] = Carried(store.args[0], distance, exposed or distance > 1)

    def _writers(self, place: Place) -> Iterator[tuple[int, Instruction]]:
        """The stores of earlier iterations to a place, the last first, each with its distance."""
        path, start, stride = place.motion
        for store, other in reversed(self._on_path.get(path, ())):
            if stride is not None:
                ahead = other.motion.start - start
                if stride == ahead == 0:
                    yield 1, store
                elif stride and ahead % stride == 0 and 0 < ahead // stride <= MAX_DISTANCE:
                    yield ahead // stride, store

    def _find_changes(self, flow: Flow) -> None:
        changing, from_data = self.changing, self.from_data
        for one in self._instructions:
            if one.op == "load" and one.place:
                moves = one.place.motion.stride != 0 or not changing.isdisjoint(one.args)
                if moves and one.place.motion.stride == 0:
                    self.carried.pop(one, None)  # data choose another place each time
                if moves or one in self.carried or self.is_exposed(one.place):
                    changing.add(one)
                if moves or one in self.carried:
                    from_data.add(one)
            elif (
                one in flow.locals
                or one.op in _ALWAYS_CHANGING
                or not changing.isdisjoint(one.args)
            ):
                changing.add(one)
                if one in self.carried or one.op == "call" or not from_data.isdisjoint(one.args):
                    from_data.add(one)

    def _is_sunk(self, store: Instruction, place: Place) -> bool:
        """Whether one store after the loop does for all."""
        return (
            self.stride(store) == 0
            and not self.is_exposed(place)
            and not any(place.may_overlap(other) for other in self._read.values())
        )

    def _live(self, flow: Flow) -> list[Instruction]:
        waiting = [*flow.results, *(link.source for link in self.carried.values())]
        waiting += [s.args[0] if self._is_sunk(s, place) else s for s, place in self.stores]
        for one in self._instructions:
            if one.op in ("branch", "call") or (one.op == "test" and one in self.from_data):
                waiting.append(one)
        live: set[Instruction] = set()
        while waiting:
            if (one := waiting.pop()) in self.changing and one not in live:
                live.add(one)
                # The addresses of even steps come from the loop's counters.
                is_even = one.place is not None and self.stride(one) is not None
                waiting += one.args[: one.op == "store"] if is_even else one.args
        return [one for one in self._instructions if one in live]
