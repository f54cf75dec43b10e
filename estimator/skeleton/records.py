"""Skeletons, with their values and IR, as a flat list of JSON records, and back.

A record names its kind under `is`, and refers to an earlier one as `{"ref": N}`, so what was shared
stays shared. Kinds and fields have the names of the classes: to rename or remove one, or to add one
without a default, is to change the file format.
"""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from estimator import diagnostics
from estimator.diagnostics import Span
from estimator.ir import nodes as ir
from estimator.skeleton import nodes
from estimator.symbolic.values import Apply, Chance, Index, Poly, Symbol, Table, Vector

Record = dict[str, Any]


class Token(NamedTuple):
    """Stands for an object of the evaluator's, of which later stages need only the identity."""

    number: int
    span: Span | None


def _fields(kind: type[Any]) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return tuple(kind._fields)


_ATOMS = {"Index": Index, "Symbol": Symbol, "Chance": Chance, "Apply": Apply}
_VECTORS = {"Vector": Vector, "Table": Table}
_PLAIN: dict[str, type[Any]] = {
    prefix + name: kind
    for prefix, module in (("", diagnostics), ("", nodes), ("ir.", ir))
    for name, kind in vars(module).items()
    if isinstance(kind, type) and kind.__module__ == module.__name__
    if dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
} | {"Token": Token}
_NAMES = {kind: name for name, kind in (_PLAIN | _ATOMS | _VECTORS).items()}
_EQUAL_IS_SAME = (Span, ir.Type, nodes.Operations, Vector, bytes, frozenset)


class Writer:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self._written: dict[object, tuple[Record, object]] = {}  # kept, or its id might be reused
        self._tokens: dict[Hashable, Token] = {}

    def value(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) is tuple:
            return [self.value(one) for one in value]
        if value is None or isinstance(value, int | str):
            return value
        if type(value) is float and isfinite(value):
            return value
        key = (type(value), value) if isinstance(value, _EQUAL_IS_SAME) else id(value)
        if key not in self._written:
            self.records.append(self._record(value))
            self._written[key] = {"ref": len(self.records) - 1}, value
        return self._written[key][0]

    def _record(self, value: Any) -> Record:
        match value:
            case float() | complex():
                return {"is": type(value).__name__, "text": repr(value)}
            case bytes():
                return {"is": "bytes", "text": value.decode("latin-1")}
            case frozenset():
                return {"is": "set", "members": sorted(value)}
            case Vector():
                array = value.array
                entries = self.value(tuple(array)) if array.dtype.kind == "f" else array.tolist()
                return {"is": _NAMES[type(value)], "type": array.dtype.name, "entries": entries}
            case Poly():
                return {"is": "Poly", "terms": self.value(tuple(value.terms.items()))}
        name = _NAMES[type(value)]
        fields = type(value).__slots__ if name in _ATOMS else _fields(type(value))
        return {"is": name, **{one: self._field(one, getattr(value, one)) for one in fields}}

    def _field(self, name: str, value: Any) -> Any:
        if name == "site":  # the id of an Element, which its routine has brought before
            return self._written.get(value, (None,))[0]
        if name in ("owner", "context") and value is not None:
            fresh = Token(len(self._tokens), getattr(value, "span", None))
            value = self._tokens.setdefault(value, fresh)
        return self.value(value)


class Reader:
    """Builds only the kinds above. Records of another shape raise one of `FAULTS`."""

    FAULTS = (LookupError, TypeError, ValueError, AttributeError, OverflowError)

    def __init__(self, records: Iterable[Record]) -> None:
        self._objects: list[Any] = []
        for record in records:
            fields = {name: self.value(one) for name, one in record.items() if name != "is"}
            self._objects.append(_built(record["is"], fields))

    def value(self, stored: Any) -> Any:
        if type(stored) is list:
            return tuple(map(self.value, stored))
        return self._objects[stored["ref"]] if type(stored) is dict else stored


def _built(kind: str, fields: Mapping[str, Any]) -> object:
    match kind:
        case "float":
            return float(fields["text"])
        case "complex":
            return complex(fields["text"])
        case "bytes":
            return fields["text"].encode("latin-1")
        case "set":
            return frozenset(fields["members"])
        case "Vector" | "Table":
            return _VECTORS[kind](np.array(fields["entries"], fields["type"]))
        case "Poly":
            terms = fields["terms"]
            return Poly({tuple(sorted(term, key=lambda a: a.order)): by for term, by in terms})
        case "Access":
            fields = {**fields, "site": id(fields["site"]) if fields["site"] else 0}
    make: Any = _ATOMS[kind].of if kind in _ATOMS else _PLAIN[kind]  # type: ignore[attr-defined]
    return make(**fields)
