"""Follows the values in point-to-point messages, rank by rank, for the tags that were demanded."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from estimator.evaluate.lessons import Follow
from estimator.evaluate.library.mpi import payloads
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.mail import NOT_YET_SENT, Circumstances
from estimator.evaluate.library.mpi.objects import ANY_SOURCE, ANY_TAG, PROC_NULL, Comm, Datatype
from estimator.evaluate.library.mpi.payloads import Payload
from estimator.evaluate.memory import images
from estimator.evaluate.memory.pieces import FIELD
from estimator.evaluate.predicates import at_rank
from estimator.symbolic.algebra import mul
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Unknown, Value

MAX_RANKS = 4096  # in one call whose messages are followed


@dataclass(frozen=True)
class Transfer:
    """A send's arguments, or with no `mode` a receive's. `peer` counts in the communicator."""

    mode: str | None
    buffer: Value
    count: Value
    datatype: Datatype
    peer: Value
    tag: Value
    comm: Comm


class Message(NamedTuple):
    source: int
    tag: int
    size: Value
    payload: Payload
    order: int  # among all from its source to its destination
    circumstances: Circumstances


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
    payload = payloads.pack(call, transfer.buffer, transfer.count, transfer.datatype)
    size, circumstances = mul(transfer.count, transfer.datatype.size), mail.circumstances()
    for rank, peer, tag in _envelopes(call, transfer):
        own = (
            payload
            if isinstance(payload, Unknown)
            else images.mapped(payload, partial(at_rank, rank=rank))
        )
        order = mail.tallies.get((comm, rank, peer), 0)
        number = mail.tallies.get((comm, rank, peer, tag), 0)
        mail.tally((comm, rank, peer), order + 1)
        mail.tally((comm, rank, peer, tag), number + 1)
        if not number:
            mail.post(
                ("channels", comm, peer), (*mail.log.get(("channels", comm, peer), ()), (rank, tag))
            )
        message = Message(
            int(comm.ranks.array[rank]), tag, at_rank(size, rank), own, order, circumstances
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
    obstacle: Unknown | None = mail.tallies.get(("lost", comm)) or _obstacle(call, transfer)
    if obstacle is not None:
        mail.tally(("lost", comm), obstacle)
        return obstacle
    return tuple(
        (rank, _take(call, comm, rank, peer, tag, consume))
        for rank, peer, tag in _envelopes(call, transfer)
    )


def _take(
    call: MpiCall, comm: Comm, rank: int, source: int, tag: int, consume: bool
) -> Message | Unknown:
    mail = call.library.mail
    doubt: Unknown | None = mail.tallies.get(("lost", comm, rank))
    if doubt is not None:
        return doubt
    channels = [(source, tag)]
    if source == ANY_SOURCE or tag == ANY_TAG:
        key = "channels", comm, rank
        seen = dict.fromkeys((*mail.log.get(key, ()), *(mail.ahead(key) or ())))
        channels = [(s, t) for s, t in seen if source in (s, ANY_SOURCE) and tag in (t, ANY_TAG)]
    taken = Counter({c: mail.tallies.get(("taken", comm, rank, c), 0) for c in channels})
    waiting = {c: m for c in channels if (m := mail.find((comm, c[0], rank, c[1], taken[c])))}
    found: Message | Unknown
    if len({channel[0] for channel in waiting}) > 1:
        found = doubt = Unknown("the order in which messages arrive", call.span, varies=True)
    elif not waiting:
        found = mail.find(("lost", comm)) or NOT_YET_SENT
        doubt = found if len(channels) != 1 else None
    else:
        channels = [min(waiting, key=lambda channel: waiting[channel].order)]
        found = message = waiting[channels[0]]
        if message.circumstances != mail.circumstances():
            found = doubt = mail.out_of_step(message.circumstances)
    if doubt is not None:
        mail.tally(("lost", comm, rank), doubt)
    elif consume:
        mail.tally(("taken", comm, rank, channels[0]), taken[channels[0]] + 1)
    return found


def deliver(call: MpiCall, transfer: Transfer, arrivals: Arrivals | Unknown) -> None:
    """Write what arrived into the receive buffer."""
    buffer, count, datatype = transfer.buffer, transfer.count, transfer.datatype
    if payloads.is_field(call, count, datatype):
        arrivals = FIELD
    if isinstance(arrivals, Unknown):
        call.forget(buffer, count, datatype, arrivals)
        return
    memory, active = call.state.memory, call.state.memory.active
    alike: dict[tuple[Payload, Value | None], int] = {}
    for rank, message in arrivals:
        key = (message, None) if isinstance(message, Unknown) else (message.payload, message.size)
        alike[key] = alike.get(key, 0) | 1 << rank
    for (payload, size), ranks in alike.items():
        memory.active = active.on(ranks)
        arrived = count
        if isinstance(size, int) and isinstance(datatype.size, int) and datatype.size > 0:
            arrived = size // datatype.size
        if memory.active.ranks:
            payloads.unpack(call, buffer, arrived, datatype, payload)
    memory.active = active
