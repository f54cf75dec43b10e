"""What a run shows to be wrong or slow, each at its line."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from estimator.diagnostics import Diagnostic
from estimator.network.core.codes import CROWD, CULPRIT, TRUNCATED, TRUNCATED_SITE, TRUNCATED_TO
from estimator.network.graph import Sites
from estimator.network.outcome import Outcome, Stuck

MAX_ALIKE = 10  # findings of one kind
MAX_LATE = 3
NOTABLE_WAIT = 0.02  # of all ranks' time
MAX_LINKS = 6  # of a cycle that are spelt out


def findings(outcome: Outcome) -> Iterator[Diagnostic]:
    if outcome.stuck:
        yield deadlock(outcome.stuck, outcome.seen.sites)
    else:
        yield from islice(_unmatched(outcome), MAX_ALIKE)
    yield from islice(_truncated(outcome), MAX_ALIKE)
    yield from islice(_crowded(outcome), MAX_ALIKE)
    yield from _late(outcome)


def deadlock(stuck: dict[int, Stuck], sites: Sites) -> Diagnostic:
    """Follows who waits for whom, to a cycle or to a rank that will do no more."""
    chain: dict[int, Stuck] = {}
    rank = min(stuck)
    while rank in stuck and rank not in chain:
        chain[rank] = stuck[rank]
        rank = stuck[rank].peer
    links = list(chain.items())
    if rank in chain:
        links = links[list(chain).index(rank) :]
        headline = "a rank waits for itself"
        if len(links) > 1:
            headline = f"{len(links):,} ranks wait for each other in a cycle"
    else:
        links, headline = links[-1:], "a rank waits for ever"
    lines = [_link(rank, one, stuck, sites) for rank, one in links]
    if len(lines) > MAX_LINKS:
        lines[MAX_LINKS - 2 : -1] = [f"... {len(lines) - MAX_LINKS + 1:,} more"]
    if len(stuck) > len(links):
        headline += f", and {len(stuck):,} are stuck in all"
    help = "check that each send, receive and collective has its counterpart, in the same order"
    if len(links) > 1 and any(one.size is not None for _, one in links):
        help = (
            "a synchronous send, or one above the eager limit, waits for its receive: post the"
            " receive first with MPI_Irecv, or use MPI_Sendrecv"
        )
    span = sites.at(links[0][1].site).span
    return Diagnostic("deadlock", "\n".join([f"{headline}:", *lines]), span, help)


def _link(rank: int, one: Stuck, stuck: dict[int, Stuck], sites: Sites) -> str:
    span, name = sites.at(one.site)
    whom = "any rank" if one.peer < 0 else f"rank {one.peer}"
    if one.size is not None:
        whom += f" to receive {one.size:,} B"
    ended = ", but that rank has finished" * (one.peer >= 0 and one.peer not in stuck)
    return f"rank {rank}, in {name} at {span}, waits for {whom}{ended}"


def _unmatched(outcome: Outcome) -> Iterator[Diagnostic]:
    for (site, sends), (count, source, target, tag) in sorted(outcome.trace.leftovers.items()):
        span, name = outcome.seen.sites.at(site)
        whence = "any rank" if source < 0 else f"rank {source}"
        example = f"from {whence} to rank {target}" + f" with tag {tag}" * (tag >= 0)
        if sends:
            message = f"nothing receives {count:,} of the messages of this {name}: one is {example}"
            yield Diagnostic("unmatched-send", message, span)
        else:
            message = (
                f"no message comes for {count:,} of the calls of this {name}: one is {example}"
            )
            yield Diagnostic("unmatched-receive", message, span)


def _truncated(outcome: Outcome) -> Iterator[Diagnostic]:
    sites, facts = outcome.seen.sites, outcome.seen.site_facts
    for site in np.flatnonzero(facts[:, TRUNCATED]).tolist():
        size, room, sender = facts[site, [TRUNCATED, TRUNCATED_TO, TRUNCATED_SITE]].tolist()
        span, name = sites.at(site)
        message = f"this {name} has room for {room:,} B, and gets {size:,} B"
        yield Diagnostic(
            "truncated-message",
            f"{message} from {sites.at(sender).span}",
            span,
            "MPI stops a program that does this, with MPI_ERR_TRUNCATE",
        )


def _crowded(outcome: Outcome) -> Iterator[Diagnostic]:
    seen = outcome.seen
    places = set()
    for site in np.flatnonzero(seen.site_facts[:, CROWD]).tolist():
        rank = int(seen.site_facts[site, CROWD]) - 1
        span, name = seen.sites.at(site)
        is_posted = site in seen.sites.receives
        length = outcome.trace.longest_queues[not is_posted][rank]
        if (rank, is_posted) not in places:
            places.add((rank, is_posted))
            yield Diagnostic(
                "growing-queue",
                f"this {name} fills the {'posted' if is_posted else 'unexpected'} queue of rank"
                f" {rank} with entries for most of the {len(outcome.finish):,} ranks, {length:,} at"
                " its longest: the queue grows with the rank count",
                span,
                "use a collective, or exchange with a few ranks at a time",
            )


def _late(outcome: Outcome) -> Iterator[Diagnostic]:
    seen, whole = outcome.seen, outcome.finish.max() * len(outcome.finish)
    notable = np.flatnonzero(seen.late > NOTABLE_WAIT * whole).tolist()
    for site in sorted(notable, key=lambda site: -seen.late[site])[:MAX_LATE]:
        span, name = seen.sites.at(site)
        other = seen.sites.at(seen.site_facts[site, CULPRIT])
        if site in seen.sites.receives:
            code, whom = "late-sender", "a late sender"
        elif "send" in name.lower():
            code, whom = "late-receiver", "a late receiver"
        else:
            code, whom = "late-member", "a late member"
        message = (
            f"{seen.late[site] / whole:.0%} of all ranks' time goes in waiting here for {whom}"
        )
        if other.span != span:
            message += f", such as the {other.name} at {other.span}"
        yield Diagnostic(code, message, span)
