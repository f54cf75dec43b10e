"""Namelist input and output. The group is found by a scan, and parsed by `namelist.lark`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from estimator.evaluate.library.calls import LibraryCall
from estimator.evaluate.library.fortran import fields
from estimator.evaluate.library.fortran.conditions import (
    BAD_VALUE,
    Condition,
    NotModelled,
    end_of_file,
)
from estimator.evaluate.library.fortran.operands import Item
from estimator.evaluate.library.fortran.readers import constant, next_record
from estimator.frontends.grammar import parse
from estimator.symbolic.algebra import add

MOST_VALUES = 20_000

_BODY = re.compile(rb"""((?:'[^']*'|"[^"]*"|![^\n]*|[^'"!/&$]+)*+)[/&$]""")
_SUBSCRIPTS = re.compile(r"\(([^()]*)\)")
_TRIPLET = re.compile(r"([-+]?\d{1,18})?(:([-+]?\d{1,18})?(?::([-+]?[1-9]\d{0,17}))?)?")


def read(call: LibraryCall, group: bytes, members: Sequence[Item], data: bytes, at: int) -> int:
    """Assign what the deck gives, and return the position after the group."""
    openings = re.compile(rb"![^\n]*|[&$](%s)(?![\w])" % re.escape(group), re.I)
    opening = next((found for found in openings.finditer(data, at) if found[1]), None)
    body = opening and _BODY.match(data, opening.end())
    if not body:
        raise end_of_file()
    tree = parse("namelist", body[1].decode("latin-1"))
    if tree is None:
        raise NotModelled(f"the namelist group `{group.decode()}`, whose input p3t cannot read")
    for assignment in tree.find_data("assignment"):
        target, *tokens = map(str, assignment.children)
        designator = "".join(target[:-1].lower().split())
        values = list(islice(_values(tokens), MOST_VALUES + 1))
        if len(values) > MOST_VALUES:
            raise NotModelled(f"a namelist array of over {MOST_VALUES:,} values")
        elements = _elements(call, designator, members)
        for value in values:
            element = next(elements, None)
            if value and not element:
                raise Condition(BAD_VALUE, f"Too many values for namelist object {designator}")
            if value and element:
                element.put(call, constant(value, element.kind, call.integer(element.size)))
    return next_record(data, body.end())


def write(call: LibraryCall, group: bytes, members: Sequence[Item]) -> bytes:
    lines = [b"&" + group.upper()]
    for member in members:
        if call.integer(member.elements) > MOST_VALUES:
            raise NotModelled(f"a namelist array of over {MOST_VALUES:,} values")
        values = b"".join(_shown(call, element) + b"," for element in member.each(call))
        lines.append(b" %s=%s" % (member.name.upper().encode(), values))
    return b"\n".join([*lines, b" /\n"])


def _shown(call: LibraryCall, element: Item) -> bytes:
    value = element.get(call)
    if isinstance(value, bytes):
        return b'"%s"' % value.replace(b'"', b'""')
    return fields.listed(value, element.kind, call.integer(element.size)).strip()


def _values(tokens: list[str]) -> Iterator[bytes]:
    """Each value, repeats written out; an empty one leaves its element alone."""
    after_value = False
    for token in tokens:
        if token not in ",;":
            repeat = re.match(r"(\d{1,9})\*", token)
            value = token[repeat.end() if repeat else 0 :].encode("latin-1")
            yield from (value for _ in range(int(repeat[1]) if repeat else 1))
        elif not after_value:
            yield b""
        after_value = token not in ",;"


def _elements(call: LibraryCall, designator: str, members: Sequence[Item]) -> Iterator[Item]:
    """The scalars that a designator names, in the order in which values go to them."""
    name = _SUBSCRIPTS.sub("", designator)
    named = [member for member in members if f"{member.name.lower()}%".startswith(f"{name}%")]
    if not named:
        raise Condition(BAD_VALUE, f"Cannot match namelist object name {name}")
    subscripts = ",".join(reversed(_SUBSCRIPTS.findall(designator)))
    if len(named) > 1 and (subscripts or any(member.bounds for member in named)):
        raise NotModelled(f"the namelist object `{designator}`")
    if not subscripts:
        return (element for member in named for element in member.each(call))
    member, triplets = named[0], subscripts.split(",")
    bounds = [call.integer(bound) for bound in member.bounds]
    if member.kind == "character" and not bounds and len(triplets) == 1:
        part = _range(triplets[0], 1, call.integer(member.size), designator)
        return iter([replace(member, value=add(member.value, part.start), size=len(part))])
    if 2 * len(triplets) != len(bounds) or designator.count("(") > 1:
        raise NotModelled(f"the namelist object `{designator}`")
    offsets, stride = [0], 1
    for triplet, lower, extent in zip(triplets, bounds[::2], bounds[1::2], strict=True):
        indices = _range(triplet, lower, extent, designator)
        every = (offset + index * stride for index in indices for offset in offsets)
        offsets, stride = list(islice(every, MOST_VALUES)), stride * extent
    # After one element, further values go to those that follow it.
    return map(member.at, offsets if ":" in subscripts else range(offsets[0], stride))


def _range(triplet: str, lower: int, extent: int, designator: str) -> range:
    """The places, from 0, that a subscript selects."""
    if triplet and (found := _TRIPLET.fullmatch(triplet)):
        first, step = int(found[1] or lower) - lower, int(found[4] or 1)
        last = int(found[3] or lower + extent - 1) - lower if found[2] else first
        if 0 <= first < extent and 0 <= last < extent:
            return range(first, last + (1 if step > 0 else -1), step)
    raise Condition(BAD_VALUE, f"Bad index for namelist object {designator}")
