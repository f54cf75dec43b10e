"""Where a load or store goes as a loop runs, and whether a compiler must fear that two overlap."""

from collections.abc import Hashable
from typing import NamedTuple

from estimator.cost.core.sight import Reach
from estimator.ir.nodes import Type
from estimator.skeleton.nodes import Access
from estimator.symbolic.values import Index, Poly, Symbol, Term, Value, Vector

FAR = 2**20 + 64  # bytes: stands for a stride that is fixed, but differs from one run to the next

Fixed = tuple[tuple[Index, int], ...]  # the indices of loops that are written out


class Motion(NamedTuple):
    """Offsets with one `path` stay a fixed distance apart. With no `stride`, steps are uneven."""

    path: Hashable
    start: int
    stride: int | None


class Place(NamedTuple):
    """`root` is the variable or pointer through which the source gets there."""

    root: Hashable
    reach: Reach
    type: Type
    motion: Motion
    stride_in_sight: bool = True

    @property
    def family(self) -> Hashable:
        """The compiler knows how the places of one lie, and fears the same others for each."""
        return self.root, self.reach, self.type, self.motion.path

    def may_overlap(self, other: "Place") -> bool:
        """Whether the compiler cannot tell how the two lie."""
        if self.type != other.type and 1 not in (self.type.size, other.type.size):
            return False
        if self.root == other.root:
            return self.motion.path != other.motion.path
        reaches = self.reach, other.reach
        return Reach.POINTER in reaches and Reach.PRIVATE not in reaches


def motion(access: Access, index: Index | None, rank: int, fixed: Fixed = ()) -> Motion:
    offset = access.offset
    if type(offset) is not Poly:
        return Motion((access.storage.number, frozenset()), _on(offset, rank), 0)
    start, stride, is_even = 0, 0, True
    moving: dict[Term, int] = {}
    for term, factor in offset.terms.items():
        amount, atoms = _on(factor, rank), term
        if any(type(atom) is Symbol for atom in term):
            atoms = tuple(atom for atom in term if type(atom) is not Symbol)
            for atom in term:
                amount *= atom.witness if type(atom) is Symbol else 1
        for known, value in fixed:
            amount *= value ** atoms.count(known)
            atoms = tuple(atom for atom in atoms if atom is not known)
        if not atoms:
            start += amount
            continue
        moving[atoms] = moving.get(atoms, 0) + amount
        uses = [atom for atom in atoms if index in atom.leaves]
        if uses == [index]:
            stride += amount if len(atoms) == 1 else FAR
        elif uses:
            is_even = False
    path = access.storage.number, frozenset(moving.items())
    return Motion(path, start, stride if is_even else None)


def _on(known: Value, rank: int) -> int:
    return int(known.array[rank]) if type(known) is Vector else known  # type: ignore[return-value]
