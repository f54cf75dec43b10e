"""What the processors that run a statement need of elements that others may own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from estimator.hpf.ownership import Array, Axis, Claim, Claims, look_up
from estimator.hpf.records import Move, Reference
from estimator.hpf.tree import Home, Part, closure
from estimator.polyhedra.nests import conjuncts
from estimator.polyhedra.relations import Image
from estimator.symbolic.algebra import add, eq, floormod, from_terms, le, lt, mul, rebuild, sub
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Apply, Index, Poly, Value, leaves, poly

MAX_WRAPS = 3


def user(axis: Axis) -> Index:
    """Stands for the coordinate of the processor that runs the statement."""
    return Index.of(("user", axis), 0, axis.processors)


def owner(axis: Axis) -> Index:
    """Stands for the coordinate of the one that has the element."""
    return Index.of(("owner", axis), 0, axis.processors)


@dataclass(frozen=True, slots=True)
class Need:
    """The holders of `home` name a position at each point of these loops and conditions."""

    work: Part
    array: Array
    position: tuple[Value, ...]
    home: Claims
    indices: tuple[Index, ...]
    conditions: tuple[Value, ...]
    reference: Reference

    @property
    def owners(self) -> Claims:
        return self.array.claims(self.position)

    def beyond(self, place: Part) -> "Need":
        """With just the loops and conditions that lie inside a place."""
        return replace(
            self,
            indices=tuple(index for index in self.indices if index not in place.indices),
            conditions=tuple(one for one in self.conditions if one not in place.conditions),
        )

    def moves(self, value: Value) -> bool:
        return not leaves(value).isdisjoint(self.indices)

    def tests(self) -> Iterator[Value | tuple[Claim, Value]]:
        """Conditions on the two processors, and claims that each must hold at a coordinate."""
        for claim in self.home:
            yield claim, poly(user(claim.axis))
        for claim in self.owners:
            theirs, own = poly(owner(claim.axis)), poly(user(claim.axis))
            if claim.dealing.sources:
                yield eq(theirs, look_up(claim.dealing.sources, own))
            else:
                yield eq(theirs, own) if claim in self.home else (claim, theirs)

    def image(self) -> Image:
        conditions = list(self.conditions)
        for test in self.tests():
            is_claim = isinstance(test, tuple)
            conditions += test[0].dealing.holds(test[0].cell, test[1]) if is_claim else (test,)
        return Image(self.indices, tuple(conjuncts(conditions)), self.position)


def is_local(reference: Reference, home: Home) -> bool:
    return all(claim in home.claims for claim in reference.claims)


def needs_of(work: Part) -> Iterator[Need]:
    moved = work.node.indices if type(work.node) is Move else ()
    for reference, home in product(work.references, work.homes):
        # A copy that everyone computes need not be sent to its owner.
        if (
            reference.array
            and not is_local(reference, home)
            and (home.claims or not reference.write)
        ):
            indices = tuple(dict.fromkeys((*work.indices, *moved, *home.indices)))
            array, position = reference.array, reference.position
            yield Need(work, array, position, home.claims, indices, home.conditions, reference)


def outer_indices(needs: Sequence[Need], place: Part) -> tuple[Index, ...]:
    """The loops around a place on which needs depend."""
    images = [need.image() for need in needs]
    values = [one for image in images for one in (*image.conditions, *image.position)]
    values += (index.trips for image in images for index in image.indices)
    return closure(place.indices, (atom for value in values for atom in leaves(value)))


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
    position = tuple(
        rebuild(at, lambda atom: value if atom is wrap else poly(atom)) if type(at) is Poly else at
        for at in need.position
    )
    conditions = (*need.conditions, le(0, value), lt(value, wrap.args[1]))
    return replace(need, position=position, conditions=conditions)
