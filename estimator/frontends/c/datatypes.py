"""C's types with their x86-64 Linux layout, read from libclang once each."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clang.cindex import Type as ClangType

from estimator.frontends.c import bindings as clang
from estimator.ir.nodes import POINTER, VOID, Type

Kind = Literal["number", "bool", "pointer", "array", "struct", "union", "function", "void"]


class Member(NamedTuple):
    name: str  # empty for an anonymous struct or union
    type: CType
    offset: int
    bits: tuple[int, int] | None = None  # a bit-field's shift and width in the unit at `offset`


@dataclass(eq=False, slots=True)
class CType:
    """`scalar` is the type of its value in the IR; arrays and records stand for their address.

    `size` is None if it is incomplete or known only at run time. `target` is what it points to,
    holds or returns. `variable` says that a variable-length array is part of it.
    """

    kind: Kind
    scalar: Type
    size: int | None = None
    target: CType = field(init=False)
    length: int | None = None
    variable: bool = False
    members: tuple[Member, ...] = ()
    parameters: tuple[CType, ...] | None = None  # None without a prototype
    variadic: bool = False

    @property
    def is_record(self) -> bool:
        return self.kind in ("struct", "union")

    def path_to(self, name: str) -> list[int]:
        """The members that lead to a named one, through anonymous ones."""
        for at, member in enumerate(self.members):
            if member.name == name:
                return [at]
            if not member.name and (rest := member.type.path_to(name)):
                return [at, *rest]
        return []


NOTHING = CType("void", VOID, 1)  # GNU C steps a void pointer by bytes


def derived(kind: Kind, target: CType, size: int | None, length: int | None = None) -> CType:
    made = CType(kind, POINTER, size, length=length, variable=target.variable)
    made.target = target
    return made


def pointer_to(target: CType) -> CType:
    return derived("pointer", target, POINTER.size)


def decayed(type: CType) -> CType:
    if type.kind == "array":
        return pointer_to(type.target)
    return pointer_to(type) if type.kind == "function" else type


# libclang's CXTypeKind
_BOOL, _COMPLEX, _POINTER, _RECORD, _ENUM, _ATOMIC = 3, 100, 101, 105, 106, 177
_UNPROTOTYPED, _FUNCTION, _ARRAY, _OPEN_ARRAY, _VARIABLE_ARRAY = 110, 111, 112, 114, 115
_NUMBERS: dict[int, Literal["unsigned", "int", "real", "complex"]] = {
    **dict.fromkeys(range(4, 13), "unsigned"),
    **dict.fromkeys(range(13, 21), "int"),
    **dict.fromkeys((21, 22, 23, 30), "real"),
    _COMPLEX: "complex",
}
_UNION_DECLARATION = 3


class Types:
    """The types of one translation unit."""

    def __init__(self) -> None:
        self._known: dict[int | None, CType] = {None: NOTHING}

    def of(self, written: ClangType) -> CType:
        key = written.data[0]
        if key not in self._known:
            plain = clang.unqualified(clang.canonical(written))
            self._known[key] = self._known.get(plain.data[0]) or self._read(plain)
        return self._known[key]

    def _read(self, type: ClangType) -> CType:
        kind = type._kind_id
        if kind <= 2:
            return NOTHING
        if kind in (_UNPROTOTYPED, _FUNCTION):
            return self._function(type)
        measured = clang.size_of(type)
        size = measured if measured >= 0 else None
        if kind in _NUMBERS:
            return CType("number", Type(_NUMBERS[kind], measured), size)
        if kind == _BOOL:
            return CType("bool", Type("unsigned", 1), 1)
        if kind == _ENUM:
            return self.of(clang.enum_type(clang.declaration(type)))
        if kind == _ATOMIC:
            return self.of(clang.atomic_value_type(type))
        if kind == _POINTER:
            return pointer_to(self.of(clang.pointee(type)))
        if kind in (_ARRAY, _OPEN_ARRAY, _VARIABLE_ARRAY):
            length = clang.array_length(type) if kind == _ARRAY else None
            array = derived("array", self.of(clang.element_type(type)), size, length)
            array.variable |= kind == _VARIABLE_ARRAY
            array.length = -1 if kind == _VARIABLE_ARRAY else length
            return array
        # Anything else, such as a SIMD vector, is bytes that can only be copied.
        union = clang.declaration(type)._kind_id == _UNION_DECLARATION
        record = self._known[type.data[0]] = CType("union" if union else "struct", POINTER, size)
        if kind == _RECORD:
            record.members = self._members(type)
        return record

    def _function(self, type: ClangType) -> CType:
        function = derived("function", self.of(clang.result_type(type)), 1)
        if type._kind_id == _FUNCTION:
            count = clang.parameter_count(type)
            function.parameters = tuple(
                self.of(clang.parameter_type(type, n)) for n in range(count)
            )
            function.variadic = bool(clang.is_variadic(type))
        return function

    def _members(self, record: ClangType) -> tuple[Member, ...]:
        members = []
        for cursor in clang.fields(record):
            name, type = clang.spelling(cursor), self.of(clang.type_of(cursor))
            name = name if name.isidentifier() else ""
            bit, width = clang.field_offset(cursor), clang.field_width(cursor)
            if width < 0:
                members.append(Member(name, type, bit // 8))
            elif name:
                unit, shift = divmod(bit, 8 * type.scalar.size)
                members.append(Member(name, type, unit * type.scalar.size, (shift, width)))
        return tuple(members)
