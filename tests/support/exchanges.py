"""Skeletons that communicate, random ones among them, and runs of them with a given effort."""

import numpy as np

from estimator.cost.computation import Computation, Placement
from estimator.cost.steps import lower
from estimator.network.fabric import fabric_of
from estimator.network.observations import Observations
from estimator.network.programs import lowering
from estimator.network.programs.execution import Effort, execute
from estimator.skeleton.nodes import Collective, Communicator, If, Recv, Send, Skeleton, Wait
from estimator.symbolic.algebra import eq, floormod
from tests.support.timed import HERE, block, each, loop, round_machine

SHORT_CUTS = Effort(in_full=0, budget=400_000)
CAPACITY = 10**9


def world(ranks):
    return Communicator(0, ranks, each(range(ranks)))


def send(peer, size, slot=None, tag=0):
    return Send(HERE, world(1), peer, tag, size, "send", slot)


def recv(peer, slot=None, tag=0):
    return Recv(HERE, world(1), peer, tag, CAPACITY, slot)


def work(microseconds):
    return loop(microseconds, lambda _: block(divide=50))


def on(rank, ranks, *body):
    return If((each(int(other == rank) for other in range(ranks)),), body)


def collective(kind, ranks, size=0, **more):
    return Collective(HERE, kind, world(ranks), size, neighbours=2, **more)


def ring(ranks, step):
    return each((rank + step) % ranks for rank in range(ranks))


def line(ranks, step):
    return each(rank + step if 0 <= rank + step < ranks else -1 for rank in range(ranks))


def runner(*body, ranks, per_node=1, machine=None, mapping="block"):
    """A function that runs this program with an effort."""
    machine, steps = machine or round_machine(), lower(Skeleton(ranks, body))
    computation = Computation(steps, Placement(machine, per_node, 1), lambda _: None)
    program = lowering.lower(steps[-1], computation)
    fabric = fabric_of(machine, ranks, per_node, mapping)
    return lambda effort: execute(
        program, fabric, Observations(program.sites, ranks, 256), effort, lambda _: None
    )


def random_program(seed):
    """Ranks, ranks on a node, and a time loop of patterns that cannot deadlock."""
    rng = np.random.default_rng(seed)
    ranks = int(rng.integers(2, 10))

    def size():
        return int(rng.choice([8, 3000, 40_000, 200_000]))

    def pattern(index, depth):
        busy = work(each(rng.integers(20, rng.choice([21, 24, 200]), ranks).tolist()))
        match rng.integers(7 + 2 * (depth == 0)):
            case 0:
                posts = [recv(line(ranks, -1), 8), recv(line(ranks, 1), 12)]
                posts += [send(line(ranks, 1), size(), 16), send(line(ranks, -1), size(), 20)]
                return [*posts, busy, Wait(HERE, 8, 4)]
            case 1:
                return [
                    busy,
                    send(ring(ranks, 1), size(), 0),
                    recv(ring(ranks, -1)),
                    Wait(HERE, 0, 1),
                ]
            case 2:
                return [recv(line(ranks, -1)), busy, send(line(ranks, 1), size())]
            case 3 | 4:
                kinds = [
                    "allreduce",
                    "bcast",
                    "reduce",
                    "barrier",
                    "alltoall",
                    "allgather",
                    "gather",
                ]
                return [busy, collective(str(rng.choice(kinds)), ranks, size())]
            case 5:
                return [collective("allreduce", ranks, size(), slot=40), busy, Wait(HERE, 40, 1)]
            case 6:
                due = eq(floormod(index, int(rng.integers(2, 6))), 0)
                return [busy, If((due,), (collective("allreduce", ranks, 8),))]
            case 7:
                return [loop(int(rng.integers(2, 12)), lambda inner: pattern(inner, 1))]
        trips, bytes = int(rng.integers(2, 12)), size()
        ping = loop(trips, lambda _: [send(1, bytes), recv(1)])
        return [on(0, ranks, ping), on(1, ranks, loop(trips, lambda _: [recv(0), send(0, bytes)]))]

    def step(index):
        return [node for _ in range(rng.integers(1, 4)) for node in pattern(index, 0)]

    return ranks, int(rng.choice([1, 2, 4])), loop(int(rng.integers(60, 120)), step)
