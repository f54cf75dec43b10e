"""Whether a program is HPF, and the options that it is then read with."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.syntax.tree import STAR, Range
from estimator.frontends.fortran.text.hpf import is_directive
from estimator.frontends.fortran.text.prepare import Prepared

_STARTS_MPI = re.compile(r"(?:^|[\d)] *)call +mpi_init(?:_thread)?\b", re.I)
_EXAMPLE = "write it as in `u(BLOCK,*)` or `u(CYCLIC(4),BLOCK) ONTO (4,2)`"


class Dialect(NamedTuple):
    """`overrides` has the distributions of `--distribute`, by name and rank."""

    processors: int
    overrides: dict[tuple[str, int], hpf.Distribute]


class Namesake(NamedTuple):
    """An array or template that has the name of an override."""

    name: str
    rank: int
    span: Span


def choose(
    files: list[Prepared], processors: int, distribute: Sequence[str]
) -> tuple[Dialect | None, list[Prepared], list[Diagnostic]]:
    """The options if the program is HPF, the statements to read, and any warning."""
    statements = [statement for file in files for statement in file.statements]
    first = next((s for s in statements if is_directive(s.text)), None)
    if not first and not distribute:
        return None, files, []
    start = next((s for s in statements if _STARTS_MPI.search(s.text)), None)
    if start and distribute:
        message = "--distribute is for HPF, and this program passes its own messages"
        raise InputError(Diagnostic("bad-option", message, start.span, "leave the option out"))
    if start and first:
        message = f"this program calls MPI_Init at {start.span}; its HPF directives are passed over"
        plain = [
            replace(file, statements=tuple(s for s in file.statements if not is_directive(s.text)))
            for file in files
        ]
        return None, plain, [Diagnostic("hpf-with-mpi", message, first.span)]
    parsed = map(_override, distribute)
    overrides = {(how.name.id, len(how.formats or ())): how for how in parsed}
    return Dialect(processors, overrides), files, []


def _override(text: str) -> hpf.Distribute:
    from estimator.frontends.fortran.hpf.parsing import parse  # loads Lark

    parsed = parse(f"distribute {text}")
    match parsed.node.items if parsed else ():
        case [hpf.Distribute(_, formats, onto, section) as how] if formats:
            if onto or not any(e == STAR or isinstance(e, Range) for e in section or ()):
                return how
    message = f"cannot read `--distribute {text[:80]}`"
    raise InputError(Diagnostic("bad-option", message, help=_EXAMPLE))


def check_overrides(dialect: Dialect, namesakes: Sequence[Namesake]) -> list[Diagnostic]:
    """Refuse an override that fits nothing. Gives warnings for the namesakes that none fits."""
    for name, rank in dialect.overrides:
        named = [found for found in namesakes if found.name == name]
        if not named:
            message = f"--distribute names `{name}`, and no array or template has that name"
            help = "name an array or a template that the program declares"
            raise InputError(Diagnostic("unknown-name", message, help=help))
        if all(found.rank != rank for found in named):
            message = f"`{name}` has rank {named[0].rank}, and --distribute gives it rank {rank}"
            help = "give one format for each dimension"
            raise InputError(Diagnostic("bad-option", message, named[0].span, help))
    return [
        Diagnostic(
            "hpf-override-rank",
            f"this `{name}` has rank {rank}, so --distribute leaves it as it is",
            span,
            f"to map it too, add a --distribute of rank {rank}",
        )
        for name, rank, span in dict.fromkeys(namesakes)
        if (name, rank) not in dialect.overrides
    ]
