"""The time of one run of a block: the longest of its instructions and its traffic at each level.

An innermost loop is vectorised if its references have unit stride or none, and no iteration needs
an earlier one's result. Hardware prefetches streams, so they cost bandwidth; scattered misses also
cost latency.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from estimator.cost.cache.references import on_rank
from estimator.cost.steps import Step
from estimator.machine.schema import Machine
from estimator.skeleton.nodes import Access, Compute, Loop
from estimator.symbolic.values import Index, Poly, Value

FAR = 2**20  # bytes: stands for a stride that is not a constant
DIVIDER_LANES = 2  # dividers are narrower than vectors


@dataclass(frozen=True, slots=True)
class Usage:
    """What a block asks of a core, and how its misses behave."""

    seconds: float
    bound: str
    written: float  # the share of its streams that are written back
    scattered: float  # the share that no prefetcher follows
    streamed: float  # its misses if no stream reuses a line later


class _Schedule(NamedTuple):
    """How the loop around a block runs."""

    lanes: float = 1.0
    chain: int = 0  # dependent operations from one iteration to the next


def _stride(access: Access, index: Index | None) -> int:
    offset = access.offset
    if type(offset) is not Poly or index not in offset.leaves:
        return FAR if access.indirect else 0
    stride = offset.terms.get((index,))
    if stride is None and not any(index in term for term in offset.terms):
        return 2 * access.size  # inside a `mod` or the like: near, but not for vectors
    return stride if type(stride) is int else FAR


def blocks_in(step: Step) -> Iterator[Step]:
    """The blocks that are in no further loop."""
    waiting, seen = list(step.children), set()
    while waiting:
        if (child := waiting.pop()) not in seen:
            seen.add(child)
            if type(child.node) is Compute:
                yield child
            elif type(child.node) is not Loop:
                waiting.extend(child.children)


def _recurs(moving: list[tuple[Access, int]], rank: int) -> bool:
    """Whether an iteration reads what one of the two before it wrote."""
    written = {access.storage.number for access, _ in moving if access.write}
    reads, behind = set(), set()
    for access, stride in moving:
        if access.storage.number in written and type(access.offset) is Poly:
            terms = dict(access.offset.terms)
            start = on_rank(terms.pop((), 0), rank)
            path = access.storage.number, frozenset(terms.items())
            if access.write:
                behind.update([(path, start - stride), (path, start - 2 * stride)])
            else:
                reads.add((path, start))
    return not reads.isdisjoint(behind)


def _schedule(loop: Step, index: Index, blocks: list[Compute], width: int) -> _Schedule:
    if loop.communicates or any(child.loops for child in loop.children):
        return _Schedule()
    strides = [(access, _stride(access, index)) for block in blocks for access in block.accesses]
    moving = [(access, stride) for access, stride in strides if stride]
    simd = loop.place.region is not None and loop.place.region.simd
    if not simd:
        # With nowhere to store its sums, a loop must be adding them up.
        adds = any(block.operations.add for block in blocks)
        if adds and not any(access.write for access, _ in moving):
            return _Schedule(chain=1)
        if _recurs(moving, int(loop.context.live.argmax())):
            return _Schedule(chain=2)
    if not moving or any(abs(stride) != access.size for access, stride in moving):
        return _Schedule()
    lanes = max(1, width // min(8, max(access.size for access, _ in moving)))
    trips = loop.weight if isinstance(loop.weight, float) else float(loop.weight.max())
    return _Schedule(max(1.0, trips / ceil(trips / lanes)))


def usages(steps: Sequence[Step], machine: Machine) -> dict[Step, Usage]:
    """The usage of every block."""
    found: dict[Step, Usage] = {}
    for step in steps:
        if type(step.node) is Loop or step.node is None:
            blocks = {block: block.node for block in blocks_in(step) if type(block.node) is Compute}
            index, schedule = step.node.index if step.node else None, _Schedule()
            if index is not None:
                schedule = _schedule(step, index, list(blocks.values()), machine.core.vector_width)
            for block, node in blocks.items():
                found[block] = _usage(node, index, schedule, machine)
                if node.operations.add:
                    schedule = schedule._replace(chain=0)  # the loop has one chain, not one each
    return found


def _usage(block: Compute, index: Index | None, schedule: _Schedule, machine: Machine) -> Usage:
    core, operations, lanes = machine.core, block.operations, schedule.lanes
    hertz, line = core.frequency, machine.caches["L1"].line
    # Registers hold what a loop does not move, and what is read twice.
    streams: dict[int, tuple[bool, bool]] = {}
    advances: dict[int, float] = {}
    loads: set[tuple[int, Value]] = set()
    stores: set[tuple[int, Value]] = set()
    for access in block.accesses:
        if (stride := _stride(access, index)) or index is None:
            advances[access.storage.number] = min(1.0, (abs(stride) or access.size) / line)
            (stores if access.write else loads).add((access.storage.number, access.offset))
            written, scattered = streams.get(access.storage.number, (False, False))
            streams[access.storage.number] = (
                written or access.write,
                scattered or abs(stride) > line,
            )
    arithmetic = max(operations.add, operations.multiply)  # the rest fuse with them
    instructions = arithmetic + len(loads) + len(stores) + operations.other + 1
    dividing = operations.divide * core.divide.seconds(hertz)
    dividing += operations.sqrt * core.sqrt.seconds(hertz)
    limits = {
        "flops": arithmetic / core.float_pipes / lanes / hertz,
        "L1": max(len(loads) / core.load_pipes, len(stores) / core.store_pipes) / lanes / hertz,
        "instructions": instructions / core.issue_width / lanes / hertz,
        "division": dividing / min(lanes, DIVIDER_LANES),
        "dependence": min(schedule.chain, operations.flops) * core.add_latency.seconds(hertz),
    }
    bound = max(limits, key=limits.__getitem__)
    calls = operations.maths * core.maths.seconds(hertz)
    count = len(streams) or 1
    return Usage(
        limits[bound] + calls,
        "maths calls" if calls > limits[bound] else bound,
        sum(written for written, _ in streams.values()) / count,
        sum(scattered for _, scattered in streams.values()) / count,
        sum(advances.values()),
    )


def bounds_of(machine: Machine) -> list[str]:
    """All that `seconds` can name."""
    return [
        "flops",
        "instructions",
        "division",
        "dependence",
        "maths calls",
        *machine.caches,
        "memory",
    ]


def seconds(
    usage: Usage, misses: Sequence[float], machine: Machine, busy: int
) -> tuple[float, str]:
    """The time of a run with these misses, and its bound, on a node with so many busy threads."""
    hertz, memory = machine.core.frequency, machine.memory
    crowding = max(1.0, busy / machine.node.cores)
    longest, bound = usage.seconds * crowding, usage.bound
    caches = list(machine.caches.items())
    for at, lines in enumerate(misses):
        if not lines:
            continue
        if at + 1 < len(caches):
            name, source = caches[at + 1]
            rate, latency = source.bandwidth.bytes_per_second(hertz) / crowding, source.latency
        else:
            alone = memory.core_bandwidth.bytes_per_second(hertz) / crowding
            name, latency = "memory", memory.latency
            rate = min(alone, memory.bandwidth.bytes_per_second(hertz) / busy)
        streaming = caches[at][1].line * (1 + usage.written) / rate
        stalled = max(streaming, latency.seconds(hertz) / machine.core.outstanding_misses)
        time = lines * (streaming + usage.scattered * (stalled - streaming))
        if time > longest:
            longest, bound = time, name
    return longest, bound
