"""A run's log in the Trace Event format, which Perfetto opens: a track for each rank."""

import json
from collections.abc import Iterator
from functools import cache

from estimator.network.core.codes import (
    FINISH,
    KIND,
    LANE,
    PART,
    PEER,
    RANK,
    RECEIVE,
    SEND,
    SITE,
    SIZE,
    SKIPPED,
    START,
    TAG,
)
from estimator.network.fabric import Fabric
from estimator.network.observations import Observations

_NAMES: dict[float, str] = {PART: "step", SKIPPED: "skipped iterations"}


def render(seen: Observations, fabric: Fabric) -> str:
    events = ",\n".join(_events(seen, fabric.node_of.tolist()))
    return f'{{"displayTimeUnit": "ns", "traceEvents": [\n{events}\n]}}\n'


def _events(seen: Observations, node_of: list[int]) -> Iterator[str]:
    @cache
    def heading(site: int, kind: float) -> str:
        span, name = seen.sites.at(site)
        name = _NAMES.get(kind, name)
        return f'"name": {json.dumps(name)}, "args": {{"at": {json.dumps(str(span))}'

    def track(row: list[float]) -> str:
        rank = int(row[RANK])
        return f'"pid": {node_of[rank] + 1}, "tid": {2 * rank + 1 + int(row[LANE])}'

    rows = seen.rows().tolist()
    for node in sorted(set(node_of)):
        yield _name("process_name", f'"pid": {node + 1}', f"node {node}")
    for where, row in {track(row): row for row in rows}.items():
        lane = ", nonblocking collectives" * int(row[LANE])
        yield _name("thread_name", where, f"rank {row[RANK]:.0f}{lane}")
    for row in rows:
        details = ""
        if row[KIND] in (SEND, RECEIVE):
            details = f', "peer": {row[PEER]:.0f}, "tag": {row[TAG]:.0f}, "bytes": {row[SIZE]:.0f}'
        # Rounded first, or a slice could seem to overlap the next.
        start, end = round(row[START]), round(row[FINISH])
        times = f'"ts": {start / 1000:.3f}, "dur": {(end - start) / 1000:.3f}'
        what = heading(int(row[SITE]), row[KIND])
        yield f'{{"ph": "X", {track(row)}, {times}, {what}{details}}}}}'
    for number, at in enumerate(range(0, len(seen.pairs), 3)):
        send, receive, time = seen.pairs[at : at + 3]
        if min(send, receive) >= 0:
            flow = f'"name": "message", "cat": "message", "id": {number}'
            source, target = rows[int(send)], rows[int(receive)]
            yield f'{{"ph": "s", {flow}, {track(source)}, "ts": {round(source[START]) / 1000:.3f}}}'
            yield f'{{"ph": "f", "bp": "e", {flow}, {track(target)}, "ts": {time / 1000:.3f}}}'


def _name(kind: str, where: str, name: str) -> str:
    return f'{{"ph": "M", "name": "{kind}", {where}, "args": {{"name": "{name}"}}}}'
