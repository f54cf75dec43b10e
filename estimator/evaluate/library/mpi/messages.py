"""Follows the values in point-to-point messages, rank by rank, for the tags that were demanded."""

from collections.abc import Iterator
from typing import NamedTuple

from estimator.evaluate.lessons import Follow
from estimator.evaluate.library.mpi import payloads
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.mail import NOT_YET_SENT, Circumstances, Mail, is_pending
from estimator.evaluate.library.mpi.objects import ANY_SOURCE, ANY_TAG, PROC_NULL, Comm
from estimator.evaluate.library.mpi.payloads import Buffer, Payload
from estimator.evaluate.memory.pieces import FIELD, Run
from estimator.evaluate.predicates import at_rank
from estimator.evaluate.state import ALL_COUNTS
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


class Message(NamedTuple):
    source: int
    tag: int
    size: Value
    payload: Payload
    order: int  # among all from its source to its destination
    circumstances: Circumstances


Channel = tuple[int, int]  # the source in the world, and the tag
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
        order = mail.tallies.get((comm, rank, peer), 0)
        number = mail.tallies.get((comm, rank, peer, tag), 0)
        mail.tally((comm, rank, peer), order + 1)
        mail.tally((comm, rank, peer, tag), number + 1)
        if not number:
            mail.post(
                ("channels", comm, peer), (*mail.log.get(("channels", comm, peer), ()), (rank, tag))
            )
        message = Message(
            int(comm.ranks.array[rank]),
            tag,
            at_rank(size, rank),
            packed[rank],
            order,
            circumstances,
        )
        mail.post((comm, rank, peer, tag, number), message)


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
        found = _take(call, comm, rank, peer, tag, consume)
        if found is NOT_YET_SENT and mail.may_block and "status" in call:
            call.blocked |= 1 << rank
        else:
            arrivals.append((rank, found))
    return tuple(arrivals)


def _waiting(mail: Mail, comm: Comm, rank: int, source: int, tag: int) -> dict[Channel, Message]:
    """The next message of each channel that fits a receive."""
    channels = [(source, tag)]
    if source == ANY_SOURCE or tag == ANY_TAG:
        key = "channels", comm, rank
        seen = dict.fromkeys((*mail.log.get(key, ()), *(mail.ahead(key) or ())))
        channels = [(s, t) for s, t in seen if source in (s, ANY_SOURCE) and tag in (t, ANY_TAG)]
    numbers = {c: mail.tallies.get(("taken", comm, rank, c), 0) for c in channels}
    return {c: m for c in channels if (m := mail.find((comm, c[0], rank, c[1], numbers[c])))}


def _is_missing(found: Message | Unknown) -> bool:
    """Whether a message, or some of what it holds, waits for a later pass."""
    if isinstance(found, Unknown):
        return is_pending(found)
    if isinstance(found.payload, Unknown):
        return is_pending(found.payload)
    held = (piece.content if isinstance(piece, Run) else piece.value for piece in found.payload)
    return any(map(is_pending, (found.size, *held)))


def _take(
    call: MpiCall, comm: Comm, rank: int, source: int, tag: int, consume: bool
) -> Message | Unknown:
    mail, is_wild = call.library.mail, source == ANY_SOURCE or tag == ANY_TAG
    # Once a rank may have taken the wrong message, its later receives with that tag are in doubt.
    doubts: tuple[tuple[int, Unknown], ...] = mail.tallies.get(("lost", comm, rank), ())
    for lost_tag, doubt in doubts:
        if ANY_TAG in (tag, lost_tag) or tag == lost_tag:
            if is_pending(doubt):
                mail.note("missing")
            if tag != lost_tag and consume:
                mail.tally(("lost", comm, rank), (*doubts, (tag, doubt)))
            return doubt
    waiting = _waiting(mail, comm, rank, source, tag)
    is_contested = source == ANY_SOURCE and (mail.exhausted or len({s for s, _ in waiting}) > 1)
    channel = min(waiting, key=lambda c: (waiting[c].order, c), default=(source, tag))
    found: Message | Unknown | None = waiting.get(channel)
    if found is None or source == ANY_SOURCE:  # a send that was not logged may be the one
        found = mail.find(("lost", comm)) or mail.find(("lost",)) or found or NOT_YET_SENT
    if is_contested and mail.takes_turns:
        message = f"the sender that this {call.title} hears depends on timing; assumed each in turn"
        call.context.assume("arrival-order", message, "", ALL_COUNTS)
    elif is_contested:
        mail.note("contested")
        found = Unknown("the order in which messages arrive", call.span, varies=True)
    if isinstance(found, Message) and found.circumstances != mail.circumstances():
        found = mail.out_of_step(found.circumstances)
    if _is_missing(found):
        mail.note("missing")
        if mail.blocking:
            found = mail.out_of_step() if call.state.sweeps else NOT_YET_SENT
    if isinstance(found, Unknown) and (is_wild or waiting):
        mail.tally(("lost", comm, rank), (*doubts, (tag, found)))
    elif consume:
        key = "taken", comm, rank, channel
        mail.tally(key, mail.tallies.get(key, 0) + 1)
    return found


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
