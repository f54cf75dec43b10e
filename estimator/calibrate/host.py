"""The host's cores and the geometry of its caches, as its operating system gives them."""

from collections.abc import Iterator
from typing import NamedTuple

from estimator.calibrate.programs import Program, bundled
from estimator.calibrate.results import Measured, Results

_READ = "read from the operating system"
_USUAL_WAYS = 16


class Layout(NamedTuple):
    cores: int
    threads_per_core: int
    memory_domains: int


def layout(results: Results) -> Layout:
    cores, threads_per_core, domains = map(int, results.facts["layout"].split())
    return Layout(cores, threads_per_core, domains)


def size_text(size: int) -> str:
    unit, factor = next(
        one for one in (("MiB", 2**20), ("KiB", 2**10), ("B", 1)) if size % one[1] == 0
    )
    return f"{size // factor} {unit}"


def figures(results: Results) -> Iterator[Measured]:
    for key, count in layout(results)._asdict().items():
        yield Measured(f"node.{key}", str(count), _READ)
    level, inner = 1, 0
    while fact := results.facts.get(f"cache.L{level}"):
        size, ways, line, shared_by = map(int, fact.split())
        if size < inner:  # a small victim cache, which the models have no place for
            return
        key = f"caches.L{level}"
        source = _READ if ways else "not measured: the operating system does not give it"
        ways = min(ways or _USUAL_WAYS, size // line)
        yield Measured(f"{key}.size", size_text(size - size % (ways * line)), _READ)
        yield Measured(f"{key}.ways", str(ways), source)
        yield Measured(f"{key}.line", size_text(line), _READ)
        yield Measured(f"{key}.shared_by", str(shared_by), _READ)
        level, inner = level + 1, size


PROGRAM = Program("host", bundled("host.c"), (0, 0), figures)
