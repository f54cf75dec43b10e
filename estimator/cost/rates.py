"""What one run of a block demands of a core that has its node to itself: instructions and traffic.

A loop's cycles are worked out as a whole, and divided among its blocks by their counts. Each level
then takes its time over the lines that it serves, and overlaps with the core and the levels before
it as far as the machine file says.
"""

from collections.abc import Sequence
from typing import NamedTuple

from estimator.cost.cache.traffic import Traffic
from estimator.cost.core.bodies import blocks_of, parts_of
from estimator.cost.core.loops import Compiler
from estimator.cost.core.pipeline import BOUNDS, together
from estimator.cost.steps import Step
from estimator.machine.processor import Source
from estimator.machine.schema import Machine
from estimator.skeleton.nodes import Compute, Loop


class Usage(NamedTuple):
    """A run's cycles with its data in L1. A kernel that was timed for its nest gives a `scale`."""

    cycles: float
    bound: str
    scale: float = 1.0
    chases: bool = False  # its scattered misses wait for each other


class Demand(NamedTuple):
    """Seconds. Alone, a run takes core + waiting - overlap + faults."""

    core: float
    traffic: tuple[float, ...]  # what L2, L3, ... and memory would each take by itself
    waiting: float  # all the traffic together, and the TLB's misses
    overlap: float
    memory_bytes: float
    faults: float
    bound: str

    @property
    def seconds(self) -> float:
        return self.core + self.waiting - self.overlap + self.faults


def bounds_of(machine: Machine) -> list[str]:
    """All that a demand's `bound` can be."""
    return [*BOUNDS, *machine.caches, "memory", "TLB", "page faults"]


def usages(steps: Sequence[Step], machine: Machine) -> dict[Step, Usage]:
    """The usage of every block."""
    compiler = Compiler(steps, machine)
    counted: dict[Step, Usage] = {}
    for step in steps:
        if type(step.node) is Compute:
            index = step.context.indices[-1] if step.context.indices else None
            rank = int(step.context.live.argmax())
            counted[step] = Usage(*compiler.by_counts(step.node, index, rank))
    found = dict(counted)
    for step in steps:
        parts = parts_of(step) if type(step.node) is Loop else None
        if parts and (loop := compiler.compile(step, parts)):
            cycles, bound = loop.cycles(machine.core)
            blocks = list(blocks_of(parts))
            # A loop's test overlaps with the traffic of its body, so the body pays for it.
            paying = {part.step for part, one in blocks if one.accesses or one.operations.flops}
            shares = {
                part.step: counted[part.step].cycles * (part.step in paying or not paying)
                for part, _ in blocks
            }
            whole = sum(part.weight * shares[part.step] for part, _ in blocks)
            for block, share in shares.items():
                found[block] = Usage(cycles * share / whole, bound, chases=loop.scalar.chases)
    return found


def demand(usage: Usage, traffic: Traffic, machine: Machine) -> Demand:
    hertz, memory = machine.core.frequency, machine.memory
    caches = list(machine.caches.values())
    core = usage.cycles / hertz
    limits = {usage.bound: core}
    waiting, total, times = 0.0, core, []
    for at, (name, source) in enumerate([*machine.caches.items(), ("memory", memory)][1:]):
        time = 0.0
        if traffic.misses[at]:
            rate = caches[at + 1].bandwidth if at + 1 < len(caches) else memory.core_bandwidth
            streaming = caches[at].line / rate.bytes_per_second(hertz)
            time = limits[name] = _serving(source, streaming, traffic, at, machine)
            overlap = source.overlap
            if usage.chases and traffic.scattered[at]:
                # Each level adds what it takes beyond the one before.
                further = source.latency.seconds(hertz) - caches[at].latency.seconds(hertz)
                time = limits[name] = max(time, traffic.scattered[at] * further)
                overlap = 0.0
            total = together((total, time), overlap)
            waiting = together((waiting, time), overlap)
        times.append(time * usage.scale)
    walks = limits["TLB"] = (traffic.tlb_misses - traffic.new_pages) * machine.tlb.miss.seconds(
        hertz
    )
    faults = limits["page faults"] = traffic.new_pages * memory.page_fault.seconds(hertz)
    # A walk holds up the miss that needs it, but the core can get on with other work.
    waiting += walks
    total = max(together((total, walks), memory.overlap), waiting)
    return Demand(
        core * usage.scale,
        tuple(times),
        waiting * usage.scale,
        min(max(core + waiting - total, 0.0), core, waiting) * usage.scale,
        (traffic.misses[-1] + traffic.write_backs[-1]) * caches[-1].line,
        faults,
        max(limits, key=limits.__getitem__),
    )


def _serving(
    source: Source, streaming: float, traffic: Traffic, at: int, machine: Machine
) -> float:
    """The seconds that a level takes over the misses of the level before it."""
    hertz = machine.core.frequency
    scattered = max(streaming, source.latency.seconds(hertz) / machine.core.outstanding_misses)
    if source.scattered is not None:
        scattered = source.scattered.seconds(hertz)
    strided = scattered if source.strided is None else source.strided.seconds(hertz)
    writing = streaming if source.write_back is None else source.write_back.seconds(hertz)
    return (
        traffic.misses[at] * streaming
        + traffic.strided[at] * (strided - streaming)
        + traffic.scattered[at] * (scattered - streaming)
        + traffic.write_backs[at] * writing
    )
