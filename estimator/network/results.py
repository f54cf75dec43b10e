"""What a simulation returns: plain frozen data in seconds and bytes. Fields are only ever added."""

from collections.abc import Mapping
from dataclasses import dataclass

from estimator.diagnostics import Diagnostic


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """`histogram` has each bucket's least value and its count, for the buckets that are used."""

    count: int
    mean: float
    p50: float
    p90: float
    p99: float
    max: float
    histogram: tuple[tuple[float, int], ...]


Queues = Mapping[str, Distribution]


@dataclass(frozen=True, kw_only=True)
class ReceiveSite:
    file: str
    line: int
    call: str
    queues: Queues


@dataclass(frozen=True, kw_only=True)
class Search:
    """Entries examined by a search in one structure, and the busiest rank's time in searches."""

    mean_depth: float
    max_depth: int
    time: float


@dataclass(frozen=True, kw_only=True)
class Matching:
    """`table_share` of the messages would be matched in a table of `table_size` entries."""

    structure: str
    queues: Queues
    sites: tuple[ReceiveSite, ...]
    searches: Mapping[str, Search]
    table_size: int
    table_share: float


@dataclass(frozen=True, kw_only=True)
class PathPart:
    """The time that the critical path spends at a line, and the last rank that it does so on."""

    file: str
    line: int
    call: str
    rank: int
    time: float


@dataclass(frozen=True, kw_only=True)
class ShortCut:
    """A loop of which so many iterations were not run. If it `drifts`, its ranks differ in pace."""

    file: str
    line: int
    method: str
    skipped: int
    drifts: bool


@dataclass(frozen=True, kw_only=True)
class CollectiveSite:
    """An algorithm that a call ran, on up to so many `members`."""

    file: str
    line: int
    call: str
    algorithm: str
    members: int
    method: str


@dataclass(frozen=True, kw_only=True)
class Ranks:
    """One entry for each rank. `queues` is left out in a large run."""

    finish: tuple[float, ...]
    compute: tuple[float, ...]
    transfer: tuple[float, ...]
    wait: tuple[float, ...]
    posted_max: tuple[int, ...]
    unexpected_max: tuple[int, ...]
    queues: tuple[Queues, ...] | None


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """`time` has the `total`, `compute`, `transfer` and `wait` of the rank that ends last.

    If `deadlocked`, all figures are those up to the deadlock. `timeline`, `goal` and `skeleton`
    are the texts of those files, if they were asked for.
    """

    machine: str
    ranks: int
    ranks_per_node: int
    deadlocked: bool
    time: Mapping[str, float]
    events: int
    findings: tuple[Diagnostic, ...]
    critical_path: tuple[PathPart, ...]
    matching: Matching
    by_rank: Ranks | None
    short_cuts: tuple[ShortCut, ...] = ()
    collectives: tuple[CollectiveSite, ...] = ()
    assumptions: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    notes: tuple[Diagnostic, ...] = ()
    timeline: str | None = None
    goal: str | None = None
    skeleton: str | None = None
