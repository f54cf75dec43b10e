"""Folds a sequence of iterations into loops over its repeating stretches.

Iterations are numbered by equality; then, from left to right, the period that covers the most is
taken. Folding the result again finds repeats of repeats, such as output every 1,000 steps.
"""

from collections.abc import Hashable, Sequence
from itertools import chain

from estimator.skeleton.nodes import Block, Loop
from estimator.symbolic.values import Index

MAX_PERIOD = 16


def fold(iterations: Sequence[Block], owner: Hashable) -> Block:
    """One block that means the same as the iterations in turn. New indices get this owner."""
    level = 0
    while len(folded := _fold_once(iterations, owner, level)) < len(iterations):
        iterations, level = folded, level + 1
    return tuple(chain.from_iterable(iterations))


def _fold_once(iterations: Sequence[Block], owner: Hashable, level: int) -> list[Block]:
    numbers: dict[Block, int] = {}
    kinds = [numbers.setdefault(block, len(numbers)) for block in iterations]
    folded: list[Block] = []
    at = 0
    while at < len(kinds):
        period, repeats = _longest_repeat(kinds, at)
        body = tuple(chain.from_iterable(iterations[at : at + period]))
        index = Index.of(owner, -1 - level, repeats)
        folded.append((Loop(index, body),) if repeats > 1 and body else body)
        at += period * repeats
    return folded


def _longest_repeat(kinds: list[int], start: int) -> tuple[int, int]:
    best = 1, 1
    for period in range(1, MAX_PERIOD + 1):
        end = start + period
        while end < len(kinds) and kinds[end] == kinds[end - period]:
            end += 1
        repeats = (end - start) // period
        if repeats > 1 and period * repeats > best[0] * best[1]:
            best = period, repeats
    return best
