"""One YAML file as nested mappings of text, each entry with its place.

Scalars stay as written, so YAML's guesses at types never apply: the schema reads them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from estimator.diagnostics import Diagnostic, InputError, Span

MAX_DEPTH = 16
MAX_ENTRIES = 100_000  # with aliases written out


@dataclass(frozen=True, slots=True)
class Entry:
    value: str | dict[str, Entry] | None
    span: Span
    source: str = ""


def refusal(message: str, span: Span | None, advice: str) -> InputError:
    return InputError(Diagnostic("bad-machine", message, span, advice))


def parse(text: str, file: str, version: int) -> dict[str, Entry]:
    """The entries of a file of this format, but for `format_version`."""
    try:
        root = _reader().compose(text)
    except MaxDepthExceededError as error:
        raise _too_large(_span(file, error.problem_mark)) from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        advice = "write `key: value` lines, indented with spaces; quote text that holds a colon"
        raise refusal(f"not valid YAML: {problem}", _span(file, mark), advice) from None
    if not isinstance(root, MappingNode):
        advice = "start from `format_version: 1` and `extends: generic`, on a line each"
        raise refusal("a machine file is a mapping of keys to figures", Span(file, 1), advice)
    _check_version(root, file, version)
    entries = _Reader(file).mapping(root, 0)
    del entries["format_version"]
    return entries


def _reader() -> YAML:
    reader = YAML(typ="safe", pure=True)
    reader.max_depth = 2 * MAX_DEPTH
    return reader


def _check_version(root: MappingNode, file: str, version: int) -> None:
    """Comes first, since a later format may hold anything."""
    line = f"`format_version: {version}`"
    stated = [value for key, value in root.value if key.value == "format_version"]
    if not stated:
        raise refusal("`format_version` is missing", Span(file, 1), f"start with {line}")
    if stated[0].value != str(version):
        advice = f"this release reads {line}; a later format needs a later p3t"
        raise refusal("unknown `format_version`", _span(file, stated[0].start_mark), advice)


def _span(file: str, mark: Any) -> Span:
    return Span(file, mark.line + 1, mark.column + 1) if mark else Span(file)


def _too_large(span: Span) -> InputError:
    message = f"more than {MAX_DEPTH} levels or {MAX_ENTRIES} entries"
    return refusal(message, span, "look for an alias that holds itself")


class _Reader:
    def __init__(self, file: str) -> None:
        self.file = file
        self.entries = 0

    def mapping(self, node: MappingNode, depth: int) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for key, value in node.value:
            span = _span(self.file, key.start_mark)
            self.entries += 1
            if depth > MAX_DEPTH or self.entries > MAX_ENTRIES:
                raise _too_large(span)
            if not isinstance(key, ScalarNode) or not isinstance(value, ScalarNode | MappingNode):
                raise refusal(
                    "expected a name and a figure, not a list", span, "write `key: value`"
                )
            if key.value in entries:
                advice = f"remove this one, or the one on line {entries[key.value].span.line}"
                raise refusal(f"`{key.value}` is given twice", span, advice)
            if isinstance(value, MappingNode):
                entries[key.value] = Entry(self.mapping(value, depth + 1), span)
            else:
                is_null = str(value.tag).endswith(":null")
                entries[key.value] = Entry(None if is_null else value.value, span)
        return entries
