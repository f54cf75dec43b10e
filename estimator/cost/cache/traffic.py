"""What each block of one rank moves through the caches and the TLB: the cache model's result."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from estimator.cost.cache import origins
from estimator.cost.cache.eviction import Caches, share_of
from estimator.cost.cache.misses import Reference, analyse
from estimator.cost.steps import Step
from estimator.machine.schema import Machine
from estimator.symbolic.values import Array

# Rows of an array's table, whose columns are levels. The first three add up to its misses.
FIRST_TOUCH, CAPACITY, CONFLICT, WRITE_BACKS = range(4)
_PATTERNS = {"streamed": 0, "strided": 1, "scattered": 2}


class Traffic(NamedTuple):
    """Lines in a mean run of a block, by level from L1 out.

    Of the `misses`, `strided` ones jump a constant distance of more than a line, and data decide
    where `scattered` ones fall; the rest are streamed. `write_backs` leave a level dirty.
    `tlb_misses` includes the `new_pages`, which nothing has touched before. `arrays` has a table
    for each array, under its name in the block.
    """

    misses: Sequence[float]
    strided: Sequence[float]
    scattered: Sequence[float]
    write_backs: Sequence[float]
    tlb_misses: float = 0.0
    new_pages: float = 0.0
    arrays: Mapping[str, Array] = {}

    @classmethod
    def streaming(cls, misses: Sequence[float]) -> "Traffic":
        """Reads in order, of which nothing more is known."""
        nothing = [0.0] * len(misses)
        return cls(misses, nothing, nothing, nothing)


def caches_of(machine: Machine, busy: float, threads: int, line: int) -> Caches:
    """What so many threads have of the levels with this line, if `busy` run on each core."""
    levels = [share_of(one, busy, threads) for one in machine.caches.values() if one.line == line]
    entries = machine.tlb.entries * threads / max(1.0, busy)
    return Caches(tuple(levels), machine.tlb.page, max(1, round(entries)))


def traffic_per_run(
    program: Step, rank: int, machine: Machine, busy: float, threads: int
) -> dict[Step, Traffic]:
    """For each block that a rank of so many threads runs, with `busy` threads on each core."""
    lines = [cache.line for cache in machine.caches.values()]
    analyses = {
        line: analyse(program, rank, *(caches_of(machine, busy, n, line) for n in (1, threads)))
        for line in dict.fromkeys(lines)
    }
    first = analyses[lines[0]]
    references = list(first.charges)
    if not references:
        return {block: Traffic.streaming([0.0] * len(lines)) for block in first.runs}
    charges = np.array(list(first.charges.values()))
    table = np.zeros((len(references), 4, len(lines)))
    for line, analysis in analyses.items():
        amounts = charges if analysis is first else _matched(references, analysis.charges)
        chosen = [at for at, one in enumerate(lines) if one == line]
        table[:, FIRST_TOUCH, chosen] = amounts[:, origins.FIRST_TOUCH, None]
        by_level = amounts[:, origins.CAPACITY :].reshape(-1, len(chosen), origins.PER_LEVEL)
        table[:, CAPACITY:, chosen] = by_level.transpose(0, 2, 1)
    _limit(table, lines)
    for at, cache in enumerate(machine.caches.values()):
        # The lines that a level holds at the end are never written back.
        level = share_of(cache, busy, threads)
        fetched = table[:, :WRITE_BACKS, at].sum()
        table[:, WRITE_BACKS, at] *= 1 - level.capacity / max(fetched, level.capacity)
    return _by_block(references, table, charges[:, [origins.TLB, origins.NEW_PAGES]], first.runs)


def _matched(references: list[Reference], charges: dict[Reference, list[float]]) -> Array:
    """Charges at another line size, where a reference may have another pattern."""
    rows = {reference: at for at, reference in enumerate(references)}
    near = {reference[:2]: at for reference, at in rows.items()}
    amounts = np.zeros((len(references), len(next(iter(charges.values())))))
    for reference, charge in charges.items():
        if (at := rows.get(reference, near.get(reference[:2]))) is not None:
            amounts[at] += charge
    return amounts


def _limit(table: Array, lines: list[int]) -> None:
    """A level is only asked for what the one above it missed."""
    for at in range(1, len(lines)):
        above, here = table[:, :WRITE_BACKS, at - 1 : at + 1].sum(axis=1).T
        asked = above * ceil(lines[at - 1] / lines[at])
        again = here - table[:, FIRST_TOUCH, at]
        excess = np.clip(here - asked, 0, again)
        table[:, CAPACITY:, at] *= (1 - excess / np.maximum(again, 1e-300))[:, None]


def _by_block(
    references: list[Reference], table: Array, pages: Array, runs: dict[Step, float]
) -> dict[Step, Traffic]:
    numbers = {block: at for at, block in enumerate(runs)}
    blocks = np.array([numbers[reference.block] for reference in references])
    patterns = np.array([_PATTERNS[reference.pattern] for reference in references])
    counts = np.maximum(list(runs.values()), 1e-300)[blocks]
    table = table / counts[:, None, None]
    sums, paged = np.zeros((len(runs), 4, table.shape[2])), np.zeros((len(runs), 2))
    np.add.at(sums, (blocks, patterns), table[:, :WRITE_BACKS].sum(axis=1))
    sums[:, 0] = sums[:, :3].sum(axis=1)
    np.add.at(sums[:, 3], blocks, table[:, WRITE_BACKS])
    np.add.at(paged, blocks, pages / counts[:, None])
    arrays: dict[Step, dict[str, Array]] = {block: {} for block in runs}
    for (block, name, _), rows in zip(references, table, strict=True):
        known = arrays[block]
        known[name] = known[name] + rows if name in known else rows
    return {
        block: Traffic(misses, strided, scattered, written, again + new, new, arrays[block])
        for (block, count), (misses, strided, scattered, written), (again, new) in zip(
            runs.items(), sums.tolist(), paged.tolist(), strict=True
        )
        if count > 0
    }
