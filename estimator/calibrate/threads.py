"""The costs of OpenMP and of sharing a node, from the samples of kit/threads.c.

Each figure inverts the formula that uses it, in `cost/teams.py` or `cost/cos.py`.
"""

from collections.abc import Iterator
from math import log

from estimator.calibrate.host import layout
from estimator.calibrate.programs import Program, bundled
from estimator.calibrate.results import Measured, Results

_STREAMS = ("triad", "read")


def _name(what: str, team: int) -> str:
    return f"threads.{what}.{team}"


def _time(seconds: float) -> str:
    return f"{max(seconds, 0) * 1e9:.0f} ns"


def _within(number: float, low: float, high: float) -> str:
    return f"{min(max(number, low), high):.3g}"


def figures(results: Results) -> Iterator[Measured]:
    cores = layout(results).cores
    fastest = min((_name(stream, cores) for stream in _STREAMS), key=results.median)
    rate = f"{1e-9 / results.median(fastest):.4g} GB/s"
    yield Measured("memory.bandwidth", rate, "streams on all cores", (fastest,))
    yield from _hardware_threads(results)
    if cores > 1:
        yield from _runtime(results)
        yield from _crowding(results, 1 / results.median(fastest))


def _runtime(results: Results) -> Iterator[Measured]:
    for key, what, less, method in (
        ("fork_join", "fork_join", None, "an empty parallel loop"),
        ("barrier", "barrier", None, "barriers in a row"),
        ("reduction", "reduction", "fork_join", "a parallel loop with a sum, less one without"),
        ("dispatch", "dynamic", "static", "dynamic chunks, less static ones"),
    ):
        seconds = results.median(_name(what, 2)) - (results.median(_name(less, 2)) if less else 0)
        yield Measured(f"node.{key}", _time(seconds), f"{method}, on 2 threads", (_name(what, 2),))
    if larger := results.numbered("threads.fork_join")[1:]:
        names = tuple(_name("fork_join", team) for team in larger)
        sizes = [log(team / 2) for team in larger]
        costs = [
            log(results.median(name) / results.median(_name("fork_join", 2))) for name in names
        ]
        slope = sum(x * y for x, y in zip(sizes, costs, strict=True)) / sum(x * x for x in sizes)
        method = f"fork and join on up to {larger[-1]} threads"
        yield Measured("node.team_growth", _within(slope, 0, 2), method, names)


def _crowding(results: Results, bandwidth: float) -> Iterator[Measured]:
    cores, _, domains = layout(results)
    alone, together = basis = _name("compute", 1), _name("compute", cores)
    speed = results.median(alone) / results.median(together)
    method = "a stencil in L1, on all cores against one"
    yield Measured("node.all_core_speed", _within(speed, 0.1, 1), method, basis)

    teams = [team for team in results.numbered("threads.triad") if 1 < team <= cores // domains]
    if not teams:
        return
    # Each team's slowdown bounds the slope from above; it is exact until the domain saturates.
    slopes = []
    for stream in _STREAMS:
        single = results.median(_name(stream, 1))
        load = domains / (single * bandwidth)
        slowdowns = {team: team * results.median(_name(stream, team)) / single for team in teams}
        slopes.append(min((slow - 1) / ((team - 1) * load) for team, slow in slowdowns.items()))
    names = tuple(_name(stream, team) for stream in _STREAMS for team in (1, *teams))
    method = f"streams on 1 to {teams[-1]} cores of a domain"
    yield Measured("node.contention", _within(sum(slopes) / len(slopes), 0, 1), method, names)

    alone, together = basis = _name("touch", 1), _name("touch", cores)
    serial = (cores * results.median(together) / results.median(alone) - 1) / (cores - 1)
    method = "first touches on all cores against one"
    yield Measured("node.serial_faults", _within(serial, 0, 1), method, basis)


def _hardware_threads(results: Results) -> Iterator[Measured]:
    cores, threads, _ = layout(results)
    if threads == 1:
        yield Measured("node.smt_gain", "1", "a core has one hardware thread")
        return
    single, full = basis = _name("compute", cores), _name("compute", cores * threads)
    gain = threads * results.median(single) / results.median(full)
    method = "a stencil in L1, on all hardware threads against one a core"
    yield Measured("node.smt_gain", _within(gain, 1, threads), method, basis)


PROGRAM = Program("threads", bundled("threads.c"), (1.8, 14), figures, "openmp")
