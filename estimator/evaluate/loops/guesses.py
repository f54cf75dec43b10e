"""Guesses at what a cell holds in each iteration of a loop."""

from __future__ import annotations

from math import isfinite
from typing import NamedTuple

from estimator.symbolic.algebra import add, apply, mul
from estimator.symbolic.values import Apply, Poly, Value


class Stride(NamedTuple):
    """An integer that moves by a step."""

    start: Value
    step: Value
    tries: int = 0
    periodic: bool = False  # its first two values were plain, so it may be going round

    def at(self, number: Value) -> Value:
        return add(self.start, mul(self.step, number))


class Accumulation(NamedTuple):
    """A real of `size` bytes to which each iteration adds `step`, so many `times`."""

    start: float
    step: float
    size: int
    times: int = 1
    tries: int = 0

    @classmethod
    def between(cls, before: Value, now: Value, size: int) -> Accumulation | None:
        """A first guess. Its step has been rounded, and `as_in` finds the true one."""
        if type(before) is float and type(now) is float and isfinite(now - before):
            return cls(before, now - before, size)
        return None

    def at(self, number: Value) -> Value:
        return apply("faccumulate", self.start, self.step, self.size, mul(number, self.times))

    def as_in(self, current: Value, now: Value) -> Accumulation | None:
        """The guess under which an iteration takes `current` to `now`, if there is one."""
        steps = []
        while now != current:
            if (addition := _addition(now, self.size)) is None:
                return None
            now, step = addition
            steps.append(step)
        return self._replace(step=steps[0], times=len(steps)) if len(set(steps)) == 1 else None


def _addition(value: Value, size: int) -> tuple[Value, float] | None:
    """What a constant was last added to, and that constant."""
    atom = value.atom if type(value) is Poly else None
    if size == 4:
        is_rounded = type(atom) is Apply and atom.name == "fsingle"
        return _addition(atom.args[0], 8) if type(atom) is Apply and is_rounded else None
    match atom:
        case Apply(name="fadd", args=(total, float(step)) | (float(step), total)):
            return total, step
        case Apply(name="fsub", args=(total, float(step))):
            return total, -step
    return None
