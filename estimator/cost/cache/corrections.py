"""Puts simulated misses in the footprints' tables. Footprints still say what causes them."""

from collections.abc import Mapping, Sequence

from estimator.cost.cache.misses import Reference
from estimator.cost.cache.simulation import Key, Simulated
from estimator.cost.cache.tables import CAPACITY, CONFLICT, FIRST_TOUCH, WRITE_BACKS
from estimator.skeleton.nodes import Compute
from estimator.symbolic.values import Array

SAMPLING_ERROR = 0.02  # a sampled figure replaces a modelled one only if they differ by more


def corrected(
    references: Sequence[Reference], tables: Array, simulated: Mapping[int, Simulated]
) -> Array:
    """There is a table for each reference, of levels with one line size."""
    rows: dict[Key, list[int]] = {}
    for at, (block, name, _) in enumerate(references) if simulated else ():
        rows.setdefault((block, name), []).append(at)
    found = {
        level: one._replace(misses=_by_key(one.misses, rows), first=_by_key(one.first, rows))
        for level, one in simulated.items()
    }
    causes = {level: _unforeseen(tables[:, :, level], rows, one) for level, one in found.items()}
    for key, chosen in rows.items():
        if known := {level: one for level, one in found.items() if key in one.misses}:
            tables[chosen] = _corrected(key, tables[chosen], known, causes)
    return tables


def _unforeseen(table: Array, rows: Mapping[Key, list[int]], simulated: Simulated) -> int:
    """The cause of misses that footprints did not give an array, unless they gave them another."""
    sums = table[[at for key in simulated.misses for at in rows[key]]].sum(axis=0)
    excess = sum(simulated.misses.values()) - sums[:WRITE_BACKS].sum()
    return CAPACITY if excess < 0.1 * sums[CAPACITY] > sums[CONFLICT] else CONFLICT


def _by_key(lines: Mapping[Key, float], keys: Mapping[Key, object]) -> dict[Key, float]:
    """Footprints put neighbours in a line under the first one's name."""
    found = {key: count for key, count in lines.items() if key in keys}
    for (block, name), count in lines.items():
        if (block, name) not in keys and (key := next((k for k in found if k[0] is block), None)):
            found[key] += count
    return found


def _corrected(
    key: Key, part: Array, known: Mapping[int, Simulated], causes: Mapping[int, int]
) -> Array:
    def better(modelled: float, sampled: float, exact: bool) -> float:
        return sampled if exact or abs(sampled - modelled) > SAMPLING_ERROR * sampled else modelled

    modelled = part[:, :WRITE_BACKS].sum(axis=(0, 1)).tolist()
    first, last = float(part[:, FIRST_TOUCH, 0].sum()), known[max(known)]
    misses = {at: better(modelled[at], one.misses[key], one.exact) for at, one in known.items()}
    least, again = misses[max(known)], part[:, CAPACITY:WRITE_BACKS].sum(axis=(0, 1)).tolist()
    if key in last.first:
        first = better(first, last.first[key], last.exact)
    if least < first or (least < 1.1 * first and not again[max(known)]):
        first = least
    _scale(part[:, FIRST_TOUCH], first)
    for at in reversed(range(len(modelled))):
        table = part[:, :, at]
        dirty = table[:, WRITE_BACKS].sum() / modelled[at] if modelled[at] else _writes(key)
        if at <= max(known):
            # A level has had all that the next one is asked for.
            least = max(least, misses.get(at, first + again[at]))
            if again[at] > 0.1 * (least - first):
                table[:, CAPACITY:WRITE_BACKS] *= (least - first) / again[at]
            else:
                table[0, causes.get(at, CAPACITY)] += least - first - again[at]
        table[:, WRITE_BACKS] = table[:, :WRITE_BACKS].sum(axis=1) * dirty
    return part.clip(min=0)


def _scale(rows: Array, total: float) -> None:
    """Makes each column add up to a total."""
    if old := rows[:, 0].sum():
        rows *= total / old
    else:
        rows[0] = total


def _writes(key: Key) -> bool:
    block, name = key
    assert type(block.node) is Compute
    return any(access.write and access.name == name for access in block.node.accesses)
