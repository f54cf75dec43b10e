"""Small skeletons for the time models, and a machine with round figures to run them on."""

from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from estimator.diagnostics import Span
from estimator.machine.loading import load
from estimator.network.timing import predict
from estimator.skeleton.nodes import (
    Access,
    Compute,
    If,
    Loop,
    Operations,
    Region,
    Scope,
    Skeleton,
    Storage,
)
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Index, by_rank, poly

HERE = Span("a.c", 1)
_numbers = count(1)


@cache
def round_machine():
    return load(str(Path(__file__).with_name("round.yaml")))


def each(values):
    return by_rank(np.array(list(values)))


def array(*shape):
    """A page-aligned C array of doubles. Calling it with subscripts gives an access."""
    storage = Storage(next(_numbers), 8 * int(np.prod(shape)), 4096)

    def element(*subscripts, write=False, indirect=False):
        offset = 0
        for extent, subscript in zip(shape, subscripts, strict=True):
            offset = add(mul(offset, extent), subscript)
        return Access(storage, mul(offset, 8), 8, write, f"a{storage.number}", indirect)

    return element


def block(*accesses, **operations):
    return Compute(Operations(**operations), accesses)


def loop(trips, body, **hints):
    """`body` takes the index, and gives a node or a list of them."""
    index = Index.of(next(_numbers), 0, trips)
    nodes = body(poly(index))
    nodes = tuple(nodes) if isinstance(nodes, list) else (nodes,)
    return Scope(Region("loop", "main", HERE, **hints), (Loop(index, nodes),))


def routine(*body):
    return Scope(Region("routine", "f", HERE), body)


def timed(*body, ranks=1, per_node=1, threads=1, machine=None):
    skeleton = Skeleton(ranks, body)
    return predict(skeleton, machine or round_machine(), threads, per_node, lambda _: None)


def addresses(body, at):
    """The trace of a block. Storages lie an odd number of pages apart."""
    for node in body:
        match node:
            case Compute():
                columns = [
                    evaluate(a.offset, at) + a.storage.number * 4096 * 1031 for a in node.accesses
                ]
                columns = np.broadcast_arrays(*columns, *at.values())[: len(columns)]
                yield np.stack(columns, axis=-1).ravel()
            case Scope():
                yield from addresses(node.body, at)
            case If() if all(evaluate(condition, at) for condition in node.conditions):
                yield from addresses(node.body, at)
            case Loop(index=index, body=(Compute(),)):
                yield from addresses(node.body, {**at, index: np.arange(evaluate(index.trips, at))})
            case Loop(index=index):
                for value in range(evaluate(index.trips, at)):
                    yield from addresses(node.body, {**at, index: value})
