"""How unknowns combine: what more work could still find, and what only a run could."""

from collections.abc import Hashable

from estimator.symbolic.values import Index, Unknown, Value, leaves, varies


def is_data(value: Value) -> bool:
    """Whether only a run could give this value."""
    return type(value) is Unknown and not value.remedies


def bare(unknown: Unknown) -> Unknown:
    """The same cause, with nothing known of the value."""
    if unknown.near == 0 and unknown.low == 0 and unknown.high == 1:
        return unknown
    return Unknown(unknown.what, unknown.origin, unknown.remedies, unknown.varies)


def iterating(*values: Value) -> frozenset[Hashable]:
    """The remedy for a symbolic value: iterate the loops that it depends on."""
    indices: set[Index] = set()
    waiting = [atom for value in values for atom in leaves(value)]
    while waiting:
        if type(atom := waiting.pop()) is Index and atom not in indices:
            indices.add(atom)
            waiting += leaves(atom.trips)
    return frozenset(index.owner for index in indices)


def lost(what: str, *values: Value) -> Unknown:
    """The result of an operation that cannot be done on these symbolic or unknown values."""
    symbolic = Unknown(what, None, iterating(*values), any(map(varies, values)))
    unknowns = [value for value in values if type(value) is Unknown]
    return needing(*unknowns, *([symbolic] if symbolic.remedies or not unknowns else []))


def needing(*values: Value) -> Unknown:
    """The result of an operation that needs all its operands, of which one at least is unknown."""
    result: Unknown | None = None
    for value in values:
        if type(value) is not Unknown:
            continue
        if not value.remedies:
            return bare(value)
        result = value if result is None else helped(result, value.remedies)
    assert result is not None
    return bare(result)


def helped(unknown: Unknown, remedies: frozenset[Hashable]) -> Unknown:
    if remedies <= unknown.remedies:
        return unknown
    return Unknown(unknown.what, unknown.origin, unknown.remedies | remedies, unknown.varies)


def choosing(condition: Value, *options: Value) -> Unknown:
    """The result of a choice. Knowing the condition may be enough, even if an option is data."""
    if is_data(condition) and not leaves(condition):
        assert type(condition) is Unknown
        return bare(condition)
    unknowns = [value for value in (condition, *options) if type(value) is Unknown]
    if not unknowns:
        return lost("a value that changes within a loop", condition, *options)
    if all(map(is_data, options)):
        return bare(unknowns[-1])
    remedies = iterating(condition).union(*(unknown.remedies for unknown in unknowns))
    return helped(bare(unknowns[0]), remedies)
