"""The steps of collective algorithms: whom a member sends to and receives from, and how much.

An algorithm is a few phases, and a phase so many steps. Members count from the root. Phases that
need a power of two run on that many members, after FOLD has paired off the first of the others.
"""

from __future__ import annotations

from estimator.network.core.codes import (
    BATCH,
    BRUCK_EXCHANGE,
    BRUCK_GATHER,
    COLLECT,
    DISSEMINATION,
    DOUBLING,
    FAR_HALVING,
    FOLD,
    GATHER,
    HALVING,
    LINEAR_IN,
    LINEAR_OUT,
    NEAR_GATHER,
    NEIGHBOURS,
    NOBODY,
    PAIRWISE,
    PAIRWISE_SUM,
    REGATHER,
    RING,
    SCAN,
    SCATTER,
    SCATTERED,
    TREE_DOWN,
    TREE_UP,
    UNFOLD,
)
from estimator.network.core.native import Bool, Int, cython


@cython.final
@cython.cclass
class Schedule:
    """After `plan`, a step's sides; the bytes sent; whether the receiver `combines` them with its
    own; and whether the member `waits` here for all its steps so far."""

    members: Int
    volume: Int  # the whole vector
    degree: Int
    depth: Int  # of a tree over all the members
    even_depth: Int  # of one over a power of two of them
    to: Int
    source: Int
    size: Int
    combines: Bool
    waits: Bool

    def __init__(self) -> None:
        self.members = self.degree = 0

    @cython.cfunc
    def prepare(self, members: Int, volume: Int, degree: Int) -> None:
        self.volume, self.degree = volume, degree
        if members != self.members:
            self.members, self.depth = members, 0
            while members > self._bit(self.depth):
                self.depth += 1
            self.even_depth = self.depth if members == self._bit(self.depth) else self.depth - 1

    @cython.cfunc
    def _bit(self, place: Int) -> Int:
        one: Int = 1
        return one << place

    @cython.cfunc
    def steps(self, phase: Int, member: Int) -> Int:
        if phase in (FOLD, UNFOLD):
            return self.depth - self.even_depth
        if DOUBLING <= phase <= NEAR_GATHER:
            return self.even_depth
        if phase < RING:
            return self.depth
        if phase == NEIGHBOURS:
            return self.degree
        return 1 if phase >= LINEAR_IN and member > 0 else self.members - 1

    @cython.cfunc
    def _blocks(self, count: Int) -> Int:
        return (self.volume + self.members - 1) // self.members * count

    @cython.cfunc
    def plan(self, phase: Int, member: Int, step: Int) -> None:
        self.to = self.source = NOBODY
        self.size, self.waits = self.volume, True
        self.combines = phase in (TREE_UP, FOLD, DOUBLING, HALVING, FAR_HALVING, SCAN, PAIRWISE_SUM)
        if TREE_DOWN <= phase <= GATHER:
            self._tree(phase, member, step)
        elif FOLD <= phase <= NEAR_GATHER:
            self._paired(phase, member, step)
        elif phase == SCAN:
            if member ^ self._bit(step) < self.members:
                self.to = self.source = member ^ self._bit(step)
        elif phase in (LINEAR_IN, LINEAR_OUT):
            other: Int = 0 if member else step + 1
            if (phase == LINEAR_IN) == (member == 0):
                self.source = other
            else:
                self.to = other
            self.waits = member > 0 or other == self.members - 1
        else:
            self._shifted(phase, member, step)

    @cython.cfunc
    def _tree(self, phase: Int, member: Int, step: Int) -> None:
        down: Bool = phase in (TREE_DOWN, SCATTER)
        reach: Int = self._bit(self.depth - 1 - step if down else step)
        place: Int = member & (2 * reach - 1)
        child: Int = member + reach - place
        if (place != 0 and place != reach) or child >= self.members:
            return
        if down == (place == 0):
            self.to = member ^ reach
        else:
            self.source = member ^ reach
        if phase in (SCATTER, GATHER):
            self.size = self._blocks(min(reach, self.members - child))

    @cython.cfunc
    def _paired(self, phase: Int, member: Int, step: Int) -> None:
        spare: Int = self.members - self._bit(self.even_depth)
        if phase in (FOLD, UNFOLD):
            if member < 2 * spare and (member & 1 == 1) == (phase == FOLD):
                self.to = member ^ 1
            elif member < 2 * spare:
                self.source = member ^ 1
            return
        if member < 2 * spare and member & 1:
            return
        own: Int = member >> 1 if member < 2 * spare else member - spare
        from_far: Bool = phase in (REGATHER, COLLECT, FAR_HALVING)
        reach: Int = self._bit(self.even_depth - 1 - step if from_far else step)
        other: Int = own ^ reach
        self.to = self.source = 2 * other if other < spare else other + spare
        if phase in (HALVING, FAR_HALVING):
            self.size = self.volume >> (step + 1)
        elif phase != DOUBLING:
            self.size = self.volume >> (self.even_depth - step)
        if phase == COLLECT:
            if not reach <= own < 2 * reach:
                self.to = NOBODY
            if own >= reach:
                self.source = NOBODY

    @cython.cfunc
    def _shifted(self, phase: Int, member: Int, step: Int) -> None:
        members: Int = self.members
        shift: Int = step + 1 if phase >= RING else self._bit(step)
        if phase == DISSEMINATION:
            self.size = 0
        elif phase == BRUCK_GATHER:
            self.size, shift = self._blocks(min(shift, members - shift)), members - shift
        elif phase == BRUCK_EXCHANGE:
            with_bit: Int = members // (2 * shift) * shift + max(members % (2 * shift) - shift, 0)
            self.size = self._blocks(with_bit)
        elif phase == NEIGHBOURS:
            shift = (step // 2 + 1) * (-1 if step & 1 else 1) % members
            self.size = self.volume // self.degree
            self.waits = (step + 1) % BATCH == 0 or step == self.degree - 1
        else:
            self.size = self._blocks(1)
            if phase == RING:
                shift = 1
            elif phase == SCATTERED:
                self.waits = shift % BATCH == 0 or shift == members - 1
        if phase == PAIRWISE and self.depth == self.even_depth:
            self.to = self.source = member ^ shift
        else:
            self.to = member + shift if member + shift < members else member + shift - members
            self.source = member - shift if member >= shift else member - shift + members
