"""The intrinsic operators on scalars."""

from estimator.frontends.fortran.folding import add, constant, op
from estimator.frontends.fortran.lowering.objects import converted
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import (
    LOGICAL,
    DataType,
    Inexpressible,
    character,
    common_type,
)
from estimator.ir.nodes import INT, TEXT, Expr

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "**": "pow"}
_COMPARISONS = {"==": "eq", "/=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_CONNECTIVES = {".and.": "and", ".or.": "or"}
_EQUIVALENCES = {".eqv.": "eq", ".neqv.": "ne", ".xor.": "ne"}


def is_intrinsic(operator: str, operands: list[Operand]) -> bool:
    """Whether the language itself gives the operator a meaning for these types."""
    bases = {operand.type.base for operand in operands} - {"unknown"}
    ranks = {operand.rank for operand in operands} - {0}
    numbers = bases <= {"integer", "real", "complex"}
    if operator in _ARITHMETIC:
        return numbers and len(ranks) < 2
    if operator in _COMPARISONS:
        return numbers or bases == {"character"}
    if operator in (".not.", *_CONNECTIVES, *_EQUIVALENCES):
        return bases <= {"logical"}
    return operator == "//" and bases <= {"character"}


def arithmetic(name: str, a: Operand, b: Operand) -> Operand:
    """An IR operation on two numbers, promoted to a common type."""
    type = common_type(a.type, b.type)
    whole_power = name == "pow" and b.type.base == "integer" and type.base != "integer"
    right = b.scalar if whole_power else converted(b, type)
    return Operand(type, op(name, type.ir, converted(a, type), right))


def comparison(name: str, a: Operand, b: Operand) -> Operand:
    bases = {a.type.base, b.type.base}
    if "character" in bases and len(bases) == 2:
        wanted = "character" if "unknown" in bases else (bases - {"character"}).pop()
        type = a.type if a.type.base == wanted else b.type
    else:
        type = common_type(a.type, b.type)
    return Operand(LOGICAL, op(name, INT, converted(a, type), converted(b, type)))


def truth(operand: Operand) -> Expr:
    return converted(operand, LOGICAL)


def binary(operator: str, a: Operand, b: Operand) -> Operand:
    if operator in _ARITHMETIC:
        return arithmetic(_ARITHMETIC[operator], a, b)
    if operator in _COMPARISONS:
        return comparison(_COMPARISONS[operator], a, b)
    if operator in _CONNECTIVES:
        return Operand(LOGICAL, op(_CONNECTIVES[operator], INT, truth(a), truth(b)))
    if operator in _EQUIVALENCES:
        sides = (op("not", INT, truth(side)) for side in (a, b))
        return Operand(LOGICAL, op(_EQUIVALENCES[operator], INT, *sides))
    if operator == "//":
        sides = (converted(side, character(None)) for side in (a, b))
        return Operand(character(add(a.type.size, b.type.size)), op("concat", TEXT, *sides))
    raise Inexpressible(f"the operator `{operator}`, which has no definition for these operands")


def unary(operator: str, a: Operand) -> Operand:
    match operator:
        case "+":
            return Operand(a.type, a.scalar)
        case "-":
            return Operand(a.type, op("neg", a.type.ir, a.scalar))
        case ".not.":
            return Operand(LOGICAL, op("not", INT, truth(a)))
    raise Inexpressible(f"the operator `{operator}`, which has no definition for this operand")


def complex_of(type: DataType, real: Operand, imaginary: Operand | None) -> Operand:
    part = DataType("real", type.kind)
    second = converted(imaginary, part) if imaginary else constant(0, part.ir)
    return Operand(type, op("complex", type.ir, converted(real, part), second))
