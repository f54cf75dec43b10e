"""LogGOPS figures by size range, from the samples of kit/messages.c.

Between two measured sizes a message's time is the straight line through both. Its slope is the
range's 1/bandwidth, and its value at no bytes is latency + 2 overhead, with the handshake on top
above the eager limit.
"""

from collections.abc import Iterator
from itertools import pairwise

from estimator.calibrate.host import layout, size_text
from estimator.calibrate.programs import Program, bundled
from estimator.calibrate.results import Measured, Results
from estimator.calibrate.speeds import Prevailing

_LEAST_SLOPE = 1e-12  # seconds a byte, where noise makes the longer message the faster


def _time(seconds: float) -> str:
    return f"{max(seconds, 0) * 1e6:.4g} us"


def _rate(seconds_a_byte: float) -> str:
    return f"{1e-9 / max(seconds_a_byte, _LEAST_SLOPE):.4g} GB/s"


def figures(results: Results) -> Iterator[Measured]:
    for link in ("within_node", "between_nodes"):
        if f"{link}.eager_limit" in results.facts:
            speed = Prevailing(results, link)
            for one in (*_sizes(results, link, speed), _crowd(results, link, speed)):
                basis = tuple(f"{link}.{name}" for name in one.basis)
                yield one._replace(key=f"network.{link}.{one.key}", basis=basis)
    if "combine" in results:
        rate, method = _rate(results.median("combine")), "MPI_Reduce_local on doubles"
        yield Measured("network.collectives.reduce_bandwidth", rate, method, ("combine",))
    if short := results.facts.get("allreduce_short"):
        method = "the default of MPICH from release 4"
        yield Measured("network.collectives.allreduce_short", size_text(int(short)), method)


def _sizes(results: Results, link: str, speed: Prevailing) -> Iterator[Measured]:
    limit = int(results.facts[f"{link}.eager_limit"])
    trip, send, gap = (
        {size: speed.median(f"{what}.{size}") for size in results.numbered(f"{link}.{what}")}
        for what in ("trip", "send", "gap")
    )
    shortest = min(trip)
    overhead = min(send[shortest], min(trip.values()) / 2)
    handshake = max(0.0, trip[limit + 1] - trip[limit]) if limit in trip else 0.0
    method = "measured: the longest send that ends before its receive is posted"
    yield Measured("eager_limit", size_text(limit), method)
    yield Measured("overhead", _time(overhead), "the time in a send", (f"send.{shortest}",))
    yield Measured("gap", _time(gap[shortest]), "a stream of messages", (f"gap.{shortest}",))
    if limit in trip:
        method = "ping-pong on both sides of the eager limit"
        yield Measured("handshake", _time(handshake), method, (f"trip.{limit + 1}",))
    for low, high in pairwise(trip):
        if low == limit:
            continue
        fixed = 2 * overhead + (handshake if low > limit else 0)
        slope = max((trip[high] - trip[low]) / (high - low), _LEAST_SLOPE)
        latency = trip[low] - slope * low - fixed
        if (
            latency < 0
        ):  # the bandwidth falls with size; no such line has a latency, so take the mean
            latency, slope = 0, ((trip[low] - fixed) / low + (trip[high] - fixed) / high) / 2
        place = "" if low == shortest else f"from_size.{size_text(low)}."
        basis = f"trip.{low}", f"trip.{high}"
        yield Measured(f"{place}latency", _time(latency), f"ping-pong{speed.remark}", basis[:1])
        yield Measured(f"{place}bandwidth", _rate(slope), f"ping-pong{speed.remark}", basis[1:])
        if high <= limit:
            copying = min((send[high] - send[low]) / (high - low), slope)
            method = "the time in a send"
            yield Measured(f"{place}copy_bandwidth", _rate(copying), method, (f"send.{high}",))


def _crowd(results: Results, link: str, speed: Prevailing) -> Measured:
    """Within a node every core copies for itself, so a few ranks do not show the limit."""
    senders, cores = results.numbered(f"{link}.crowd")[0], layout(results).cores
    seconds = speed.median(f"crowd.{senders}")
    method = f"exchanges by {senders} of the node's ranks at once"
    if link == "within_node" and senders < cores:
        seconds *= senders / cores
        if (streams := f"threads.triad.{cores}") in results:
            seconds = max(seconds, 2 * results.median(streams))
        method += f", scaled to {cores} within the memory's bandwidth"
    low, high = results.numbered(f"{link}.trip")[-2:]
    alone = (speed.median(f"trip.{high}") - speed.median(f"trip.{low}")) / (high - low)
    if 0 < alone < seconds:  # the node must not hold a lone message below its measured rate
        return Measured("node_bandwidth", _rate(alone), "the longest ping-pong", (f"trip.{high}",))
    return Measured("node_bandwidth", _rate(seconds), method, (f"crowd.{senders}",))


PROGRAM = Program("messages", bundled("messages.c"), (0.8, 10), figures, "mpi")
