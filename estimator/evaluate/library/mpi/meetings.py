"""Brings together what the members of a communicator give to one collective call.

Usually they are all active at one call site. When they are not, calls are matched by their number
on the communicator, through the log.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from estimator.diagnostics import Diagnostic, Span
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.mail import NOT_YET_SENT, Circumstances, Mail
from estimator.evaluate.library.mpi.objects import Comm
from estimator.evaluate.predicates import Predicate
from estimator.evaluate.state import State
from estimator.symbolic.algebra import select
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Array, Unknown, Value, Vector, by_rank

T = TypeVar("T")
_ERA = 1 << 24  # calls are numbered afresh after one that all members make together
_PLAIN: Circumstances = (), ()
_HELP = "every rank of a communicator must make the same collective calls, in the same order"


class Share(NamedTuple):
    ranks: int
    gift: Any
    title: str
    span: Span
    circumstances: Circumstances = _PLAIN


class Meeting:
    """`members` are the ranks of the groups that take part."""

    def __init__(self, call: MpiCall, comm: Comm, gift: object) -> None:
        self._call, self._comm, self._mail = call, comm, call.library.mail
        self._world = world = call.state.world
        active = call.state.memory.active.ranks
        self.members: Array = (
            world.mask(active)
            if comm.is_world and active == world.everywhere.ranks
            else comm.touched(world.mask(active))
        )
        self._ranks = world.ranks_of(self.members)
        self._missing = NOT_YET_SENT
        self.together = not self._ranks & ~active and not self._is_staggered()
        own = Share(active, gift, call.title, call.span)
        self._shares = self._in_step(own) if self.together else self._by_number(own)

    def _is_staggered(self) -> bool:
        """Whether the ranks have surely made different numbers of calls before this one."""
        numbers, comm = self._mail.tallies.get(self._comm), self._comm
        if numbers is None or not self._mail.counts_calls(comm):
            return False
        return bool((comm.totals(np.maximum, numbers.array) != numbers.array)[self.members].any())

    def _in_step(self, own: Share) -> list[Share]:
        numbers = self._mail.tallies.get(self._comm)
        if numbers is not None and (numbers.array[self.members] % _ERA).any():
            era = (numbers.array.max() // _ERA + 1) * _ERA
            self._mail.tally(self._comm, Vector(np.where(self.members, era, numbers.array)))
        return [own]

    def _by_number(self, own: Share) -> list[Share]:
        call, world, comm, mail = self._call, self._world, self._comm, self._mail
        numbers = mail.tallies.get(comm) or Vector(np.zeros(world.size, dtype=np.int64))
        number = call.context.integer(call.state.narrow(by_rank(numbers.array)))
        mail.tally(comm, Vector(numbers.array + world.mask(own.ranks)))
        own = own._replace(circumstances=mail.circumstances())
        if own.circumstances != _PLAIN:
            mail.lose_count(comm)
        key = "meeting", comm, number
        shares = [*mail.log.get(key, ()), own]
        mail.post(key, tuple(shares))
        present = sum(share.ranks for share in shares)
        if self._ranks & ~present:
            shares += [share for share in mail.ahead(key) or () if not share.ranks & present]
        shares = [share for share in shares if share.ranks & self._ranks]
        if strangers := [
            share.circumstances
            for share in shares
            if (share.title, share.circumstances) != (own.title, own.circumstances)
        ]:
            mail.tally((comm, number // _ERA), mail.out_of_step(*strangers))
        if (doubt := mail.tallies.get((comm, number // _ERA))) is not None:
            self._missing = doubt
            return []
        if self._ranks & ~sum(share.ranks for share in shares) and mail.may_block:
            call.blocked = own.ranks if call.kind != "barrier" and "request" not in call else 0
        return shares

    def check_agreement(self, what: str, value: Value) -> None:
        """Report an argument that must be the same throughout a group, and is not."""
        if not self.together or not isinstance(value, Vector):
            return
        differs = (self._comm.totals(np.maximum, value.array) != value.array) & self.members
        if differs.any():
            rank = int(differs.argmax())
            others = value.array[self._comm.members(rank)].max()
            message = f"the ranks disagree on the {what} of this {self._call.title}"
            message += f": rank {rank} gives {value.array[rank]}, and another {others}"
            self._call.context.assume("mismatched-collective", message, _HELP)

    def check_gifts(self) -> None:
        for share in self._shares:
            if isinstance(share.gift, Unknown):
                raise NotKnown(share.gift)

    def entry_of(self, rank: int, kind: type[T]) -> T:
        """For gifts that are tables by world rank: one rank's entry."""
        gift = next((s.gift for s in self._shares if s.ranks >> rank & 1), self._missing)
        entry = gift.get(rank) if isinstance(gift, dict) else None
        if not isinstance(entry, kind):  # the last pass may have used another way of delivery
            raise NotKnown(gift if isinstance(gift, Unknown) else self._missing)
        return entry

    def merged(self) -> list[Value]:
        """For gifts that are tuples of values: each value, over all members."""
        world, shares = self._world, self._shares
        self.check_gifts()
        lengths = {len(s.gift) if isinstance(s.gift, tuple) else None for s in shares}
        if self._ranks & ~sum(s.ranks for s in shares) or len(lengths) != 1 or None in lengths:
            raise NotKnown(self._missing)
        merged: list[Value] = list(shares[0].gift)
        for share in shares[1:]:
            here = world.selector(Predicate(share.ranks), world.everywhere)
            merged = [select(here, a, b) for a, b in zip(share.gift, merged, strict=True)]
        return [world.narrow(value, Predicate(self._ranks)) for value in merged]

    def arrays(self) -> list[Array]:
        """The merged values, which must be known."""
        concrete = self._call.state.memory.concrete
        values = [v if isinstance(v, Vector) else concrete(v) for v in self.merged()]
        known = [value for value in values if isinstance(value, int | Vector)]
        if len(known) < len(values):
            raise NotKnown(lost("a value that changes within a loop", *values))
        return [self._world.spread(value) for value in known]


def report_mismatch(state: State, mail: Mail) -> None:
    """After the last pass, report the first call that the other ranks did not make with it."""
    for key, shares in mail.log.items():
        match key:
            case "meeting", Comm() as comm, _ if mail.counts_calls(comm):
                if (fault := _mismatch(state, comm, shares)) is not None:
                    state.assume(Diagnostic("mismatched-collective", fault, shares[0].span, _HELP))
                    return


def _mismatch(state: State, comm: Comm, shares: tuple[Share, ...]) -> str | None:
    world, first = state.world, shares[0]
    members = world.ranks_of(comm.touched(world.mask(first.ranks)))
    for share in shares:
        if share.title != first.title and share.ranks & members:
            rank = world.members(share.ranks & members)[0]
            return f"this {first.title} meets rank {rank}'s {share.title} ({share.span})"
    if absent := members & ~sum(share.ranks for share in shares):
        return f"rank {world.members(absent)[0]} never joins this {first.title}; a run may hang"
    return None
