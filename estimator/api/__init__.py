"""The public entry point. It checks its arguments, then loads and runs the stages."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike

from estimator.api import request
from estimator.api.results import ByRank, Estimate, Figures, Loop, Routine, Time
from estimator.api.stack import run_deep
from estimator.diagnostics import Diagnostic, InputError, Span

__all__ = [
    "ByRank",
    "Diagnostic",
    "Estimate",
    "Figures",
    "InputError",
    "Loop",
    "Routine",
    "Span",
    "Time",
    "estimate",
]


def estimate(
    *paths: str | PathLike[str],
    machine: str | PathLike[str] = "generic",
    ranks: int = 1,
    threads: int = 1,
    ranks_per_node: int | None = None,
    frequency: str | None = None,
    memory_mode: str | None = None,
    defines: Mapping[str, str | int | float] | None = None,
    include_dirs: Iterable[str | PathLike[str]] = (),
    entry: str | None = None,
    set: Mapping[str, str | int | float] | None = None,
    symbols: Iterable[str] = (),
    assume: Iterable[str] = (),
    arguments: Iterable[str] = (),
    by_rank: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Estimate:
    """Estimate the program in these files and folders, without running it.

    The keywords are the options of `p3t estimate`; `arguments` are the program's own. `progress`
    is told, from another thread, what is being done. Bad input raises `InputError`.
    """
    asked = request.Request(
        paths=request.sources(paths),
        machine=request.text("--machine", machine),
        ranks=request.count("--ranks", ranks),
        threads=request.count("--threads", threads),
        ranks_per_node=(
            None if ranks_per_node is None else request.count("--ranks-per-node", ranks_per_node)
        ),
        hertz=None if frequency is None else request.hertz(frequency),
        memory_mode=None if memory_mode is None else request.text("--memory-mode", memory_mode),
        defines=request.definitions("-D", defines or {}),
        include_dirs=request.folders(include_dirs),
        entry=entry,
        settings=request.definitions("--set", set or {}),
        symbols=request.symbols(symbols),
        assume=request.settlements(assume),
        arguments=request.texts("arguments", arguments),
        by_rank=by_rank,
    )
    from estimator.api.stages import run

    return run_deep(lambda: run(asked, progress or (lambda _: None)))
