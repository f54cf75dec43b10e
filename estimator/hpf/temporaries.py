"""Maps the arrays in which the front end holds intermediate results, as a compiler would.

One that a single statement reads through is aligned with that statement, so its elements are
computed where they are used. Any other is aligned with the first mapped array that it is made from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from estimator.hpf.ownership import Array, Claim, Claims, Rule, is_known
from estimator.hpf.records import Reference, Variable
from estimator.hpf.tree import Part
from estimator.symbolic.algebra import linear, mul
from estimator.symbolic.values import Index, Poly, Value, leaves


@dataclass(eq=False, slots=True)
class _Life:
    """From a temporary's first write to its last read."""

    variable: Variable
    writers: list[Part] = field(default_factory=list)
    readers: list[Part] = field(default_factory=list)

    def references(self, work: Part) -> list[Reference]:
        return [one for one in work.references if one.variable == self.variable and one.access]

    def align(self, work: Part, claims: Claims) -> bool:
        """Puts the element that some work names on the holders of these claims."""
        reference = self.references(work)[0]
        indices = _indices(reference)
        writer = self.writers[0]
        outer = set(writer.indices).difference(*map(leaves, self.references(writer)[0].position))
        assert reference.access is not None
        if not is_known(claims):
            return False
        rules = [_rule(claim, indices, outer) for claim in claims]
        if None in rules or None in (index for index, at in indices if at != 0):
            return False
        extents = _extents(reference)
        strides: list[Value] = [reference.access.size]
        for extent in extents[:-1]:
            strides.append(mul(strides[-1], extent))
        sources = (one.array.name for w in self.writers for one in w.reads if one.array)
        array = Array(
            next((name for name in sources if name), ""),
            reference.access.storage,
            0,
            extents,
            tuple(strides),
            reference.access.size,
            tuple(rule for rule in rules if rule),
        )
        for part in (*self.writers, *self.readers):
            own = self.references(part)
            part.references = [
                replace(one, array=array)
                if one in own and len(one.position) == len(extents)
                else one
                for one in part.references
            ]
        return True


def _indices(reference: Reference) -> list[tuple[Index | None, Value]]:
    """Each subscript, with the loop index that it is, if it is one."""
    atoms = (at.atom if type(at) is Poly else None for at in reference.position)
    pairs = zip(atoms, reference.position, strict=True)
    return [(atom if type(atom) is Index else None, at) for atom, at in pairs]


def _extents(reference: Reference) -> tuple[Value, ...]:
    return tuple(1 if index is None else index.trips for index, _ in _indices(reference))


def _rule(
    claim: Claim, indices: Sequence[tuple[Index | None, Value]], outer: set[Index]
) -> Rule | None:
    dealing, cell = claim
    rule = Rule(dealing, offset=cell)
    for at, (index, _) in enumerate(indices):
        if index in leaves(cell) and index and (line := linear(cell, index)):
            rule = Rule(dealing, at, line[0], line[1]) if type(line[0]) is int else rule
    loose = (atom for atom in leaves(rule.offset) if type(atom) is Index and atom not in outer)
    return None if any(loose) else rule


class Temporaries:
    def __init__(self, works: Sequence[Part]) -> None:
        self._read_by: dict[Part, list[_Life]] = {}
        lives: list[_Life] = []
        current: dict[Variable, _Life] = {}
        for work in works:
            # A routine that is passed one writes it under its own name, where it already lies.
            elements = filter(_is_element, work.references)
            named = {one.variable: one.write and not one.variable.name for one in elements}
            for variable, write in named.items():
                life = current.get(variable)
                if write and (life is None or life.readers):
                    lives.append(life := _Life(variable))
                    current[variable] = life
                if life is not None:
                    (life.writers if write else life.readers).append(work)
        for life in lives:
            made_from = ((work, one.claims) for work in life.writers for one in work.reads)
            any(life.align(work, claims) for work, claims in made_from if claims)
            if len(life.readers) == 1:
                self._read_by.setdefault(life.readers[0], []).append(life)

    def align_with(self, work: Part) -> None:
        """Once its homes are known."""
        for life in self._read_by.get(work, ()) if len(work.homes) == 1 else ():
            writer, reads = life.writers[0], life.references(work)
            # An array expression reads all of its operands, but a FORALL may read any part.
            is_whole = not work.is_independent or _extents(reads[0]) == _extents(
                life.references(writer)[0]
            )
            is_once = len({one.position for one in reads}) == 1
            if is_whole and is_once and set(work.conditions) <= set(writer.conditions):
                life.align(work, work.homes[0].claims)


def _is_element(one: Reference) -> bool:
    return bool(one.variable.temporary and one.access and one.position) and not one.array
