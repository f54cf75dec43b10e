"""Library calls in an HPF program: its inquiries, and input and output of mapped arrays."""

from collections.abc import Sequence
from dataclasses import replace

from estimator.evaluate.mapped.atlas import Atlas
from estimator.evaluate.mapped.references import References, variable_at
from estimator.evaluate.state import State
from estimator.hpf.ownership import Array, Claim, first_of, own_rank
from estimator.hpf.positions import dimension_of
from estimator.hpf.records import Move, Reference
from estimator.hpf.stretches import Interval, dealt, solved_claim
from estimator.ir import nodes as ir
from estimator.ir.fortran_runtime import PREFIX, describe
from estimator.skeleton.nodes import Unmodelled
from estimator.symbolic.algebra import maximum, mul, multiplied
from estimator.symbolic.values import Index, Unknown, Value, poly

TRANSFERS = (f"{PREFIX}read", f"{PREFIX}write")


class Library:
    def __init__(self, state: State, atlas: Atlas, references: References) -> None:
        self._state, self._atlas, self._references = state, atlas, references
        self._rank = own_rank(state.world.size)

    def call(self, name: str, args: Sequence[Value], site: ir.Call) -> Value | None:
        """The answer to an inquiry. Any other call is still for its own model to make."""
        match name, args:
            case "hpf_my_processor", _:
                return self._rank
            case "hpf_local_extent", (address, stride, extent):
                return self._local_extent(address, stride, extent)
            case "free", (address,) if place := self._state.memory.locate(address):
                self._atlas.forget(place[0].number)
            case _ if name in TRANSFERS:
                self._transfer(name, args, site)
            case _ if name.endswith("_"):  # the linker's name for a Fortran routine
                self._doubt(args, site)
        return None

    def _local_extent(self, address: Value, stride: Value, extent: Value) -> Value:
        place = self._state.memory.locate(address)
        if place is None or type(extent) is Unknown:
            return extent
        index, follow = Index.of("element", 0, extent), self._state.follow
        reference = self._references.at(*place, ((poly(index), stride),), "", False)
        if reference.array is None or dimension_of(reference.array, stride) is None:
            return extent
        claims: list[Claim] = [claim for claim in reference.claims if index in claim.indices]
        for claim in claims:
            whole = Interval(0, extent)
            if not claim.dealing.cyclic:
                found = solved_claim(index, whole, claim, self._rank, follow)
                return extent if found is None else follow(maximum(found.length, 0))
            if share := dealt(index, whole, claim, claim.axis.coordinate(self._rank)):
                return follow(maximum(mul(share.count, share.test), 0))
            return Unknown("the local size of an array with a strided cyclic mapping")
        return extent

    def _transfer(self, name: str, args: Sequence[Value], site: ir.Call) -> None:
        """The first processor reads and writes files."""
        assert isinstance(args[0], bytes)
        for item in describe(args[0]).items:
            if item.width > 1 and not self._atlas.in_parallel:
                address, _, count, stride = args[item.first : item.first + 4]
                self._item(name == TRANSFERS[0], address, count, stride, site)

    def _item(
        self, reads: bool, address: Value, count: Value, stride: Value, site: ir.Call
    ) -> None:
        place = self._state.memory.locate(address)
        entry = place and self._atlas.around(place[0].number, place[1])
        if not place or not entry or not entry.array.rules:
            if place and reads:
                self._references.add(Reference(variable_at(*place), True))
            return
        if Unknown in map(type, (address, count, stride)):
            self._doubt([address], site)
            return
        whole = entry.array
        view = Array(whole.name, whole.storage, place[1], (count,), (stride,), whole.element)
        if place[1] == whole.start and count == multiplied(whole.extents):
            view = whole
        view = replace(view, rules=first_of(1, self._state.world.size))
        indices, first, spread = self._references.sweep(view, write=not reads)
        sides = (first, spread) if reads else (spread, first)
        self._references.add(
            Move(
                "scatter" if reads else "gather",
                whole.name,
                site.span,
                indices,
                *sides,
                lasting=reads,
            )
        )

    def _doubt(self, args: Sequence[Value], site: ir.Call) -> None:
        """A routine with no source may move a mapped array that it is given."""
        places = (self._state.memory.locate(arg) for arg in args if not isinstance(arg, bytes))
        entries = (self._atlas.around(place[0].number, place[1]) for place in places if place)
        if any(entry and entry.array.rules for entry in entries):
            self._references.add(Unmodelled(site.span, frozenset({"messages", "bytes"})))
