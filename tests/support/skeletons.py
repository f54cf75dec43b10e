"""Random programs as plain trees, built into skeletons or run rank by rank for their counts."""

from collections import Counter

from hypothesis import strategies as st

from estimator.diagnostics import Span
from estimator.skeleton.nodes import (
    Collective,
    Communicator,
    Compute,
    If,
    Loop,
    Operations,
    Region,
    Scope,
    Send,
    Skeleton,
    Trip,
)
from estimator.symbolic.values import Index, poly
from tests.support.nests import RANKS, build, numbers, outer_scope, run, trip_counts, truths

HERE = Span("a.c", 1)
WORLD = Communicator(0, RANKS, 0)
# Few regions, so that they often enclose themselves.
LOOPS = [Region("loop", "f", Span("a.c", line)) for line in (10, 20, 30)]
ROUTINES = [Region("routine", name, HERE) for name in "fg"]


def flops(count, *accesses, varies=False):
    return Compute(Operations(add=count), accesses, varies)


def send(peer, size, **more):
    return Send(HERE, WORLD, peer, 0, size, "send", **more)


def source_loop(region, index, *body, assumed=False):
    return Scope(region, (Loop(index, (Trip(), *body), assumed),))


@st.composite
def programs(draw, inputs=("rank",), chances=False, depth=0, room=4):
    names = (*inputs, *(f"i{at}" for at in range(depth)))
    kinds = ["flops", "send", "barrier"]
    kinds += ["if", "call", *["loop"] * 3 * (depth < 3)] * (room > 0)
    block = []
    for kind in draw(st.lists(st.sampled_from(kinds[::-1]), min_size=1, max_size=2)):
        body = programs(inputs, chances, depth + (kind == "loop"), room - 1)
        fields = {
            "flops": (st.integers(1, 5),),
            "send": (numbers(names), trip_counts(names)),
            "barrier": (),
            "if": (truths(names, chances=chances), body),
            "call": (st.integers(0, 1), body),
            "loop": (st.integers(0, 2), trip_counts(names), body),
        }
        block.append((kind, *map(draw, fields[kind])))
    return block


def skeleton_of(program, **inputs):
    symbols = tuple((name, value.atom.witness) for name, value in inputs.items())
    body = _built(program, outer_scope(**inputs), 0)
    return Skeleton(RANKS, body, (*LOOPS, *ROUTINES), symbols=symbols)


def _built(block, scope, depth):
    return tuple(_node(statement, scope, depth) for statement in block)


def _node(statement, scope, depth):
    match statement:
        case "flops", count:
            return flops(count)
        case "send", peer, size:
            return send(build(peer, scope), build(size, scope))
        case "if", condition, body:
            return If((build(condition, scope),), _built(body, scope, depth))
        case "call", at, body:
            return Scope(ROUTINES[at], _built(body, scope, depth))
        case "loop", at, trips, body:
            index = Index.of(at, depth, build(trips, scope))
            inner = _built(body, {**scope, f"i{depth}": poly(index)}, depth + 1)
            return source_loop(LOOPS[at], index, *inner)
    return Collective(HERE, "barrier", WORLD, 0)


def executed(program, scope):
    """The counts of one rank, by region (None for the program) and name."""
    counts = Counter()

    def execute(block, scope, depth, within):
        for statement in block:
            charges = {}
            match statement:
                case "flops", count:
                    charges = {"flops": count}
                case "send", peer, size if run(peer, scope) >= 0:
                    charges = {"messages": 1, "bytes": run(size, scope)}
                case ("barrier",):
                    charges = {"barrier": 1}
                case "if", condition, body if run(condition, scope):
                    execute(body, scope, depth, within)
                case "call", at, body:
                    counts[ROUTINES[at], "entries"] += 1
                    execute(body, scope, depth, within | {ROUTINES[at]})
                case "loop", at, trips, body:
                    counts[LOOPS[at], "entries"] += 1
                    for value in range(run(trips, scope)):
                        counts[LOOPS[at], "iterations"] += 1
                        inner = {**scope, f"i{depth}": value}
                        execute(body, inner, depth + 1, within | {LOOPS[at]})
            for name, amount in charges.items():
                for region in within:
                    counts[region, name] += amount

    execute(program, scope, 0, {None})
    return counts
