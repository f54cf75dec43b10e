"""Finds a machine file, merges what it extends, and checks the result against the schema.

Every entry keeps its file and line through the merge, so a fault is shown where it was written.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.machine.document import Entry, parse, refusal
from estimator.machine.schema import FORMAT_VERSION, Figure, Machine

MAX_BYTES = 2**20
MAX_CHAIN = 32

_FILE_KEYS = ("format_version", "extends", "sources")
_BUNDLED = Path(str(files("estimator") / "machines"))

Entries = dict[str, Entry]


def bundled() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


def load(name_or_path: str) -> Machine:
    """The machine in this file, or else the bundled one of this name."""
    path = _find(name_or_path, Path(), None)
    entries = _read(path, ())
    try:
        machine = Machine.model_validate(_plain(entries))
    except ValidationError as error:
        raise InputError(*_diagnostics(error, Entry(entries, Span(str(path), 1)))) from None
    figures = (Figure(key, str(entry.value), entry.source) for key, entry in _leaves(entries))
    return machine.with_figures(tuple(figure for figure in figures if "." in figure.key))


def _suggestion(word: str, known: Iterable[str], otherwise: str) -> str:
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, n=1)
    return f"did you mean `{spellings[close[0]]}`?" if close else otherwise


def _find(name: str, folder: Path, asked_at: Span | None) -> Path:
    stem = name.lower().removesuffix(".yaml").removesuffix(".yml")
    try:
        if (folder / name).is_file():
            return folder / name
    except OSError as error:
        raise refusal(f"cannot open `{name}`: {error.strerror}", asked_at, "") from None
    if stem in bundled():
        return _BUNDLED / f"{stem}.yaml"
    choice = f"give a file's path, or one of {', '.join(bundled())}"
    message = f"no machine file or bundled machine is called `{name}`"
    advice = _suggestion(stem, bundled(), choice)
    raise InputError(Diagnostic("unknown-machine", message, asked_at, advice))


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            message = f"a machine file may have at most {MAX_BYTES} bytes"
            raise refusal(message, Span(str(path)), "check that this is the file you meant")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}", Span(str(path)), "") from None
    if "\0" in text:
        raise refusal("this is not UTF-8 text", Span(str(path), 1), "save it as UTF-8")
    return text


def _read(path: Path, chain: tuple[Path, ...]) -> Entries:
    """A file's entries over those of its base. `chain` has the files that extend it."""
    entries = parse(_text(path), str(path), FORMAT_VERSION)
    base, sources = entries.pop("extends", None), entries.pop("sources", None)
    entries = _credited(entries, _sources(sources, entries), path.name)
    entries.setdefault("name", Entry(path.stem, Span(str(path))))
    if base is None:
        return _merged({}, entries)
    if not isinstance(base.value, str):
        raise refusal("`extends` names one machine", base.span, "write `extends: generic`")
    chain = (*chain, path.resolve())
    parent = _find(base.value, path.parent, base.span)
    if parent.resolve() in chain or len(chain) > MAX_CHAIN:
        names = " -> ".join(link.name for link in (*chain, parent))
        fault = "goes round in a cycle" if parent.resolve() in chain else "goes too deep"
        advice = "end the chain at a bundled name, without `.yaml`, or at a complete file"
        raise refusal(f"`extends` {fault}: {names}", base.span, advice)
    return _merged(_read(parent, chain), entries)


def _sources(sources: Entry | None, entries: Entries) -> dict[str, str]:
    if sources is None or sources.value is None:
        return {}
    example = "write a line such as `caches.L1: the vendor's manual` under `sources:`"
    if not isinstance(sources.value, dict):
        raise refusal("`sources` maps keys to text", sources.span, example)
    keys = {prefix for key, _ in _leaves(entries) for prefix in _prefixes(key)}
    for key, entry in sources.value.items():
        if not isinstance(entry.value, str):
            raise refusal(f"the source of `{key}` must be text", entry.span, example)
        if key not in keys:
            advice = _suggestion(key, sorted(keys), example)
            raise refusal(f"a source for `{key}`, which this file does not set", entry.span, advice)
    return {key: str(entry.value) for key, entry in sources.value.items()}


def _prefixes(key: str) -> list[str]:
    parts = key.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _credited(entries: Entries, sources: dict[str, str], source: str, above: str = "") -> Entries:
    credited = {}
    for key, entry in entries.items():
        own = sources.get(above + key, source)
        value = entry.value
        if isinstance(value, dict):
            value = _credited(value, sources, own, f"{above}{key}.")
        credited[key] = replace(entry, value=value, source=own)
    return credited


def _merged(base: Entries, changes: Entries, inside: str = "") -> Entries:
    merged = dict(base)
    for key, entry in changes.items():
        if entry.value is None and inside == "caches" and key in base:
            del merged[key]
        elif isinstance(entry.value, dict):
            old = base[key].value if key in base else None
            value = _merged(old if isinstance(old, dict) else {}, entry.value, key)
            merged[key] = replace(entry, value=value)
        else:
            merged[key] = entry
    return merged


def _leaves(entries: Entries, above: str = "") -> Iterator[tuple[str, Entry]]:
    for key, entry in entries.items():
        if isinstance(entry.value, dict):
            yield from _leaves(entry.value, f"{above}{key}.")
        else:
            yield above + key, entry


def _plain(entries: Entries) -> dict[str, Any]:
    return {
        key: _plain(entry.value) if isinstance(entry.value, dict) else entry.value
        for key, entry in entries.items()
    }


def _keys_of(section: Sequence[str]) -> list[str]:
    kind: Any = Machine
    for key in section:
        if get_origin(kind) is dict:
            kind = get_args(kind)[1]
        else:
            kind = kind.model_fields[key].annotation
            if type(None) in get_args(kind):
                kind = get_args(kind)[0]
    return [*kind.model_fields, *(() if section else _FILE_KEYS)]


def _diagnostics(error: ValidationError, root: Entry) -> Iterator[Diagnostic]:
    faults = error.errors()
    # A misspelt key is also a missing one; say it once.
    misspelt = any(fault["type"] == "extra_forbidden" for fault in faults)
    for fault in faults:
        path = [str(part) for part in fault["loc"] if part != "[key]"]
        key, entry = ".".join(path), root
        for part in path:
            entry = entry.value.get(part, entry) if isinstance(entry.value, dict) else entry
        match fault["type"]:
            case "extra_forbidden":
                known = _keys_of(path[:-1])
                message = f"unknown key `{key}`"
                advice = _suggestion(path[-1], known, f"the keys here are {', '.join(known)}")
            case "missing" if misspelt:
                continue
            case "missing":
                message, advice = f"`{key}` is missing", "add it, or inherit it with `extends:`"
            case "value_error":
                cause, _, advice = str(fault["ctx"]["error"]).rpartition("; ")
                message = f"`{key}`: {cause}"
            case "model_type" | "dict_type":
                message, advice = f"`{key}` is a section", "indent its `key: value` lines under it"
            case "literal_error":
                message, advice = f"`{key}` is not known", f"write {fault['ctx']['expected']}"
            case "bool_parsing" | "bool_type":
                message, advice = f"`{key}` is a switch", "write `true` or `false`"
            case "string_type":
                message, advice = f"`{key}` must be text", "write it after the colon, or remove it"
            case _:
                message = f"`{key}` must be a count"
                advice = "write a whole number from 1 to 1048576, without a unit"
        yield Diagnostic("bad-machine", message, entry.span, advice)
