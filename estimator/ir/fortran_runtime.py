"""Fortran's run-time library as the IR sees it: I/O statements and intrinsics that are not pure.

`call` builds each `Call`. Its first argument is a text that describes the others, and `describe`
reads that back for the models. What the library only reads is `Given`; what it writes, and any
array, is a `Place`. Specifiers and intrinsics' arguments go by their lower-case keywords.

STATEMENTS give IOSTAT: 0, `END`, `END_OF_RECORD`, or a positive error. The front end stores it and
branches to ERR=, END= and EOR=, and passes none of those four: it names the conditions in `flags`
("err", "end", "eor"; IOSTAT= is all three). A condition that is not named stops the program.

    open, close, rewind, backspace, endfile, flush
        every specifier is Given, but `newunit` and `iomsg`
    inquire
        `unit` or `file` is Given and the rest are Places; INQUIRE(IOLENGTH=) has items
    read, write (and PRINT)
        `unit`  left out for `*`; a character Place is an internal file
        `fmt`   the format's text with its parentheses; left out, with the flag "list", for `*`
        `nml`   the group's name; the items are its members, with `name` and `bounds`
        with none of the three the transfer is unformatted; `size` and `iomsg` are Places

A READ or WRITE is one call when all its items can be evaluated first. Otherwise (implied DOs, or
`read *, n, a(n)`) it is several: all but the last have the flag "more", all but the first have
"continued" and no specifiers, and the last gives IOSTAT. Any of them may have no items. A derived
type is its components in order. One strided Place is much cheaper than a loop over elements.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from estimator.diagnostics import Span
from estimator.ir.nodes import FLOAT, INT, LONG, TEXT, VOID, Call, Const, Expr, Type

PREFIX = "fortran:"
END, END_OF_RECORD = -1, -2
STATEMENTS = frozenset(
    {"open", "close", "inquire", "rewind", "backspace", "endfile", "flush", "read", "write"}
)

_ONE = Const(1, LONG)

Kind = Literal["integer", "real", "complex", "logical", "character"]
Flag = Literal["err", "end", "eor", "list", "more", "continued"]


@dataclass(frozen=True, slots=True)
class Given:
    """A scalar by value; a character one has type TEXT."""

    kind: Kind
    value: Expr


@dataclass(frozen=True, slots=True)
class Place:
    """`count` elements of `size` bytes, `stride` bytes apart (None: adjacent).

    A namelist member has a `name` (`grid%nx` for a component) and, if it is an array, the lower
    bound and extent of each dimension.
    """

    kind: Kind
    address: Expr
    size: Expr
    count: Expr = _ONE
    stride: Expr | None = None
    name: str = ""
    bounds: tuple[tuple[Expr, Expr], ...] = ()


class Intrinsic(NamedTuple):
    """Keywords in positional order; those in `places` are passed as a Place. All may be absent."""

    keywords: tuple[str, ...]
    places: frozenset[str]
    result: Type  # when called as a function


def _intrinsic(signature: str, result: Type = VOID) -> Intrinsic:
    words = signature.split()
    places = frozenset(word[1:] for word in words if word[0] == "&")
    return Intrinsic(tuple(word.lstrip("&") for word in words), places, result)


INTRINSICS = {
    "command_argument_count": _intrinsic("", INT),
    "iargc": _intrinsic("", INT),
    "get_command": _intrinsic("&command &length &status"),
    "get_command_argument": _intrinsic("number &value &length &status"),
    "getarg": _intrinsic("pos &value"),
    "get_environment_variable": _intrinsic("name &value &length &status trim_name"),
    "getenv": _intrinsic("name &value"),
    "system_clock": _intrinsic("&count &count_rate &count_max"),
    "cpu_time": _intrinsic("&time"),
    "date_and_time": _intrinsic("&date &time &zone &values"),
    "etime": _intrinsic("&values &time", FLOAT),
    "dtime": _intrinsic("&values &time", FLOAT),
    "second": _intrinsic("&time", FLOAT),
    "secnds": _intrinsic("x", FLOAT),
    "time": _intrinsic("", INT),
    "time8": _intrinsic("", LONG),
    "mclock": _intrinsic("", INT),
    "idate": _intrinsic("&values"),
    "itime": _intrinsic("&values"),
    "fdate": _intrinsic("&date"),
    "random_number": _intrinsic("&harvest"),
    "random_seed": _intrinsic("&size &put &get"),
    "random_init": _intrinsic("repeatable image_distinct"),
    "rand": _intrinsic("flag", FLOAT),
    "ran": _intrinsic("flag", FLOAT),
    "irand": _intrinsic("flag", INT),
    "srand": _intrinsic("seed"),
    "getpid": _intrinsic("", INT),
    "hostnm": _intrinsic("&c &status", INT),
    "getcwd": _intrinsic("&c &status", INT),
    "getlog": _intrinsic("&c"),
    "unlink": _intrinsic("path &status", INT),
    "sleep": _intrinsic("seconds"),
    "system": _intrinsic("command &status", INT),
    "execute_command_line": _intrinsic("command wait &exitstat &cmdstat &cmdmsg"),
    "flush": _intrinsic("unit"),
    "exit": _intrinsic("status"),
    "abort": _intrinsic(""),
}


def call(
    name: str,
    span: Span,
    keywords: Mapping[str, Given | Place],
    items: Sequence[Given | Place] = (),
    flags: Iterable[Flag] = (),
) -> Call:
    """The call of one of the STATEMENTS or INTRINSICS."""
    words: list[str] = sorted(flags)
    args: list[Expr] = []
    for keyword, operand in [*keywords.items(), *(("", item) for item in items)]:
        if isinstance(operand, Given):
            values, member = [operand.value], ""
        else:
            stride = operand.size if operand.stride is None else operand.stride
            values, member = [operand.address, operand.size, operand.count, stride], operand.name
            values += [bound for pair in operand.bounds for bound in pair]
        words.append(f"{keyword}:{operand.kind}:{member}:{len(values)}")
        args += values
    result = INT if name in STATEMENTS else INTRINSICS[name].result
    return Call(PREFIX + name, (Const(" ".join(words).encode(), TEXT), *args), result, span)


class Operand(NamedTuple):
    """Where an operand is among a call's arguments: one if Given, else four and then the bounds."""

    kind: str
    name: str
    first: int
    width: int


class Description(NamedTuple):
    flags: frozenset[str]
    keywords: Mapping[str, Operand]
    items: tuple[Operand, ...]


@cache
def describe(text: bytes) -> Description:
    """What the first argument of a call says of the others."""
    flags, keywords, items, first = set(), {}, [], 1
    for word in text.decode().split():
        if ":" not in word:
            flags.add(word)
            continue
        keyword, kind, name, width = word.split(":")
        operand = Operand(kind, name, first, int(width))
        first += operand.width
        if keyword:
            keywords[keyword] = operand
        else:
            items.append(operand)
    return Description(frozenset(flags), keywords, tuple(items))
