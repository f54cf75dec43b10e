"""What a front end is asked to read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Source:
    """One file and how it is compiled. Spans name it by `str(path)`.

    `settings` and `symbols` are the names of `--set` and `--symbol`; a front end applies those
    that are its named constants or macros. A name in both is free, with the set value as witness.
    """

    path: Path
    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[Path, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()
    symbols: tuple[str, ...] = ()
