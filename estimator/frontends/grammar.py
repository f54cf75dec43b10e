"""Parsing with the Lark grammars in `grammars/`. Lark is imported when the first is needed."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lark import Lark, ParseTree

LONGEST_TEXT = 100_000
DEEPEST_NESTING = 100


def parse(grammar: str, text: str) -> ParseTree | None:
    """The tree of a text under `grammars/GRAMMAR.lark`, or None if it does not fit."""
    from lark import UnexpectedInput

    if len(text) > LONGEST_TEXT or _nesting(text) > DEEPEST_NESTING:
        return None
    try:
        return _parser(grammar).parse(text)
    except UnexpectedInput:
        return None


def _nesting(text: str) -> int:
    depth = deepest = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        deepest = max(deepest, depth)
    return deepest


@cache
def _parser(grammar: str) -> Lark:
    from lark import Lark

    path = files("estimator") / "grammars" / f"{grammar}.lark"
    return Lark(path.read_text(encoding="utf-8"), parser="lalr")
