"""The operands of a run-time call, as `ir/fortran_runtime.py` lays them out."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

from estimator.evaluate.library.calls import LibraryCall, NotKnown
from estimator.ir.fortran_runtime import Operand, describe
from estimator.ir.nodes import Type
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.values import Unknown, Value

Scalar = int | float | complex | bytes

_MOST_FORGOTTEN_SINGLY = 64


@dataclass(frozen=True, slots=True)
class Item:
    """A scalar's value, or the address of `elements` scalars."""

    kind: str
    value: Value
    size: Value
    by_value: bool = False
    elements: Value = 1
    stride: Value = 0
    name: str = ""
    bounds: tuple[Value, ...] = ()  # lower bound and extent, for each dimension

    def at(self, index: int) -> "Item":
        return replace(self, value=add(self.value, mul(index, self.stride)), elements=1)

    def each(self, call: LibraryCall) -> Iterator["Item"]:
        if self.elements == 1:
            return iter((self,))
        return map(self.at, range(call.integer(self.elements)))

    def get(self, call: LibraryCall) -> Scalar:
        if self.kind == "character":
            return call.text(self.value) if self.by_value else call.read(self.value, self.size)
        if self.kind == "complex":
            if self.by_value:
                raise NotKnown(call.unknown("a complex number"))
            real, imaginary = (call.load(*part) for part in self._parts(call))
            return complex(call.real(real), call.real(imaginary))
        value = self.value if self.by_value else call.load(self.value, self._type(call))
        return call.real(value) if self.kind == "real" else call.integer(value)

    def put(self, call: LibraryCall, value: Scalar) -> None:
        size = call.integer(self.size)
        if isinstance(value, bytes):
            call.write(self.value, value[:size].ljust(size))
        elif isinstance(value, complex):
            for part, number in zip(self._parts(call), (value.real, value.imag), strict=True):
                call.store(*part, _rounded(number, size // 2))
        else:
            number = _rounded(value, size) if self.kind == "real" else value
            call.store(self.value, self._type(call), number)

    def forget(self, call: LibraryCall, unknown: Unknown) -> None:
        elements, stride = self.elements, self.stride
        if elements == 1 or stride == self.size:
            call.forget(self.value, mul(elements, self.size), unknown)
        elif isinstance(elements, int) and elements <= _MOST_FORGOTTEN_SINGLY:
            for element in self.each(call):
                element.forget(call, unknown)
        elif isinstance(stride, int) and stride < 0:
            last = mul(add(elements, -1), stride)
            call.forget(add(self.value, last), add(mul(last, -1), self.size), unknown)
        else:
            call.forget(self.value, add(mul(add(elements, -1), stride), self.size), unknown)

    def _type(self, call: LibraryCall) -> Type:
        return Type("real" if self.kind == "real" else "int", call.integer(self.size))

    def _parts(self, call: LibraryCall) -> list[tuple[Value, Type]]:
        half = call.integer(self.size) // 2
        return [(add(self.value, offset), Type("real", half)) for offset in (0, half)]


@dataclass(frozen=True, slots=True)
class Operands:
    flags: frozenset[str]
    keywords: tuple[tuple[str, Item], ...]
    items: tuple[Item, ...]

    @classmethod
    def of(cls, call: LibraryCall) -> "Operands":
        flags, keywords, items = describe(call.text(call.args[0]))
        named = tuple((keyword, _item(call, operand)) for keyword, operand in keywords.items())
        return cls(flags, named, tuple(_item(call, operand) for operand in items))

    def find(self, keyword: str) -> Item | None:
        return next((item for name, item in self.keywords if name == keyword), None)

    def integer(self, call: LibraryCall, keyword: str, default: int = 0) -> int:
        item = self.find(keyword)
        value = item.get(call) if item else default
        return value if isinstance(value, int) else default

    def text(self, call: LibraryCall, keyword: str) -> bytes:
        """A character operand less its trailing blanks; empty if it is absent."""
        item = self.find(keyword)
        value = item.get(call) if item else b""
        return value.rstrip() if isinstance(value, bytes) else b""

    def option(self, call: LibraryCall, keyword: str, default: str = "") -> str:
        return self.text(call, keyword).decode("latin-1").lower() or default

    def put(self, call: LibraryCall, keyword: str, value: Scalar | Unknown) -> None:
        """Give an output its value, if it is present."""
        if item := self.find(keyword):
            if isinstance(value, Unknown):
                item.forget(call, value)
            else:
                item.put(call, value)


def _item(call: LibraryCall, operand: Operand) -> Item:
    first = operand.first
    if operand.width == 1:
        return Item(operand.kind, call.args[first], call.types[first].size, by_value=True)
    address, size, elements, stride, *bounds = call.args[first : first + operand.width]
    return Item(operand.kind, address, size, False, elements, stride, operand.name, tuple(bounds))


def _rounded(number: float, size: int) -> float:
    if size != 4:
        return float(number)
    single: float = struct.unpack("f", struct.pack("f", number))[0]
    return single
