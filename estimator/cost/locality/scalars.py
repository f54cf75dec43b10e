"""Whether a nest's scalars, bounds and control let its loops run in another order.

Each scalar that the nest writes must be set before it is read, within one statement group, or be
a sum that nothing else reads. Arrays are left to `dependence`. Any doubt means no.
"""

from collections.abc import Iterable, Iterator, Sequence

from estimator.cost.locality.headers import header_of, variable_name
from estimator.evaluate.survey import children, walk
from estimator.ir import nodes as ir

Node = ir.Expr | ir.Stmt

_OPAQUE = (ir.Call, ir.After, ir.Copy, ir.Declare, ir.Goto, ir.Label, ir.Return, ir.Stop)


def reordered_sums(loops: Sequence[object], disjoint: bool) -> list[str] | None:
    """The sums whose terms would change order, or None if these nested loops must keep theirs."""
    if (parts := _taken_apart(loops)) is None:
        return None
    counters, bounds, groups = parts
    nodes = list(walk(*bounds, *(statement for group in groups for statement in group)))
    if any(isinstance(node, (*_OPAQUE, ir.Unsupported)) for node in nodes):
        return None
    written = dict.fromkeys(one for one in _writes(*nodes) if one not in counters)
    if not written.keys().isdisjoint(_reads(*bounds)) or _may_alias(nodes, disjoint):
        return None
    if any(not written.keys().isdisjoint(_reads(address)) for address in written):
        return None
    exposed = {address for group in groups for address in _exposed(group, set())}
    sums = [address for address in written if address in exposed]
    if not all(_is_sum(address, nodes) for address in sums):
        return None
    # A scalar that is only sometimes set would be left with another iteration's value.
    surely = {address for group in groups for address in _surely_set(group)}
    if any(address not in surely and address not in exposed for address in written):
        return None
    return [variable_name(address) for address in sums]


def _taken_apart(
    loops: Sequence[object],
) -> tuple[list[ir.Expr], list[ir.Expr], list[ir.Body]] | None:
    """The counters, the bounds, and the groups of statements before, after and in the loops."""
    counters: list[ir.Expr] = []
    bounds: list[ir.Expr] = []
    groups: list[ir.Body] = []
    for loop in loops:
        if (header := header_of(loop)) is None:
            return None
        own = list(header.bounds)
        if groups:
            around = groups.pop()
            if (at := next((at for at, one in enumerate(around) if one is loop), None)) is None:
                return None
            before = around[:at]
            if type(loop) is ir.While:
                start = before[-1] if before else None
                if type(start) is not ir.Store or start.address != header.counter:
                    return None
                before, own = before[:-1], [*own, start.value]
            if not set(counters).isdisjoint(_reads(*own)) or header.counter in _reads(*bounds):
                return None
            groups += before, around[at + 1 :]
        counters.append(header.counter)
        bounds += own
        groups.append(header.body)
    # Only its loop may move a counter, and what that loop leaves in it must not be read.
    for depth, counter in enumerate(counters):
        outside, inside = groups[: 2 * depth], groups[2 * depth :]
        if any(counter in _exposed(group, set()) for group in outside):
            return None
        if any(counter in _writes(*walk(*group)) for group in inside):
            return None
    if any(_is_element(node.address) for node in walk(*bounds) if type(node) is ir.Load):
        return None
    return counters, bounds, groups


def _is_element(address: ir.Expr) -> bool:
    return _is_element(address.base) if type(address) is ir.Field else type(address) is ir.Element


def _is_variable(address: ir.Expr) -> bool:
    return _is_variable(address.base) if type(address) is ir.Field else type(address) is ir.Address


def _reads(*roots: Node) -> list[ir.Expr]:
    return [node.address for node in walk(*roots) if type(node) is ir.Load]


def _writes(*nodes: Node) -> Iterator[ir.Expr]:
    """The scalars that these nodes themselves set."""
    for node in nodes:
        if type(node) is ir.For:
            yield node.counter.address
        elif type(node) is ir.Store and not _is_element(node.address):
            yield node.address


def _may_alias(nodes: Iterable[Node], disjoint: bool) -> bool:
    """Whether a scalar reached through a pointer may be something else that the nest uses."""
    uses: dict[ir.Type, dict[ir.Expr, bool]] = {}
    for node in () if disjoint else nodes:
        if type(node) is ir.Store:
            uses.setdefault(node.value.type, {})[node.address] = True
        elif type(node) is ir.Load:
            uses.setdefault(node.type, {}).setdefault(node.address, False)
    return any(
        other != address and (stored or other_stored) and not _is_local(other)
        for alike in uses.values()
        for address, stored in alike.items()
        if not _is_element(address) and not _is_variable(address)
        for other, other_stored in alike.items()
    )


def _is_local(address: ir.Expr) -> bool:
    return type(address) is ir.Address and type(address.of) is ir.Variable and not address.of.static


def _exposed(body: ir.Body, known: set[ir.Expr]) -> Iterator[ir.Expr]:
    """The addresses that may be read before they are set. It adds those surely set to `known`."""
    for statement in body:
        tested = [one for one in children(statement) if one and not isinstance(one, ir.Stmt)]
        if type(statement) is ir.For:
            tested = tested[1:]
        yield from (address for address in _reads(*tested) if address not in known)
        match statement:
            case ir.Store():
                known.add(statement.address)
            case ir.If():
                then, otherwise = set(known), set(known)
                yield from _exposed(statement.then, then)
                yield from _exposed(statement.otherwise, otherwise)
                known |= then & otherwise
            case ir.For():
                known.add(statement.counter.address)
                yield from _exposed(statement.body, set(known))
            case ir.While():
                yield from _exposed(statement.body + statement.step, set(known))


def _surely_set(body: ir.Body) -> set[ir.Expr]:
    known: set[ir.Expr] = set()
    list(_exposed(body, known))
    for statement in body:
        if isinstance(statement, ir.For | ir.While):
            known |= _surely_set(statement.body)
    return known


def _is_sum(address: ir.Expr, nodes: Sequence[Node]) -> bool:
    """Whether a scalar is read only to be added to, and written only with the result."""
    stores = [node for node in nodes if type(node) is ir.Store and node.address == address]
    loads = [node for node in nodes if type(node) is ir.Load and node.address == address]
    return 0 < len(loads) == len(stores) and all(_adds_to(address, one.value) for one in stores)


def _adds_to(address: ir.Expr, value: ir.Expr) -> bool:
    match value:
        case ir.Op(name="add" | "sub", args=(first, second)):
            return _adds_to(address, first) or (value.name == "add" and _adds_to(address, second))
    return type(value) is ir.Load and value.address == address
