"""OpenMP directives as words, and what they say of who runs a loop.

A front end follows the constructs that are open, with `following`. Only lexical nesting
is seen here; the time model joins it across calls. Clauses are read if they hold a plain number.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from estimator.diagnostics import Span
from estimator.frontends.grammar import parse
from estimator.ir.nodes import Team, Workshare

Directive = tuple[str, Span]

_SHARING = frozenset({"do", "for", "loop", "taskloop", "workshare"})
_SCHEDULES = frozenset({"static", "dynamic", "guided", "auto", "runtime"})
_RUNNERS: dict[str, Literal["each", "one", "in turn"]] = {
    "parallel": "each",
    "critical": "in turn",
    **dict.fromkeys(("single", "master", "masked", "sections", "task", "workshare"), "one"),
}
_LOCKS = frozenset({"critical", "atomic", "ordered"})
# Blanks between the words of a construct's name are optional in Fortran.
_CONSTRUCT = re.compile(
    "end|target|teams|distribute|parallel|masked|master|taskloop|sections|workshare|do|for|loop"
    "|simd|single|critical|task|nowait"
)
_RUN_TOGETHER = re.compile(f"({_CONSTRUCT.pattern})+")


class Word(NamedTuple):
    name: str
    argument: str


class Surroundings(NamedTuple):
    """Directives near a loop: of the constructs open at it, within it, and just after its end."""

    around: Sequence[Directive] = ()
    inside: Iterable[Directive] = ()
    after: Sequence[Directive] = ()


def sentinel(text: str) -> str:
    found = re.match(r"\s*(\w*)", text)
    return found[1].lower() if found else ""


@cache
def words(text: str) -> tuple[Word, ...]:
    """The construct names and clauses of an OpenMP directive; none if it is not one."""
    tree = parse("openmp", text) if sentinel(text) == "omp" else None
    if tree is None:
        return ()
    found: list[Word] = []
    for word in tree.find_data("word"):
        name, *argument = word.scan_values(lambda _: True)
        found += _separated(name.lower(), "".join(argument).lower())
    return tuple(found)


def _separated(name: str, argument: str) -> Iterator[Word]:
    for part in _CONSTRUCT.findall(name) if _RUN_TOGETHER.fullmatch(name) else [name]:
        yield Word(part, argument)


def _names(text: str) -> list[str]:
    return [word.name for word in words(text)]


def _encloses(names: list[str]) -> bool:
    """Whether these name a construct with a block. One with a loop ends when its loop does."""
    return bool(names) and names[0] in _RUNNERS and not (_SHARING - {"workshare"}) & {*names}


def following(around: tuple[Directive, ...], met: Iterable[Directive]) -> tuple[Directive, ...]:
    """The constructs that are open after these directives. In C the caller closes them."""
    for directive in met:
        names = _names(directive[0])
        if _encloses(names):
            around = (*around, directive)
        elif names[:1] == ["end"] and _encloses(names[1:]):
            around = around[:-1]
    return around


def shares_arrays(around: Sequence[Directive]) -> bool:
    return bool(around) and "workshare" in _names(around[-1][0])


def team(around: Sequence[Directive]) -> Team | None:
    """Who runs a loop that is not shared."""
    if not around:
        return None
    runner = [name for name in _names(around[-1][0]) if name in _RUNNERS][-1]
    for text, span in around:
        if "parallel" in (clauses := dict(words(text))):
            return Team(_RUNNERS[runner], span, _threads(clauses))
    return Team(_RUNNERS[runner])


def workshare(directives: Iterable[Directive], near: Surroundings) -> Workshare | None:
    """How the directives before a loop share it, if they do."""
    clauses: dict[str, str] = {}
    for text, _ in directives:
        names = _names(text)
        if _SHARING.intersection(names) and not {"end", "declare", "cancel"}.intersection(names):
            clauses = dict(words(text))
    if not clauses:
        return None
    regions = (dict(words(text)) for text, _ in near.around)
    region = next((one for one in regions if "parallel" in one), clauses)
    forks = "parallel" in clauses and (region is clauses or "workshare" in clauses)
    # schedule([modifier [, modifier] :] kind [, chunk])
    kind, _, chunk = clauses.get("schedule", "").rpartition(":")[2].partition(",")
    schedule = kind.strip() if kind.strip() in _SCHEDULES else "static"
    if "taskloop" in clauses:
        schedule, chunk = (
            "dynamic" if "grainsize" in clauses else "static",
            clauses.get("grainsize", ""),
        )
    ending = _names(near.after[0][0]) if near.after else []
    unread = {
        "schedule": schedule == "runtime" or (chunk and not _positive(chunk)),
        "collapse": "collapse" in clauses and not _positive(clauses["collapse"]),
        "num_threads": "num_threads" in region and not _threads(region),
        "if": "if" in region and _condition(region) is None,
    }
    return Workshare(
        schedule,
        _positive(chunk),
        _positive(clauses.get("collapse", "")) or 1,
        threads=_threads(region),
        forks=forks,
        waits="nowait" not in clauses and not (ending[:1] == ["end"] and "nowait" in ending),
        reduces="reduction" in clauses,
        locks=any(_LOCKS.intersection(_names(text)[:1]) for text, _ in near.inside),
        unread=tuple(name for name, is_unread in unread.items() if is_unread),
    )


def _threads(clauses: dict[str, str]) -> int | None:
    if _condition(clauses) is False:
        return 1
    return _positive(clauses.get("num_threads", "").partition(",")[0], digits=6)


def _condition(clauses: dict[str, str]) -> bool | None:
    text = clauses.get("if", "").rpartition(":")[2].strip(" .")
    return {"0": False, "false": False, "1": True, "true": True}.get(text)


def _positive(text: str, digits: int = 18) -> int | None:
    return int(text) if re.fullmatch(rf"\s*[1-9][0-9]{{0,{digits - 1}}}\s*", text) else None
