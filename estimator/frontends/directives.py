"""What `p3t` and OpenMP directives say about the statement that follows them.

A directive is the text after its sentinel, continuations joined, and where it stands:
`("p3t trips(100)", span)`, `("omp parallel do schedule(static)", span)`. Those of other tools are
passed over. The grammars are in `grammars/`; Lark is loaded when the first directive is met.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.frontends import openmp
from estimator.frontends.grammar import parse
from estimator.frontends.openmp import Directive, Surroundings
from estimator.ir.nodes import Hints

MOST_TRIPS = 10**18

_EXAMPLES = {"trips": "trips(100)", "prob": "prob(0.1)"}
_PLACES = {"trips": "a loop", "prob": "a branch"}
_NOT_MODELLED = {
    "task": "OpenMP tasks are not modelled; they are costed one after another",
    "sections": "OpenMP sections are not modelled; they are costed one after another",
    "target": "offloading is not modelled; the `target` region is costed on the host",
    "teams": "OpenMP teams are not modelled; the region is costed as one team",
    "metadirective": "a `metadirective` is not modelled; its variants are passed over",
}


def loop_hints(directives: Sequence[Directive], near: Surroundings | None = None) -> Hints:
    """What the directives before a loop, and those near it, say of it."""
    trips, simd, near = None, False, near or Surroundings()
    for text, span in directives:
        if "trips" in (hints := _p3t(text, span)):
            trips = int(hints["trips"])
        _refuse(hints, "prob", span)
        words = dict(openmp.words(text))
        simd = simd or ("simd" in words and not words.keys() & {"end", "declare"})
    return Hints(trips, openmp.workshare(directives, near), simd, openmp.team(near.around))


def probability(directives: Iterable[Directive]) -> float | None:
    """The probability that the directives before a branch give it."""
    found = None
    for text, span in directives:
        hints = _p3t(text, span)
        _refuse(hints, "trips", span)
        found = hints.get("prob", found)
    return found


def misplaced(directives: Iterable[Directive]) -> list[Diagnostic]:
    """Warnings for the directives before a statement that is neither a loop nor a branch."""
    directives = list(directives)
    return unmodelled(directives) + [
        _misplaced(name, span) for text, span in directives for name in _p3t(text, span)
    ]


def unmodelled(directives: Iterable[Directive]) -> list[Diagnostic]:
    """Warnings for OpenMP whose parallelism is left out, whatever statement follows."""
    warnings = []
    for text, span in directives:
        names = [word.name for word in openmp.words(text)]
        if openmp.sentinel(text) == "omp" and not names:
            message = f"cannot read the directive `{text.strip()[:80]}`; it is passed over"
            warnings.append(Diagnostic("openmp-unreadable", message, span))
        constructs = [name for name in names[:2] if name in _NOT_MODELLED]
        # `target data`, `target update` and the like run no code.
        if constructs and names[0] in {"parallel", *constructs} and not _moves_data(names):
            warnings.append(Diagnostic("openmp-not-modelled", _NOT_MODELLED[constructs[0]], span))
    return warnings


def _moves_data(names: list[str]) -> bool:
    return len(names) > 1 and names[1] in {"data", "enter", "exit", "update"}


def _misplaced(name: str, span: Span) -> Diagnostic:
    message = f"`{name}` applies to {_PLACES[name]}, and the next statement is not one"
    return Diagnostic("misplaced-directive", message, span, f"put it just above {_PLACES[name]}")


def _refuse(hints: dict[str, float], name: str, span: Span) -> None:
    if name in hints:
        raise InputError(_misplaced(name, span))


def _p3t(text: str, span: Span) -> dict[str, float]:
    """The hints of a p3t directive; none for another kind."""
    if openmp.sentinel(text) != "p3t":
        return {}
    tree = parse("p3t", text)
    if tree is None:
        raise _malformed(f"cannot read the directive `{text.strip()[:80]}`", text, span)
    hints: dict[str, float] = {}
    for hint in tree.find_data("hint"):
        written, number, *percent = map(str, hint.children)
        name = written.lower()
        value = float(number.lower().replace("d", "e").replace("_", "")) / (100 if percent else 1)
        if name not in _EXAMPLES:
            raise _malformed(f"`{written}` is not a p3t directive", written, span)
        if name in hints:
            raise _malformed(f"`{name}` is given twice", name, span)
        if name == "prob" and not 0 <= value <= 1:
            raise _malformed(f"a probability is from 0 to 1, not {number}", name, span)
        if name == "trips" and (percent or not 0 <= value <= MOST_TRIPS or value % 1):
            message = f"trips are a whole number from 0 to 1e18, not {number}{''.join(percent)}"
            raise _malformed(message, name, span)
        hints[name] = value
    return hints


def _malformed(message: str, text: str, span: Span) -> InputError:
    words = re.findall("[a-z]+", text.lower())
    near = [name for word in words for name in get_close_matches(word, _EXAMPLES, cutoff=0.5)]
    examples = " or ".join(f"`p3t {_EXAMPLES[name]}`" for name in near[:1] or _EXAMPLES)
    return InputError(Diagnostic("bad-directive", message, span, f"write it as {examples}"))
