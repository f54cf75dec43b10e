"""Follows the values in point-to-point messages, rank by rank, for the tags that were demanded."""

from collections.abc import Iterator
from typing import NamedTuple

from estimator.evaluate.lessons import Follow
from estimator.evaluate.library.mpi import inboxes, payloads
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.inboxes import Inbox, Message
from estimator.evaluate.library.mpi.mail import NOT_YET_SENT
from estimator.evaluate.library.mpi.objects import ANY_TAG, PROC_NULL, Comm
from estimator.evaluate.library.mpi.payloads import Buffer, Payload
from estimator.evaluate.memory.pieces import FIELD
from estimator.evaluate.predicates import at_rank
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Unknown, Value

MAX_RANKS = 4096  # in one call whose messages are followed


class Transfer(NamedTuple):
    """A send's arguments, or with no `mode` a receive's. `peer` counts in the communicator."""

    mode: str | None
    buffer: Buffer
    peer: Value
    tag: Value
    comm: Comm

    @property
    def values(self) -> tuple[Value, ...]:
        return self.buffer.address, self.buffer.size, self.peer, self.tag


Arrivals = tuple[tuple[int, Message | Unknown], ...]  # by receiving rank


def is_followed(call: MpiCall, tag: Value) -> bool:
    granted = call.state.lessons.granted
    if Follow(None) in granted:
        return True
    return Follow(tag) in granted if isinstance(tag, int) and tag != ANY_TAG else False


def _follows_any(call: MpiCall) -> bool:
    return any(isinstance(remedy, Follow) for remedy in call.state.lessons.granted)


def unfollowed(call: MpiCall, tag: Value) -> Unknown:
    """What a message holds until it is followed."""
    remedy = Follow(tag if isinstance(tag, int) and tag != ANY_TAG else None)
    return Unknown("a message", call.span, frozenset([remedy]), varies=True)


def _envelopes(call: MpiCall, transfer: Transfer) -> Iterator[tuple[int, int, int]]:
    """Each active rank, with the world rank of its peer and the tag."""
    peers = call.known(transfer.comm.to_world(transfer.peer))
    tags = call.known(transfer.tag)
    for rank in call.state.world.members(call.state.memory.active.ranks):
        call.state.steps += 2
        if peers[rank] != PROC_NULL:
            yield rank, int(peers[rank]), int(tags[rank])


def _obstacle(call: MpiCall, transfer: Transfer) -> Unknown | None:
    if call.state.memory.active.ranks.bit_count() > MAX_RANKS:
        return Unknown(f"messages among more than {MAX_RANKS} ranks", call.span)
    envelope = [call.state.memory.concrete(value) for value in (transfer.peer, transfer.tag)]
    if any(not isinstance(at_rank(value, 0), int) for value in envelope):
        return lost("a message whose peer changes within a loop", *envelope)
    return None


def send(call: MpiCall, transfer: Transfer) -> None:
    mail, comm, tag = call.library.mail, transfer.comm, transfer.tag
    if isinstance(tag, int) and not is_followed(call, tag):
        return
    if not _follows_any(call):
        return
    call.state.touch()
    if ("lost", comm) in mail.log:
        return
    if (obstacle := _obstacle(call, transfer)) is not None:
        mail.post(("lost", comm), obstacle)  # later messages can no longer be numbered
        return
    packed = payloads.pack_each(call, transfer.buffer)
    size, circumstances = transfer.buffer.size, mail.circumstances()
    for rank, peer, tag in _envelopes(call, transfer):
        source = int(comm.ranks.array[rank])
        message = Message(source, tag, at_rank(size, rank), packed[rank], circumstances)
        inboxes.post(mail, comm, rank, peer, message)


def match(call: MpiCall, transfer: Transfer, *, consume: bool = True) -> Arrivals | Unknown:
    """The message that each active rank gets."""
    mail, comm, tag = call.library.mail, transfer.comm, transfer.tag
    if not is_followed(call, tag):
        if (not isinstance(tag, int) or tag == ANY_TAG) and _follows_any(call):
            # It may take a message that is followed, so those can no longer be numbered.
            mail.tally(("lost", comm), unfollowed(call, tag))
        return unfollowed(call, tag)
    call.state.touch()
    obstacle: Unknown | None = (
        mail.log.get(("lost",)) or mail.tallies.get(("lost", comm)) or _obstacle(call, transfer)
    )
    if obstacle is not None:
        mail.tally(("lost", comm), obstacle)
        return obstacle
    arrivals = []
    for rank, peer, tag in _envelopes(call, transfer):
        found = Inbox(call, comm, rank).take(peer, tag, consume)
        if found is NOT_YET_SENT and mail.may_block and "status" in call:
            call.blocked |= 1 << rank
        else:
            arrivals.append((rank, found))
    return tuple(arrivals)


def deliver(call: MpiCall, transfer: Transfer, arrivals: Arrivals | Unknown) -> None:
    """Write what arrived into the receive buffer."""
    buffer = transfer.buffer
    if payloads.is_field(call, buffer):
        arrivals = FIELD
    if isinstance(arrivals, Unknown):
        call.forget(*buffer, arrivals)
        return
    payloads.unpack_each(call, [(rank, *_filling(call, buffer, x)) for rank, x in arrivals])


def _filling(call: MpiCall, buffer: Buffer, message: Message | Unknown) -> tuple[Buffer, Payload]:
    """The part of a buffer that a message fills, and its contents."""
    if isinstance(message, Unknown):
        return buffer, message
    size, unit = call.state.memory.concrete(message.size), buffer.datatype.size
    if isinstance(size, int) and isinstance(unit, int) and unit > 0:
        buffer = buffer._replace(elements=-(-size // unit))
    return buffer, message.payload
