"""Macro definitions and their expansion in Fortran text.

This follows `gfortran -cpp`, a traditional preprocessor: `/**/` joins tokens, and parameters are
replaced inside a body's strings. `#`, `##` and `__VA_ARGS__`, which other compilers take, work too.
`//` is never a comment, and nothing is expanded in a Fortran comment.
"""

import re
from typing import NamedTuple

from estimator.diagnostics import Span
from estimator.frontends.fortran.text import conditions
from estimator.frontends.fortran.text.lines import error
from estimator.frontends.source import Source

DEEPEST_EXPANSION = 100
MOST_EXPANDED = 1_000_000  # characters from one line

_PREDEFINED = {
    **{"__GFORTRAN__": "1", "__GNUC__": "12", "__GNUC_MINOR__": "2", "__GNUC_PATCHLEVEL__": "0"},
    **{"_LANGUAGE_FORTRAN": "1", "__LP64__": "1", "_LP64": "1", "__VERSION__": '"12.2.0"'},
    **{"__SIZEOF_POINTER__": "8", "__SIZEOF_INT__": "4", "__SIZEOF_LONG__": "8"},
    **{"__DATE__": '"Jan  1 1970"', "__TIME__": '"00:00:00"', "__FILE__": "", "__LINE__": ""},
}
_STRING = r"""'[^']*'?|"[^"]*"?"""
_NAME = re.compile(r"[A-Za-z_]\w*")
_IN_CODE = re.compile(rf"{_STRING}|!(?!\$).*|([A-Za-z_]\w*)")
_IN_CONDITION = re.compile(rf"{_STRING}|\d\w*|\bdefined\b\s*\(?\s*\w+|([A-Za-z_]\w*)")
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_DEFINITION = re.compile(r"\s*([A-Za-z_]\w*)(?:\(([\w\s,.]*)\)|(?!\())(.*)", re.S)
_IN_ARGUMENTS = re.compile(rf"{_STRING}|[(),]")
_IN_BODY = re.compile(rf"\s*##\s*|/\*\*/|#\s*(\w+)|{_STRING}|\w+")
_OPENING = re.compile(r"\s*\(")
# A free macro is one private-use character until statements are whole, so that it moves nothing
# past column 72.
_FIRST_MARK = 0xF0000


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    body: str


_PLAIN = Macro(None, "")


class UnclosedCall(Exception):
    """A macro's arguments go on past the end of the text."""


class Macros:
    def __init__(self, source: Source) -> None:
        self.table = {name: Macro(None, body) for name, body in _PREDEFINED.items()}
        self.overridden: set[str] = set()
        self.marks: dict[int, str] = {}  # for `str.translate`
        self._settings = dict(source.settings)
        self._symbols = source.symbols
        self._span = Span(str(source.path))
        self._budget = 0
        for name, body in source.defines:
            self.define(f"{name} {body}", self._span)

    def define(self, definition: str, span: Span) -> None:
        found = _DEFINITION.match(definition)
        if not found:
            raise error("bad-macro", f"cannot read the definition `{definition.strip()}`", span)
        name, parameters, body = found.groups()
        if parameters is not None:
            names = parameters.replace("...", "__VA_ARGS__").replace(",", " ").split()
            self.table[name] = Macro(tuple(names), body.strip())
            return
        if name in self._settings:
            self.overridden.add(name)
        self.table[name] = Macro(None, self._settings.get(name, body).replace("/**/", "").strip())

    def expand(self, text: str, span: Span) -> str:
        """A line of Fortran with its macros replaced. May raise UnclosedCall."""
        self._span, self._budget = span, MOST_EXPANDED
        return self._expand(text, _IN_CODE, ())

    def mentioned(self, text: str) -> bool:
        return not self.table.keys().isdisjoint(_NAME.findall(text))

    def holds(self, condition: str, span: Span) -> bool:
        self._span, self._budget = span, MOST_EXPANDED
        try:
            text = self._expand(condition, _IN_CONDITION, ())
            text = _DEFINED.sub(
                lambda found: str(int(found[found.lastindex or 0] in self.table)), text
            )
            return conditions.value(text) != 0
        except (ValueError, UnclosedCall) as cause:
            message = (
                f"cannot evaluate `{condition.strip()[:80]}`: {str(cause) or '`)` is missing'}"
            )
            raise error("bad-condition", message, span) from None

    def _expand(self, text: str, tokens: re.Pattern[str], active: tuple[str, ...]) -> str:
        self._budget -= len(text) + 10
        if self._budget < 0 or len(active) > DEEPEST_EXPANSION:
            raise error("runaway-macro", "macros here expand too far or too deep", self._span)
        pieces, done, at = [], 0, 0
        while found := tokens.search(text, at):
            name, at = found[1], found.end()
            if name not in self.table or name in active:
                continue
            macro = self.table[name]
            if macro.parameters is None:
                result = self._object(name, macro.body, tokens, active)
            elif opening := _OPENING.match(text, at):
                arguments, at = _arguments(text, opening.end())
                body = self._substituted(name, macro, arguments, tokens, active)
                result = self._expand(body, tokens, (*active, name))
            else:
                continue
            pieces.append(text[done : found.start()])
            if result != name and self.table.get(result, _PLAIN).parameters is not None:
                # It gave the name of a macro, whose arguments may follow.
                return "".join(pieces) + self._expand(result + text[at:], tokens, (*active, ""))
            pieces.append(result)
            done = at
        return "".join(pieces) + text[done:]

    def _object(
        self, name: str, body: str, tokens: re.Pattern[str], active: tuple[str, ...]
    ) -> str:
        if name == "__LINE__":
            return str(self._span.line)
        if name == "__FILE__":
            return '"{}"'.format(self._span.file.replace('"', '""'))
        if name in self._symbols and tokens is _IN_CODE:
            witness = _integer(self._expand(body, _IN_CONDITION, (*active, name)))
            if witness is not None:
                return self._mark(name, witness)
        return self._expand(body, tokens, (*active, name))

    def _mark(self, name: str, witness: int) -> str:
        self.overridden.add(name)
        call = f"p3t_free('{name}', {witness})"
        known = (code for code, text in self.marks.items() if text == call)
        code = next(known, _FIRST_MARK + len(self.marks))
        self.marks[code] = call
        return chr(code)

    def _substituted(
        self,
        name: str,
        macro: Macro,
        arguments: list[str],
        tokens: re.Pattern[str],
        active: tuple[str, ...],
    ) -> str:
        parameters = macro.parameters or ()
        if parameters[-1:] == ("__VA_ARGS__",):
            named = len(parameters) - 1
            arguments = [*arguments[:named], ",".join(arguments[named:])]
        if len(arguments) != len(parameters) and (parameters or "".join(arguments).strip()):
            message = f"`{name}` takes {len(parameters)} arguments, and is given {len(arguments)}"
            raise error("bad-macro", message, self._span)
        written = dict(zip(parameters, arguments, strict=False))

        def replacement(found: re.Match[str]) -> str:
            token = found[0]
            if token.strip() in ("##", "/**/"):
                return ""
            if found[1] in written:
                return '"{}"'.format(written[found[1]].strip().replace('"', '""'))
            if token[0] in "'\"":
                return _NAME.sub(lambda word: written.get(word[0], word[0]), token)
            if token not in written:
                return token
            before, after = macro.body[: found.start()], macro.body[found.end() :]
            if before.rstrip().endswith("##") or after.lstrip().startswith("##"):
                return written[token].strip()
            return self._expand(written[token], tokens, (*active, ""))

        return _IN_BODY.sub(replacement, macro.body)


def _arguments(text: str, start: int) -> tuple[list[str], int]:
    """The arguments that begin at `start`, and where the call ends."""
    arguments, depth = [], 0
    for found in _IN_ARGUMENTS.finditer(text, start):
        token = found[0]
        if depth == 0 and token in (",", ")"):
            arguments.append(text[start : found.start()])
            start = found.end()
            if token == ")":
                return arguments, start
        depth += (token == "(") - (token == ")")
    raise UnclosedCall


def _integer(text: str) -> int | None:
    if not re.fullmatch(r"[-+*/()\s0-9]+", text):
        return None
    try:
        return conditions.value(re.sub(r"\b0+(?=\d)", "", text))
    except ValueError:
        return None
