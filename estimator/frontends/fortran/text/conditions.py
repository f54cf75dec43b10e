"""The integer arithmetic of `#if`, by precedence climbing.

It runs on every estimate, before the cache is consulted, and so does without a parser library.
"""

import operator
import re
from collections.abc import Callable

DEEPEST_NESTING = 100

_TOKEN = re.compile(r"\w+|'.'|\.[a-zA-Z]+\.|&&|\|\||<<|>>|[<>=!/]=|\S")
_NUMBER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,19})[ul]*", re.I)
# Some compilers' preprocessors take Fortran's spellings too.
_SPELLINGS = {
    **{".and.": "&&", ".or.": "||", ".not.": "!", ".true.": "1", ".false.": "0", "/=": "!="},
    **{".eq.": "==", ".ne.": "!=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="},
}


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 64), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda a, b: a - _divide(a, b) * b},
)
_BINARY = {sign: (at, apply) for at, level in enumerate(_LEVELS) for sign, apply in level.items()}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}


def value(text: str) -> int:
    """An expression's value, its macros already expanded. Names are 0. Raises ValueError."""
    tokens = [_SPELLINGS.get(token.lower(), token) for token in reversed(_TOKEN.findall(text))]
    result = _expression(tokens, True, 0)
    if tokens:
        raise ValueError(f"unexpected `{tokens[-1]}`")
    return result


def _expression(tokens: list[str], needed: bool, depth: int) -> int:
    condition = _binary(tokens, 0, needed, depth)
    if tokens[-1:] != ["?"]:
        return condition
    tokens.pop()
    then = _expression(tokens, needed and bool(condition), depth + 1)
    _expect(tokens, ":")
    otherwise = _expression(tokens, needed and not condition, depth + 1)
    return then if condition else otherwise


def _binary(tokens: list[str], lowest: int, needed: bool, depth: int) -> int:
    left = _operand(tokens, needed, depth)
    while tokens and tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= lowest:
        sign = tokens.pop()
        level, apply = _BINARY[sign]
        decided = sign == ("||" if left else "&&")
        right = _binary(tokens, level + 1, needed and not decided, depth + 1)
        if sign in "/%" and right == 0:
            if needed:
                raise ValueError("division by zero")
            right = 1
        left = (apply(left, right) + 2**63) % 2**64 - 2**63
    return left


def _operand(tokens: list[str], needed: bool, depth: int) -> int:
    if depth > DEEPEST_NESTING:
        raise ValueError(f"it nests more than {DEEPEST_NESTING} deep")
    if not tokens:
        raise ValueError("an operand is missing")
    token = tokens.pop()
    if token in _UNARY:
        return int(_UNARY[token](_operand(tokens, needed, depth + 1)))
    if token == "(":
        inner = _expression(tokens, needed, depth + 1)
        _expect(tokens, ")")
        return inner
    if number := _NUMBER.fullmatch(token):
        digits = number[1]
        return int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    if token.isidentifier():
        return 0
    if len(token) == 3 and token[0] == "'":
        return ord(token[1])
    raise ValueError(f"unexpected `{token}`")


def _expect(tokens: list[str], token: str) -> None:
    if not tokens or tokens.pop() != token:
        raise ValueError(f"`{token}` is missing")
