"""Turns Rich's renderables into text, and keeps what users wrote from steering the terminal."""

import io
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.text import Text

_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})  # controls, and bytes that are not text


@dataclass(frozen=True, slots=True)
class Screen:
    width: int = 80
    colour: bool = False

    def show(self, parts: Iterable[RenderableType]) -> str:
        """A `Text` that does not wrap is never cut either: paths and formulas are for copying."""
        console = Console(
            file=io.StringIO(), width=self.width, markup=False, emoji=False, highlight=False
        )
        system = ColorSystem.STANDARD if self.colour else None
        pieces: list[str] = []
        for part in parts:
            if isinstance(part, Text) and part.no_wrap:
                segments = part.render(console, end="\n")
            else:
                segments = console.render(part)
            pieces += [
                style.render(text, color_system=system) if style and text.strip() else text
                for text, style, _ in segments
            ]
        return "".join(f"{line.rstrip()}\n" for line in "".join(pieces).splitlines())


def literal(text: str, style: str = "") -> Text:
    """Text from a user's files or arguments, with control characters spelt out."""
    return Text.assemble((printable(text), style))


def printable(text: str) -> str:
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in _INVISIBLE else letter
        for letter in text
    )


def unbroken(*parts: str | Text | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True)
