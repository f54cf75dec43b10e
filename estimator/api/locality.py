"""Turns the explanation of the cache misses into the public types."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from estimator.api.results import Advice, ArrayMisses, Reuse
from estimator.cost.locality.explanation import Explanation
from estimator.network.timing import Cost
from estimator.skeleton.nodes import Region


def explained(
    explanation: Explanation, region: Region | None, levels: Sequence[str]
) -> dict[str, Any]:
    """The fields that it gives a region or, with None, the program."""
    arrays = [
        _array(name, table.tolist(), levels)
        for name, table in explanation.arrays.get(region, {}).items()
    ]
    arrays = [array for array in arrays if any(array.cache_misses.values())]
    arrays.sort(key=lambda array: (-sum(array.cache_misses.values()), array.name))
    if region is None or (reuse := explanation.reuse.get(region)) is None:
        return {"arrays": tuple(arrays)}
    carried = Reuse(
        arrays=reuse.arrays,
        lines=round(reuse.lines),
        level=reuse.level,
        bytes=round(reuse.formula.at(reuse.formula.sizes)),
        formula=str(reuse.formula),
        sizes=dict(reuse.formula.sizes),
        limits=dict(reuse.limits),
    )
    return {"arrays": tuple(arrays), "reuse": carried}


def _array(name: str, table: list[list[float]], levels: Sequence[str]) -> ArrayMisses:
    first, capacity, conflict, written = (
        dict(zip(levels, map(round, row), strict=True)) for row in table
    )
    return ArrayMisses(
        name=name,
        cache_misses={one: first[one] + capacity[one] + conflict[one] for one in levels},
        first_touch=first,
        capacity=capacity,
        conflict=conflict,
        write_backs=written,
    )


def advice(explanation: Explanation, costs: Mapping[Region, Cost]) -> Iterator[Advice]:
    for code, region, message, change, factors in explanation.findings:
        now = costs[region].cache_misses
        after = (round(lines * one) for lines, one in zip(now.values(), factors, strict=True))
        yield Advice(
            code=code,
            span=region.span,
            message=message,
            change=change,
            cache_misses=dict(now),
            cache_misses_after=dict(zip(now, after, strict=True)),
        )
