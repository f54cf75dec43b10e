"""Brings together what the members of a communicator give to one collective call.

Usually they are all active at one call site. When they are not, calls are matched by their number
on the communicator, through the log.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.mail import NOT_YET_SENT
from estimator.evaluate.library.mpi.objects import Comm
from estimator.evaluate.predicates import Predicate
from estimator.symbolic.algebra import select
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Array, Unknown, Value, Vector, by_rank

_ERA = 1 << 24  # calls are numbered afresh after one that all members make together


class Share(NamedTuple):
    ranks: int
    gift: Any
    circumstances: Hashable = None


class Meeting:
    """`members` are the ranks of the groups that take part."""

    def __init__(self, call: MpiCall, comm: Comm, gift: Hashable) -> None:
        self._call, self._comm = call, comm
        self._world = world = call.state.world
        active = call.state.memory.active.ranks
        self.members: Array = (
            world.mask(active)
            if comm.is_world and active == world.everywhere.ranks
            else comm.touched(world.mask(active))
        )
        self._missing = NOT_YET_SENT
        self.together = not world.ranks_of(self.members) & ~active
        self.shares = self._in_step(gift) if self.together else self._by_number(gift)

    def _in_step(self, gift: Hashable) -> list[Share]:
        mail, comm = self._call.library.mail, self._comm
        numbers = mail.tallies.get(comm)
        if numbers is not None and (numbers.array[self.members] % _ERA).any():
            era = (numbers.array.max() // _ERA + 1) * _ERA
            mail.tally(comm, Vector(np.where(self.members, era, numbers.array)))
        return [Share(self._call.state.memory.active.ranks, gift)]

    def _by_number(self, gift: Hashable) -> list[Share]:
        call, world, comm = self._call, self._world, self._comm
        mail, active = call.library.mail, call.state.memory.active.ranks
        numbers = mail.tallies.get(comm) or Vector(np.zeros(world.size, dtype=np.int64))
        number = call.context.integer(call.state.narrow(by_rank(numbers.array)))
        mail.tally(comm, Vector(numbers.array + world.mask(active)))
        own = Share(active, gift, (call.name, mail.circumstances()))
        shares = [*mail.log.get((comm, number), ()), own]
        mail.post((comm, number), tuple(shares))
        present = sum(share.ranks for share in shares)
        if world.ranks_of(self.members) & ~present:
            shares += [s for s in mail.ahead((comm, number)) or () if not s.ranks & present]
        shares = [s for s in shares if s.ranks & world.ranks_of(self.members)]
        strangers: list[Any] = [
            s.circumstances for s in shares if s.circumstances != own.circumstances
        ]
        if strangers:
            mail.tally((comm, number // _ERA), mail.out_of_step(*(x[1] for x in strangers)))
        if (doubt := mail.tallies.get((comm, number // _ERA))) is not None:
            self._missing = doubt
            return []
        return shares

    def gift_of(self, rank: int) -> Any:
        """What a world rank gave, or an Unknown."""
        return next((s.gift for s in self.shares if s.ranks >> rank & 1), self._missing)

    def merged(self) -> list[Value] | Unknown:
        """For gifts that are tuples of values: each value, over all members."""
        world = self._world
        if world.ranks_of(self.members) & ~sum(share.ranks for share in self.shares):
            return self._missing
        merged: list[Value] = []
        for ranks, gift, _ in self.shares:
            if isinstance(gift, Unknown):
                return gift
            here = world.selector(Predicate(ranks), world.everywhere) if merged else 1
            merged = [select(here, a, b) for a, b in zip(gift, merged or gift, strict=False)]
        where = Predicate(world.ranks_of(self.members))
        return [world.narrow(value, where) for value in merged]

    def arrays(self) -> list[Array]:
        """The merged values, which must be known."""
        merged = self.merged()
        if isinstance(merged, Unknown):
            raise NotKnown(merged)
        values = [
            self._call.state.memory.concrete(v) if not isinstance(v, Vector) else v for v in merged
        ]
        known = [value for value in values if isinstance(value, int | Vector)]
        if len(known) < len(values):
            raise NotKnown(lost("a value that changes within a loop", *values))
        return [self._world.spread(value) for value in known]
