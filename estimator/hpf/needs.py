"""What the processors that run a statement need of elements that others may own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from estimator.hpf.ownership import Array, Axis, Claim, Claims, is_known, look_up
from estimator.hpf.records import Move, Reference
from estimator.hpf.tree import Part, closure
from estimator.polyhedra.nests import conjuncts
from estimator.polyhedra.relations import Image
from estimator.skeleton.nodes import Storage
from estimator.symbolic.algebra import (
    add,
    eq,
    floordiv,
    floormod,
    from_terms,
    le,
    lt,
    mul,
    rebuild,
    sub,
)
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import NO_LEAVES, Apply, Atom, Index, Poly, Value, leaves, poly

MAX_WRAPS = 3


def user(axis: Axis) -> Index:
    """Stands for the coordinate of the processor that runs the statement."""
    return Index.of(("user", axis), 0, axis.processors)


def owner(axis: Axis) -> Index:
    """Stands for the coordinate of the one that has the element."""
    return Index.of(("owner", axis), 0, axis.processors)


@dataclass(frozen=True, slots=True)
class Need:
    """The holders of `home` want a position from its `owners`, at each point of some loops.

    For a result that was computed away from its owners, those are the ones that want it.
    """

    work: Part
    reference: Reference
    array: Array
    position: tuple[Value, ...]
    home: Claims
    owners: Claims
    indices: tuple[Index, ...]
    conditions: tuple[Value, ...]

    @property
    def size(self) -> int:
        """Of each thing that is wanted: an element, or a component of one."""
        access = self.reference.access
        return min(access.size, self.array.element) if access else self.array.element

    @property
    def point(self) -> tuple[Value, ...]:
        member = self.reference.member
        return self.position if member is None else (*self.position, member)

    def beyond(self, place: Part) -> "Need":
        """With just the loops and conditions that lie inside a place."""
        return replace(
            self,
            indices=tuple(index for index in self.indices if index not in place.indices),
            conditions=tuple(one for one in self.conditions if one not in place.conditions),
        )

    def moves(self, value: Value) -> bool:
        return not leaves(value).isdisjoint(self.indices)

    def tests(self) -> tuple[list[Value], list[tuple[Claim, Value]]]:
        """Its conditions with those on the two processors, and the claims at their coordinates."""
        conditions = list(self.conditions)
        held: list[tuple[Claim, Value]] = [(claim, poly(user(claim.axis))) for claim in self.home]
        for claim in self.owners:
            theirs, own = poly(owner(claim.axis)), poly(user(claim.axis))
            if claim.dealing.sources:
                conditions.append(eq(theirs, look_up(claim.dealing.sources, own)))
            elif claim in self.home:
                conditions.append(eq(theirs, own))
            else:
                held.append((claim, theirs))
        return conditions, held

    def image(self) -> Image:
        conditions, held = self.tests()
        conditions += (test for (dealing, cell), at in held for test in dealing.holds(cell, at))
        return Image(self.indices, tuple(conjuncts(conditions)), self.point)

    @property
    def leaves(self) -> frozenset[Atom]:
        indices, conditions, position = self.image()
        values = (*conditions, *position, *(index.trips for index in indices))
        return NO_LEAVES.union(*map(leaves, values))


def needs_of(work: Part) -> Iterator[Need]:
    moved = work.node.indices if type(work.node) is Move else ()
    for reference, home in product(work.references, work.homes):
        array, position = reference.array, reference.position
        if reference.write and work.publishes and array is None:
            array, position = _as_array(reference)
        users, owners = home.claims, reference.claims
        if reference.write and is_known(owners):
            users, owners = owners, users
        if array is None or (reference.write and not (reference.claims or work.publishes)):
            continue
        if not set(owners) <= set(users) and (home.claims or not reference.write):
            indices = tuple(dict.fromkeys((*work.indices, *moved, *home.indices)))
            conditions = tuple(dict.fromkeys((*work.conditions, *home.conditions)))
            yield Need(work, reference, array, position, users, owners, indices, conditions)


def _as_array(reference: Reference) -> tuple[Array, tuple[Value, ...]]:
    """An unmapped variable as a vector, with the position in it."""
    variable, access = reference.variable, reference.access
    size, storage = (access.size, access.storage) if access else (variable.size, None)
    storage = storage or Storage(variable.number, size, size)
    array = Array(variable.name, storage, variable.offset, (variable.size // size,), (size,), size)
    return array, (floordiv(sub(access.offset, variable.offset), size) if access else 0,)


def outer_indices(needs: Sequence[Need], place: Part) -> tuple[Index, ...]:
    """The loops around a place on which needs depend."""
    return closure(place.indices, (atom for need in needs for atom in need.leaves))


def unwrapped(need: Need) -> list[Need]:
    """A subscript that wraps around, as CSHIFT's does, is two or three that do not."""
    atoms = (a for at in need.position if type(at) is Poly for term in at.terms for a in term)
    wraps = (
        a for a in atoms if type(a) is Apply and a.name == "floormod" and need.moves(a.args[0])
    )
    wrap = next(wraps, None)
    if wrap is None or need.moves(wrap.args[1]) or type(inner := wrap.args[0]) is not Poly:
        return [need]
    modulus = wrap.args[1]
    least = extremes(modulus, at_witness=True)[0]
    fixed = from_terms({t: f for t, f in inner.terms.items() if not need.moves(Poly({t: 1}))})
    for value in (inner, add(sub(inner, fixed), floormod(fixed, modulus))) if least > 0 else ():
        low, high = (end // least for end in extremes(value, at_witness=True))
        if high - low < MAX_WRAPS:
            laps = (sub(value, mul(modulus, lap)) for lap in range(low, high + 1))
            return [each for lap in laps for each in unwrapped(_in_lap(need, wrap, lap))]
    return [need]


def _in_lap(need: Need, wrap: Apply, value: Value) -> Need:
    def inside(at: Value) -> Value:
        return rebuild(at, lambda a: value if a is wrap else poly(a)) if type(at) is Poly else at

    home, owners = (
        tuple(Claim(dealing, inside(cell)) for dealing, cell in claims)
        for claims in (need.home, need.owners)
    )
    conditions = (*need.conditions, le(0, value), lt(value, wrap.args[1]))
    position = tuple(map(inside, need.position))
    return replace(need, position=position, home=home, owners=owners, conditions=conditions)
