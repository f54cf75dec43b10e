"""Apply `--set` and `--symbol` to macros, enum constants and `const` variables.

Definitions are rewritten in the text that clang sees, so `#if`, array sizes and layout all follow.
A free macro becomes `(MARK ? value : 0)`: the preprocessor and the compiler still find its value,
and lowering finds the mark.
"""

import re
from collections.abc import Iterator

from clang.cindex import Cursor

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.frontends.c import bindings as clang
from estimator.frontends.c.tree import KINDS, Node, span_at
from estimator.frontends.source import Source
from estimator.ir.nodes import Free

_MARK = 0x7033_7400  # plus the symbol's position
_HOLDERS = {"enum", "struct", "union", "typedef", "function", "block", "if", "for", "while", "do"}
_INNERMOST = re.compile(r"\([^()]*\)")


class Overrides:
    def __init__(self, source: Source) -> None:
        self._main = str(source.path)
        self._settings, self._symbols = dict(source.settings), source.symbols
        self._names = {*self._settings, *self._symbols}
        self._defines = dict(source.defines)
        self.reached = self._names & self._defines.keys()

    def flags(self) -> list[str]:
        where = Span(self._main)
        return [f"-D{name}={self._body(name, body, where)}" for name, body in self._defines.items()]

    def define(self, undeclared: set[str]) -> bool:
        """Make macros of the set names that the file uses and nothing defines; say if any were."""
        new = undeclared & self._settings.keys() - self._defines.keys()
        self._defines |= dict.fromkeys(new, "")
        self.reached |= new
        return bool(new)

    def edit(self, cursors: list[Cursor], texts: dict[str, bytes]) -> dict[str, bytes]:
        """The files that hold overridden definitions, rewritten line for line."""
        edits = set()
        for kind, name, cursor in self._definitions(cursors) if self._names else ():
            if kind != "macro" and name not in self._settings:
                self.reached.add(name)
                continue
            start, end = clang.position(cursor), clang.extent(cursor)[1]
            old = texts[start.file][start.offset : end.offset].decode(errors="replace")
            if not old.startswith(name):
                continue  # a macro made this definition
            self.reached.add(name)
            if kind == "macro":
                body = re.sub(r"(?s)\\\r?\n|/\*.*?\*/", " ", old[len(name) :]).strip()
                new = f"{name} " + " \\\n" * old.count("\n")
                new += self._body(name, body, span_at(start, self._main))
            else:
                new = f"{name} = " + "\n" * old.count("\n") + self._settings[name]
            edits.add((start.offset, end.offset, start.file, new.encode()))
        edited: dict[str, bytes] = {}
        for first, last, file, text in sorted(edits, reverse=True):
            whole = edited.get(file, texts[file])
            edited[file] = whole[:first] + text + whole[last:]
        return edited

    def _definitions(self, cursors: list[Cursor]) -> Iterator[tuple[str, str, Cursor]]:
        for cursor in cursors:
            kind = KINDS.get(cursor._kind_id, "")
            if kind in _HOLDERS:
                yield from self._definitions(clang.children(cursor))
            elif kind in ("macro", "enumerator", "variable"):
                name = clang.spelling(cursor)
                if name not in self._names or (kind == "macro" and clang.is_function_like(cursor)):
                    continue
                if kind != "variable" or _is_constant(cursor, integer=name in self._symbols):
                    yield kind, name, cursor

    def _body(self, name: str, body: str, span: Span) -> str:
        body = self._settings.get(name, body)
        if name not in self._symbols:
            return body
        mark = f"({_MARK + self._symbols.index(name)} ? "
        if body.startswith(mark):
            return body
        outline = body
        while _INNERMOST.search(outline):
            outline = _INNERMOST.sub("_", outline)
        if not re.fullmatch(r"[-+]?\s*\w+", outline):
            message = f"`{name}` is `{body}`, which is not one integer, so it cannot be a symbol"
            help = f"put it in parentheses, or add --set {name}=VALUE"
            raise InputError(Diagnostic("bad-symbol", message, span, help))
        return f"{mark}{body} : 0)"


def _is_constant(variable: Cursor, *, integer: bool) -> bool:
    value = clang.constant(variable)
    constant = clang.is_const(clang.canonical(clang.type_of(variable)))
    return bool(constant) and isinstance(value, int if integer else int | float)


def free_macro(symbols: tuple[str, ...], conditional: Node) -> Free | None:
    test = conditional.children[0]
    if not symbols or test.kind != "number":
        return None
    at = int(clang.constant(test.cursor) or 0) - _MARK
    if not 0 <= at < len(symbols):
        return None
    value = clang.constant(conditional.cursor)
    if not isinstance(value, int):
        where = clang.position(conditional.cursor)
        message = f"`{symbols[at]}` is not an integer constant, so it cannot be a symbol"
        raise InputError(Diagnostic("bad-symbol", message, span_at(where, where.file)))
    return Free(symbols[at], value, conditional.type.scalar)


def free_constant(symbols: tuple[str, ...], variable: Node) -> Free | None:
    if variable.text not in symbols or not _is_constant(variable.cursor, integer=True):
        return None
    return Free(variable.text, int(clang.constant(variable.cursor) or 0), variable.type.scalar)
