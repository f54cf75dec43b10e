"""Random processor grids, arrays and valid mappings, and affine subscripts that stay in bounds."""

import random
from math import ceil
from typing import NamedTuple

from tests.support.hpf_model import ALIGN_DUMMIES, Align, Distribute, Variable, triplet


class Affine(NamedTuple):
    """An integer expression, and bounds on its values."""

    text: str
    low: int
    high: int


def constant(number):
    return Affine(str(number), number, number)


def combine(offset, *terms):
    """The offset plus each (coefficient, affine)."""
    text, low, high = "", offset, offset
    for factor, term in terms:
        ends = factor * term.low, factor * term.high
        low, high = low + min(ends), high + max(ends)
        if term.text.lstrip("-").isdigit():
            offset += factor * term.low
        elif factor:
            operand = term.text if term.text.isalnum() else f"({term.text})"
            text += "+-"[factor < 0] + (operand if abs(factor) == 1 else f"{abs(factor)}*{operand}")
    text += f"{offset:+}" if offset or not text else ""
    return Affine(text.lstrip("+"), low, high)


def axes(variable):
    return [triplet(bounds, {}) for bounds in variable.bounds]


class Mapper(random.Random):
    """Draws what a program declares. Arrays often share an extent, so that whole ones conform."""

    def __init__(self, seed):
        super().__init__(seed)
        self.ranks = self.pick(1, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6, 6, 6, 8, 9, 12)
        rows = self.choice([k for k in range(2, self.ranks) if self.ranks % k == 0] or [1])
        shapes = [(self.ranks,), (rows, self.ranks // rows), (self.ranks // rows, rows)]
        self.grids = {"p": shapes[0], "q": shapes[1], "r": shapes[2]}
        self.constants = {"n": self.randint(1, 6)}
        self._extent = self.randint(6, 12)

    def pick(self, *options):
        return self.choice(options)

    def chance(self, probability):
        return self.random() < probability

    def shuffled(self, options):
        return self.sample(list(options), len(options))

    def variable(self, name, extents, size, intent=None):
        lows = [self.pick(1, 1, 1, 0, -3, 2) for _ in extents]
        bounds = (f"{low}:{low + n - 1}" for low, n in zip(lows, extents, strict=True))
        return Variable(name, tuple(bounds), size, intent)

    def array(self, name):
        rank = self.pick(1, 1, 2, 2, 2, 3)
        other = (4, 7) if rank == 3 else (5, 20 // rank + 4)
        extents = [self.pick(self._extent, self.randint(*other)) for _ in range(rank)]
        return self.variable(name, extents, self.pick(4, 8))

    def template(self, name):
        return self.variable(name, [self.randint(12, 30) for _ in range(self.pick(1, 2, 2))], 0)

    def fit(self, axis, *terms):
        """The terms and an offset, often small, that keeps them on the axis; or None."""
        bare = combine(0, *terms)
        offsets = range(axis[0] - bare.low, axis[-1] - bare.high + 1)
        near = [offset for offset in offsets if abs(offset) <= 2]
        if not offsets:
            return None
        return combine(self.choice(near if near and self.chance(0.7) else offsets), *terms)

    def scaled(self, axis, index):
        """A subscript that takes a different value for each of the index's; or None."""
        factor = self.pick(1, 1, 1, 1, -1, 2, 2, -2, 3)
        return self.fit(axis, (factor, index)) or self.fit(axis, (1, index))

    def distribution(self, variable):
        rank = len(variable.bounds)
        grid = self.pick("p", "p", "q", "q", "r") if rank > 1 else "p"
        spread = sorted(self.sample(range(rank), len(self.grids[grid])))
        formats = ["*"] * rank
        for axis, processors in zip(spread, self.grids[grid], strict=True):
            formats[axis] = self._format(len(axes(variable)[axis]), processors)
        return Distribute(variable.name, tuple(formats), grid)

    def _format(self, extent, processors):
        if self.chance(0.12):
            cuts = sorted(self.randint(0, extent) for _ in range(processors - 1))
            name = f"sizes{len(self.constants)}"
            self.constants[name] = tuple(map(int.__sub__, [*cuts, extent], [0, *cuts]))
            return f"GEN_BLOCK({name})"
        block = f"BLOCK({ceil(extent / processors) + self.randint(0, 2)})"
        return self.pick(
            "BLOCK", "BLOCK", "BLOCK", block, "CYCLIC", f"CYCLIC({self.randint(2, 4)})"
        )

    def alignment(self, variable, target):
        pairs = zip(ALIGN_DUMMIES, axes(variable), strict=False)
        unused = [Affine(name, axis[0], axis[-1]) for name, axis in pairs]
        unused = self.shuffled(unused) if self.chance(0.5) else unused
        subscripts = []
        for axis in axes(target):
            subscript = self.scaled(axis, unused.pop(0)) if unused and self.chance(0.85) else None
            subscripts.append(
                subscript.text if subscript else self.pick("*", str(self.choice(axis)))
            )
        return Align(variable.name, target.name, tuple(subscripts))

    def mappings(self, variables):
        """The first array is always mapped, and a later one may not be."""
        targets, mappings = [], []
        for variable in variables:
            if not variable.bytes or not targets or self.chance(0.35):
                mappings.append(self.distribution(variable))
            elif any(target.bytes for target in targets) and self.chance(0.2):
                continue
            else:
                mappings.append(self.alignment(variable, self.choice(targets)))
            targets.append(variable)
        return mappings
