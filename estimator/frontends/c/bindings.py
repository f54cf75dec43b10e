"""The part of libclang that reading a syntax tree needs, called directly.

`clang.cindex` lacks operators, constant evaluation and skipped ranges, and its checks on each call
cost several times the call itself. Its structures are used as they are.
"""

import os
from collections.abc import Callable
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_longlong,
    c_uint,
    c_void_p,
    py_object,
)
from typing import Any, NamedTuple

from clang.cindex import Cursor, SourceLocation, SourceRange, Type, conf


class _String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class _Ranges(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(SourceRange)))


_LIBRARY = CDLL(conf.get_filename())
_ChildVisitor = CFUNCTYPE(c_int, Cursor, Cursor, py_object)
_FieldVisitor = CFUNCTYPE(c_int, Cursor, py_object)


def _bind(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    function = getattr(_LIBRARY, f"clang_{name}")
    function.restype, function.argtypes = result, parameters
    return function  # type: ignore[no-any-return]


type_of = _bind("getCursorType", Type, Cursor)
referenced = _bind("getCursorReferenced", Cursor, Cursor)
definition = _bind("getCursorDefinition", Cursor, Cursor)
initialiser = _bind("Cursor_getVarDeclInitializer", Cursor, Cursor)
is_null = _bind("Cursor_isNull", c_int, Cursor)
is_definition = _bind("isCursorDefinition", c_uint, Cursor)
is_inline = _bind("Cursor_isFunctionInlined", c_uint, Cursor)
is_function_like = _bind("Cursor_isMacroFunctionLike", c_uint, Cursor)
has_static_storage = _bind("Cursor_hasVarDeclGlobalStorage", c_int, Cursor)
linkage = _bind("getCursorLinkage", c_int, Cursor)
binary_operator = _bind("getCursorBinaryOperatorKind", c_int, Cursor)
unary_operator = _bind("getCursorUnaryOperatorKind", c_int, Cursor)
enum_value = _bind("getEnumConstantDeclValue", c_longlong, Cursor)
enum_type = _bind("getEnumDeclIntegerType", Type, Cursor)
field_offset = _bind("Cursor_getOffsetOfField", c_longlong, Cursor)
field_width = _bind("getFieldDeclBitWidth", c_int, Cursor)
argument_count = _bind("Cursor_getNumArguments", c_int, Cursor)
argument = _bind("Cursor_getArgument", Cursor, Cursor, c_uint)
canonical = _bind("getCanonicalType", Type, Type)
unqualified = _bind("getUnqualifiedType", Type, Type)
is_const = _bind("isConstQualifiedType", c_uint, Type)
is_restrict = _bind("isRestrictQualifiedType", c_uint, Type)
size_of = _bind("Type_getSizeOf", c_longlong, Type)
pointee = _bind("getPointeeType", Type, Type)
element_type = _bind("getElementType", Type, Type)
atomic_value_type = _bind("Type_getValueType", Type, Type)
array_length = _bind("getArraySize", c_longlong, Type)
declaration = _bind("getTypeDeclaration", Cursor, Type)
parameter_count = _bind("getNumArgTypes", c_int, Type)
parameter_type = _bind("getArgType", Type, Type, c_uint)
result_type = _bind("getResultType", Type, Type)
is_variadic = _bind("isFunctionTypeVariadic", c_uint, Type)

_location = _bind("getCursorLocation", SourceLocation, Cursor)
_extent = _bind("getCursorExtent", SourceRange, Cursor)
_start = _bind("getRangeStart", SourceLocation, SourceRange)
_end = _bind("getRangeEnd", SourceLocation, SourceRange)
_file_location = _bind("getFileLocation", None, SourceLocation, *[c_void_p] * 4)
_file_name = _bind("getFileName", _String, c_void_p)
_spelling = _bind("getCursorSpelling", _String, Cursor)
_printed = _bind("getCursorPrettyPrinted", _String, Cursor, c_void_p)
_characters = _bind("getCString", c_char_p, _String)
_dispose_string = _bind("disposeString", None, _String)
_visit_children = _bind("visitChildren", c_uint, Cursor, _ChildVisitor, py_object)
_visit_fields = _bind("Type_visitFields", c_uint, Type, _FieldVisitor, py_object)
_evaluate = _bind("Cursor_Evaluate", c_void_p, Cursor)
_result_kind = _bind("EvalResult_getKind", c_int, c_void_p)
_as_integer = _bind("EvalResult_getAsLongLong", c_longlong, c_void_p)
_as_real = _bind("EvalResult_getAsDouble", c_double, c_void_p)
_dispose_result = _bind("EvalResult_dispose", None, c_void_p)
_skipped = _bind("getAllSkippedRanges", POINTER(_Ranges), c_void_p)
_dispose_ranges = _bind("disposeSourceRangeList", None, POINTER(_Ranges))


class Position(NamedTuple):
    """A place in a file. What a macro's body makes is where the macro was used."""

    file: str
    line: int
    column: int
    offset: int


def _text(string: _String) -> str:
    text = os.fsdecode(_characters(string) or b"")
    _dispose_string(string)
    return text


def spelling(cursor: Cursor) -> str:
    return _text(_spelling(cursor))


def printed(cursor: Cursor) -> str:
    """A declaration as C, with macros expanded."""
    return _text(_printed(cursor, None))


def resolve(location: SourceLocation) -> Position:
    file, line, column, offset = c_void_p(), c_uint(), c_uint(), c_uint()
    _file_location(location, byref(file), byref(line), byref(column), byref(offset))
    return Position(_text(_file_name(file)), line.value, column.value, offset.value)


def position(cursor: Cursor) -> Position:
    return resolve(_location(cursor))


def _ends(extent: SourceRange) -> tuple[Position, Position]:
    return resolve(_start(extent)), resolve(_end(extent))


def extent(cursor: Cursor) -> tuple[Position, Position]:
    return _ends(_extent(cursor))


def skipped(unit: Any) -> list[tuple[Position, Position]]:
    """What conditional compilation left out of a translation unit."""
    found = _skipped(unit.obj)
    ranges = [_ends(found.contents.ranges[at]) for at in range(found.contents.count)]
    _dispose_ranges(found)
    return ranges


def _collect(*arguments: Any) -> int:
    arguments[-1].append(arguments[0])
    return 1  # go on to the next sibling


_COLLECT_CHILD, _COLLECT_FIELD = _ChildVisitor(_collect), _FieldVisitor(_collect)


def children(cursor: Cursor) -> list[Cursor]:
    found: list[Cursor] = []
    _visit_children(cursor, _COLLECT_CHILD, found)
    return found


def fields(record: Type) -> list[Cursor]:
    found: list[Cursor] = []
    _visit_fields(record, _COLLECT_FIELD, found)
    return found


def constant(cursor: Cursor) -> int | float | None:
    """The value of a constant expression. A 64-bit integer comes back as signed."""
    result = _evaluate(cursor)
    if not result:
        return None
    reader = {1: _as_integer, 2: _as_real}.get(_result_kind(result))
    value = reader(result) if reader else None
    _dispose_result(result)
    return value
