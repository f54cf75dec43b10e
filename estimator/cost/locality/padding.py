"""Layouts that spread a nest's lines over the sets: longer rows, or staggered arrays."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from estimator.cost.locality.findings import listed
from estimator.cost.locality.headers import header_of
from estimator.cost.locality.nests import accesses_in, below, with_accesses
from estimator.cost.locality.trials import Candidate
from estimator.cost.steps import Step
from estimator.evaluate.survey import walk
from estimator.ir import nodes as ir
from estimator.skeleton.nodes import Access, Block, Compute, Loop
from estimator.symbolic.algebra import add, from_terms, terms_of
from estimator.symbolic.values import Index


def paddings(
    nest: Block, loop: Step, rank: int, arrays: Sequence[str], line: int
) -> Iterator[Candidate]:
    """For these arrays of a loop's nest. Whole lines come first, since they keep rows aligned."""
    steps = below(loop, rank)
    code = {id(one): one for step in steps if type(step.node) is Compute for one in step.node.code}
    elements = [node for node in walk(*code.values()) if type(node) is ir.Element]
    pitches = {
        name: _pitch(nest, name, line, _along_rows(steps, elements, name)) for name in arrays
    }
    if pitch := next(filter(None, pitches.values()), None):
        names = [name for name in arrays if pitches[name] == pitch]
        size = max(one.size for one in accesses_in(nest) if one.name in names)
        for more in dict.fromkeys((*(size * -(-n * line // size) for n in (1, 3)), size)):
            change = (
                f"pad the rows of {listed(names, len(names))} from {pitch:,} to {pitch + more:,}"
                " bytes"
            )
            yield Candidate(_padded(nest, names, pitch, more), change)
    for step in (line, 4 * line) if len(arrays) > 1 else ():
        change = f"start each of {listed(arrays)} {step} bytes later in a page than the last"
        yield Candidate(_staggered(nest, arrays, step), change)


def _along_rows(steps: Sequence[Step], elements: Sequence[ir.Element], name: str) -> set[Hashable]:
    """The owners of the loops whose counters are in an array's fastest subscript."""
    counters: set[ir.Expr] = set()
    for node in elements:
        if node.name == name and len(node.subscripts) > 1:
            # Only Fortran has strides that are not constant for its fastest subscript, the first.
            fixed = [(s.stride.value, s) for s in node.subscripts if type(s.stride) is ir.Const]
            fastest = min(fixed, key=lambda one: one[0])[1] if fixed else node.subscripts[0]  # type: ignore[arg-type,return-value]
            counters.update(one.address for one in walk(fastest.index) if type(one) is ir.Load)
    found = set()
    for step in steps:
        header = header_of(step.place.region.source) if step.place.region else None
        if type(step.node) is Loop and header and header.counter in counters:
            found.add(step.node.index.owner)
    return found


def _pitch(nest: Block, name: str, line: int, along_rows: Collection[Hashable]) -> int | None:
    """The least long stride of a loop in an array or, if none, distance between its uses."""
    accesses = [one for one in accesses_in(nest) if one.name == name]
    if any(one.indirect for one in accesses):
        return None
    strides, starts = [], set()
    for access in accesses:
        for term, factor in terms_of(access.offset).items():
            if type(factor) is int and len(term) == 1 and type(term[0]) is Index:
                strides += [abs(factor)] * (term[0].owner not in along_rows)
        starts.add(_start(access))
    gaps = [high - low for low, high in pairwise(sorted(starts))]
    for distances in (strides, gaps):
        if far := [one for one in distances if one >= 2 * line]:
            # A diagonal's stride is a row and an element; the row is the rounder number.
            return max((one for one in far if one < min(far) + line), key=lambda one: one & -one)
    return None


def _start(access: Access) -> int:
    start = terms_of(access.offset).get((), 0)
    assert type(start) is int
    return start


def _padded(nest: Block, names: Collection[str], pitch: int, more: int) -> Block:
    """With rows of `pitch` bytes made longer, in the arrays of these names."""
    grown = {one.storage.number for one in accesses_in(nest) if one.name in names}

    def moved(access: Access) -> Access:
        storage = access.storage
        if storage.number in grown and type(storage.size) is int:
            storage = replace(storage, size=storage.size + (storage.size // pitch + 1) * more)
        terms = dict(terms_of(access.offset))
        for term, factor in terms.items() if access.name in names else ():
            assert type(factor) is int
            terms[term] = factor + (factor + pitch // (2 if term else 4)) // pitch * more
        return replace(access, storage=storage, offset=from_terms(terms))

    return with_accesses(nest, moved)


def _staggered(nest: Block, names: Collection[str], step: int) -> Block:
    """With each of these arrays starting `step` bytes further on than the one before."""
    shifts = {name: at * step for at, name in enumerate(names)}
    return with_accesses(
        nest, lambda one: replace(one, offset=add(one.offset, shifts.get(one.name, 0)))
    )
