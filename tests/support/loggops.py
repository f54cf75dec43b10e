"""Plain LogGOPS, written as simply as it can be, and random graphs to run through it."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

from hypothesis import strategies as st

KINDS = ["send", "recv", "calc"]


@dataclass(eq=False)
class Op:
    rank: int
    kind: str
    size: int
    peer: int = 0
    tag: int = 0
    needs: list = field(default_factory=list)  # of (operation, "requires" or "irequires")


@st.composite
def graphs(draw, most_ranks=4):
    """Operations need only earlier ones of their rank. Wildcards and large sends may deadlock."""
    ranks = draw(st.integers(1, most_ranks))
    rank, ops = st.integers(0, ranks - 1), []
    for _ in range(draw(st.integers(1, 20))):
        source, target, tag = draw(rank), draw(rank), draw(st.integers(0, 2))
        size = draw(st.sampled_from([1, 8, 100, 101, 900]))
        wanted = draw(st.sampled_from([source, source, -1])), draw(st.sampled_from([tag, tag, -1]))
        ops += [Op(source, "send", size, target, tag), Op(target, "recv", size, *wanted)]
        if draw(st.booleans()):
            ops.append(Op(draw(rank), "calc", draw(st.sampled_from([0, 10, 200, 5000]))))
    for at, op in enumerate(ops):
        if earlier := [one for one in ops[:at] if one.rank == op.rank]:
            need = st.tuples(st.sampled_from(earlier), st.sampled_from(["requires", "irequires"]))
            op.needs = draw(st.lists(need, max_size=2))
    return ranks, sorted(ops, key=lambda op: op.rank)


def text(ranks, ops):
    lines = [f"num_ranks {ranks}"]
    for rank in range(ranks):
        lines.append(f"rank {rank} {{")
        for at, op in enumerate(ops):
            if op.rank == rank:
                way = "to" if op.kind == "send" else "from"
                rest = "" if op.kind == "calc" else f"b {way} {op.peer} tag {op.tag}"
                lines.append(f"l{at}: {op.kind} {op.size}{rest}")
                lines += [f"l{at} {how} l{ops.index(other)}" for other, how in op.needs]
        lines.append("}")
    return "\n".join(lines) + "\n"


def reference(ranks, ops, L, o, g, G, O, S):  # noqa: E741
    """Each rank's end, whether all ended, and by queue and rank: lengths, hits and misses."""
    cpu, gs, gr = ([0] * ranks for _ in range(3))
    queues, seen = defaultdict(list), defaultdict(list)
    waiting = {op: len(op.needs) for op in ops}
    agenda, order, done = [], count(), set()
    free = [op for op in ops if not op.needs]

    def release(op, how):
        done.update([op] * (how == "requires"))
        for other in ops:
            for _ in range(other.needs.count((op, how))):
                waiting[other] -= 1
                free.extend([other] * (waiting[other] == 0))

    def match(op, rank, search, join, time):
        for depth, other in enumerate(queues[search, rank], 1):
            send, recv = (op, other) if op.kind == "send" else (other, op)
            if recv.peer in (-1, send.rank) and recv.tag in (-1, send.tag):
                queues[search, rank].remove(other)
                seen[f"{search}_hit_depth", rank].append(depth)
                if send.size > S:
                    cpu[send.rank], gs[send.rank] = (
                        max(cpu[send.rank], time),
                        max(gs[send.rank], time),
                    )
                    release(send, "requires")
                return release(recv, "requires")
        seen[f"{search}_miss_depth", rank].append(len(queues[search, rank]))
        queues[join, rank].append(op)
        seen[f"{join}_length", rank].append(len(queues[join, rank]))
        return None

    while free or agenda:
        for op in sorted(free, key=lambda op: (op.rank, KINDS.index(op.kind))):
            time = max(cpu[op.rank], gs[op.rank] if op.kind == "send" else 0)
            heapq.heappush(agenda, (time, next(order), op.kind, op))
        free.clear()
        time, place, kind, op = heapq.heappop(agenda)
        r, b = op.peer if kind == "arrival" else op.rank, op.size - 1
        busy = {"calc": [cpu], "send": [cpu, gs], "arrival": [cpu, gr], "recv": []}[kind]
        if (ready := max([time] + [clock[r] for clock in busy])) > time:
            heapq.heappush(agenda, (ready, place, kind, op))
        elif kind == "arrival":
            cpu[r], gr[r] = time + o + b * max(O, G), time + g + b * G
            match(op, r, "posted", "unexpected", time)
        else:
            release(op, "irequires")
            if kind == "recv":
                match(op, r, "unexpected", "posted", time)
            elif kind == "calc":
                cpu[r] = time + op.size
            else:
                cpu[r], gs[r] = time + o + b * O, time + g + b * G
                heapq.heappush(agenda, (time + o + L, next(order), "arrival", op))
            if kind == "calc" or (kind == "send" and op.size <= S):
                release(op, "requires")
    return cpu, len(done) == len(ops), seen
