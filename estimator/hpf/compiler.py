"""Takes the sequential skeleton of an HPF program to the one that its processors run."""

from collections.abc import Sequence
from dataclasses import replace

from estimator.diagnostics import Diagnostic, InputError
from estimator.hpf import homes, transfers
from estimator.hpf.blocks import TooLongError, under
from estimator.hpf.local import Memories
from estimator.hpf.ownership import own_rank
from estimator.hpf.records import Compiled, Pieces, Record, Run
from estimator.hpf.regions import Regions
from estimator.hpf.spmd import Program
from estimator.hpf.tree import Part, grow
from estimator.skeleton.nodes import Block, If, Loop, Node, Scope, Trip
from estimator.symbolic.algebra import eq
from estimator.symbolic.values import Value


def compiled(body: Sequence[Record], run: Run) -> Compiled:
    parts, regions, memories = grow(body), Regions(run), Memories(run.ranks)
    homes.assign(parts, run, regions)
    transfers.add(parts, run, regions, memories)
    sequential = _loops(parts[0], eq(own_rank(run.ranks), 0))
    try:
        program = Program(parts, run, memories)
    except TooLongError:
        message = "the subscripts of this HPF program are too intricate to tell their owners"
        raise InputError(Diagnostic("too-intricate", message, parts[-1].span)) from None
    return Compiled(program.body, sequential, tuple(regions.found.values()))


def _loops(part: Part, counts: Value) -> Block:
    """One processor `counts` the trips, but each its own in a routine that sees local sizes."""
    counts = 1 if any(type(child.node) is Pieces for child in part.children) else counts
    nodes: list[Node] = []
    for child in part.children:
        body = _loops(child, counts)
        if isinstance(child.node, Loop | If | Scope):
            nodes += [replace(child.node, body=body)] if body else []
        else:
            nodes += under([counts], [child.node]) if type(child.node) is Trip else body
    return tuple(nodes)
