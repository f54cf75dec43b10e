"""Whether a loop runs in vectors: what it would need of the compiler, against what that does."""

from collections.abc import Iterator

from estimator.cost.core.dependences import Dependences
from estimator.cost.core.flow import Instruction
from estimator.machine.processor import Vectorises

_NEVER = "never"
_INNERMOST_ONLY = ("pointers", "sums", "strides", "backwards", "branches")
_FAMILIES = ({"add", "sub"}, {"mul"}, {"min", "max", "select", "lt", "le", "gt", "ge"})


def element_size(loop: Dependences) -> int:
    """Of the widest values that the loop works on."""
    sizes = [one.type.size for one in loop.executed if one.place or one.type.kind == "real"]
    return min(8, max(sizes, default=8)) or 8


def is_vectorised(loop: Dependences, also: set[str], simd: bool, does: Vectorises) -> bool:
    """`also` has what it needs that its data flow does not show."""
    if loop.calls:
        return False
    needs = set(_needs(loop))
    if "outer" in also:
        strides = {loop.stride(store) for store, _ in loop.stores}
        if not strides or 0 in strides or not needs.isdisjoint(_INNERMOST_ONLY):
            return False
    elif _is_copy(loop) and needs <= {"loops"}:
        return True  # as a call of memcpy or memset
    needs |= also
    if simd and does.directives:
        needs -= {"loops", "any_trips", "pointers", "sums", "backwards", "strides", "outer"}
    return _NEVER not in needs and all(getattr(does, need) for need in needs)


def _is_copy(loop: Dependences) -> bool:
    if not loop.executed or any(one.place is None for one in loop.executed):
        return False
    values = [store.args[0] for store, _ in loop.stores]
    return len(values) == 1 and (
        values[0] in loop.executed or getattr(values[0].source, "value", None) == 0
    )


def _needs(loop: Dependences) -> Iterator[str]:
    """The fields of `Vectorises` that must be true."""
    yield "loops"
    for one in loop.executed:
        is_real = one.type.kind in ("real", "complex")
        if one.place is not None:
            yield from _for_access(loop, one)
        elif one.op == "branch":
            # A test that never changes is moved out only by a compiler that copies loops.
            yield "branches" if one.args[0] in loop.changing else "pointers"
        elif one.op == "test" or (one.op in ("div", "mod") and _divides_integers(one)):
            yield _NEVER
        elif one.op == "select" and is_real:
            yield "choices"
        elif one.op == "sqrt":
            yield "roots"
        if one in loop.carried:
            if not _is_reduction(loop, one):
                yield _NEVER
            elif is_real:
                yield "sums"


def _divides_integers(one: Instruction) -> bool:
    return one.type.kind != "real" and one.type.kind != "complex" and one.args[1].op != "constant"


def _for_access(loop: Dependences, access: Instruction) -> Iterator[str]:
    assert access.place is not None
    stride, size = loop.stride(access), access.type.size
    if stride is None or (stride == 0 and access.op == "store"):
        yield _NEVER
    elif stride and stride != size:
        yield "backwards" if stride == -size else "strides"
    elif stride and not access.place.stride_in_sight:
        yield "pointers"  # both take a test as the loop starts, and a second copy of it
    if loop.is_exposed(access.place):
        yield "pointers"


def _is_reduction(loop: Dependences, start: Instruction) -> bool:
    """Whether a carried value is only gathered up, by one kind of operation."""
    link = loop.carried[start]
    if link.distance > 1 or link.in_memory or (start.place and start.place.motion.stride):
        return False
    reached = {start}
    for one in loop.executed:
        if not reached.isdisjoint(one.args):
            reached.add(one)
    operations = {one.op for one in reached - {start}}
    return link.source in reached and any(operations <= family for family in _FAMILIES)
