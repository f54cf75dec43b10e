"""Finds the position in a mapped array of an element that is reached through any view of it."""

from collections.abc import Sequence

from estimator.hpf.ownership import Array
from estimator.hpf.stretches import line_of
from estimator.hpf.templates import largest
from estimator.polyhedra.relations import at_witness
from estimator.symbolic.algebra import add, floordiv, floormod, mul, near, sub, terms_of
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Index, Poly, Unknown, Value, leaves

Position = tuple[Value, ...]
Steps = tuple[tuple[Value, Value], ...]  # subscripts from 0, each with its stride in bytes


def offset_by(start: Value, steps: Steps) -> Value:
    for index, stride in steps:
        start = add(start, mul(index, stride))
    return start


def contains(array: Array, offset: Value) -> bool:
    ends = [
        extremes(mul(sub(extent, 1), stride), at_witness=True)
        for extent, stride in zip(array.extents, array.strides, strict=True)
    ]
    low, high = sum(min(end[0], 0) for end in ends), sum(max(end[1], 0) for end in ends)
    middle = sum(extremes(sub(near(offset), array.start), at_witness=True)) // 2
    return low <= middle < high + max(array.element, 1)


def multiple(value: Value, unit: Value) -> int | None:
    """The whole number of times that one stride holds another."""
    if Unknown in (type(value), type(unit)) or unit == 0:
        return None
    term, factor = next(iter(terms_of(unit).items()))
    times = floordiv(terms_of(value).get(term, 0), factor)
    return times if type(times) is int and times and mul(unit, times) == value else None


def dimension_of(array: Array, stride: Value) -> tuple[int, int] | None:
    """The dimension along which a stride moves, and by how many elements."""
    for at in reversed(range(len(array.strides))):
        if array.extents[at] != 1 and (times := multiple(stride, array.strides[at])):
            return at, times
    return None


class Positions:
    """Remembers the elements that subscripts named, since sections and arguments start at them."""

    def __init__(self) -> None:
        self._named: dict[object, Position] = {}

    def find(self, array: Array, start: Value, steps: Steps = ()) -> Position:
        """`start` is an offset in the array's storage."""
        offset = offset_by(start, steps)
        if start == array.start and tuple(stride for _, stride in steps) == array.strides:
            position = tuple(index for index, _ in steps)
        else:
            position = self._moved(array, start, steps) or _unravelled(array, offset)
        self._named[array.layout, offset] = position
        return position

    def _moved(self, array: Array, start: Value, steps: Steps) -> Position | None:
        origin = (0,) * len(array.extents) if start == array.start else None
        position = list(origin or self._named.get((array.layout, start), _unravelled(array, start)))
        for index, stride in steps:
            if found := dimension_of(array, stride):
                position[found[0]] = add(position[found[0]], mul(index, found[1]))
            elif index != 0 and not 0 < largest(stride) < array.element:
                return None
        return None if steps and _overflows(position, array.extents) else tuple(position)


def _overflows(position: Sequence[Value], extents: Sequence[Value]) -> bool:
    """Sequence association runs on from the end of one column into the next."""
    return any(
        is_rectangular(at) and largest(sub(at, extent)) >= 0
        for at, extent in zip(position[:-1], extents, strict=False)
    )


def is_rectangular(value: Value) -> bool:
    """Whether its bounds are values that it takes."""
    if type(value) is not Poly:
        return type(value) is int
    indices = [atom for atom in value.leaves if type(atom) is Index]
    is_box = not any(type(atom) is Index for index in indices for atom in leaves(index.trips))
    return is_box and all(line_of(at_witness(value), index) for index in indices)


def _unravelled(array: Array, offset: Value) -> Position:
    rest, position = sub(offset, array.start), list[Value]([0] * len(array.strides))
    for at in sorted(range(len(position)), key=lambda at: -abs(largest(array.strides[at]))):
        if array.extents[at] != 1:
            position[at] = floordiv(rest, array.strides[at])
            rest = floormod(rest, array.strides[at])
    return tuple(position)
