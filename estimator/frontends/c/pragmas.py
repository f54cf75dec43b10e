"""Find `p3t` and OpenMP pragmas, and hand each to the statement that follows it.

They are read from the text, less comments and what `#if` skipped: with OpenMP on, libclang would
hide the loops that they govern.
"""

import re
from itertools import takewhile

from estimator.diagnostics import Diagnostic, Span
from estimator.frontends import directives, openmp
from estimator.frontends.c import bindings as clang
from estimator.frontends.c.parsing import Parsed
from estimator.frontends.c.tree import span_at
from estimator.frontends.openmp import Directive

_COMMENT = rb"/\*.*?\*/|//(?:\\\r?\n|[^\n])*"
_PRAGMA = rb"#[ \t]*pragma[ \t]+((?:omp|p3t)\b(?:" + _COMMENT + rb"|\\\r?\n|[^\n])*)"
_QUOTED = rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_SCAN = re.compile(b"|".join((_PRAGMA, _COMMENT, _QUOTED)), re.DOTALL)
_BLANK = re.compile(_COMMENT + rb"|\\\r?\n", re.DOTALL)


class Pragmas:
    def __init__(self, parsed: Parsed, main: str) -> None:
        found = [
            (text.strip(), span_at(at, main))
            for text, at in parsed.messages
            if re.match(r"\s*(omp|p3t)\b", text)
        ]
        skipped = clang.skipped(parsed.unit)
        for file, text in parsed.texts.items():
            gaps = [range(a.offset, b.offset) for a, b in skipped if a.file == file]
            for match in _SCAN.finditer(text) if b"pragma" in text else ():
                at = match.start()
                if match[1] and not any(at in gap for gap in gaps):
                    line, column = text.count(b"\n", 0, at) + 1, at - text.rfind(b"\n", 0, at)
                    words = _BLANK.sub(b" ", match[1]).decode(errors="replace").split()
                    where = span_at(clang.Position(file, line, column, at), main)
                    found.append((" ".join(words), where))
        self._waiting: dict[str, list[Directive]] = {}  # in each file, last first
        for directive in sorted(found, key=lambda each: each[1], reverse=True):
            self._waiting.setdefault(directive[1].file, []).append(directive)
        self._unused: list[Directive] = []
        self._used: list[Directive] = []
        self.met: list[Directive] = []  # both, in order
        self.around: tuple[Directive, ...] = ()  # the OpenMP constructs that are open

    def enter(self, span: Span) -> None:
        """Open the constructs before a statement. The caller restores `around` after it."""
        waiting = reversed(self._waiting.get(span.file, ()))
        self.around = openmp.following(self.around, takewhile(lambda one: one[1] <= span, waiting))

    def take(self, span: Span) -> list[Directive]:
        """Those before a loop or a branch, or from the macro that made it."""
        taken = self._up_to(span)
        self._used += taken
        return taken

    def _up_to(self, span: Span) -> list[Directive]:
        waiting, taken = self._waiting.get(span.file), []
        while waiting and waiting[-1][1] <= span:
            taken.append(waiting.pop())
        self.met += taken
        return taken

    def pass_over(self, span: Span) -> None:
        """Note that those before any other statement govern nothing."""
        if self._waiting:
            self._unused += self._up_to(span._replace(column=span.column - 1))

    def warnings(self) -> list[Diagnostic]:
        left = [each for waiting in self._waiting.values() for each in reversed(waiting)]
        return directives.misplaced(self._unused + left) + directives.unmodelled(self._used)
