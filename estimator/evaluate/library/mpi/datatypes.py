"""Derived datatypes, and packing by hand."""

from collections.abc import Callable, Iterable
from functools import reduce

from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi import payloads
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.objects import Datatype
from estimator.evaluate.library.mpi.payloads import MAX_SEGMENTS
from estimator.ir.mpi import CONSTANTS
from estimator.ir.nodes import INT, LONG, Type
from estimator.symbolic.algebra import add, floormod, maximum, mul, sub
from estimator.symbolic.values import Unknown, Value

Blocks = list[tuple[Value, Value, Datatype]]  # displacement in bytes, length, type

_BYTES = Datatype(1, 1, ((0, 1),), None)


def _segments(blocks: Blocks) -> tuple[tuple[int, int], ...] | None:
    found: list[tuple[int, int]] = []
    for start, length, old in blocks:
        extent = old.extent
        if not (isinstance(start, int) and isinstance(length, int) and isinstance(extent, int)):
            return None
        if old.segments == ((0, extent),):
            runs = [(start, length * extent)]
        elif old.segments is None or length * len(old.segments) > MAX_SEGMENTS:
            return None
        else:
            runs = [
                (start + n * extent + at, size) for n in range(length) for at, size in old.segments
            ]
        for at, size in runs:
            if found and sum(found[-1]) == at:
                at, size = found[-1][0], found.pop()[1] + size
            found.append((at, size))
    return tuple(found) if len(found) <= MAX_SEGMENTS else None


def _fold(
    function: Callable[[Value, Value], Value], values: Iterable[Value], first: Value
) -> Value:
    return reduce(function, values, first)


def _of_blocks(blocks: Blocks) -> Datatype:
    size = _fold(add, (mul(length, old.size) for _, length, old in blocks), 0)
    extent = _fold(maximum, (add(at, mul(length, old.extent)) for at, length, old in blocks), 0)
    scalars = {old.scalar for _, _, old in blocks}
    alignment = max((scalar.size for scalar in scalars if scalar), default=1)
    extent = add(extent, floormod(sub(0, extent), alignment))
    return Datatype(size, extent, _segments(blocks), scalars.pop() if len(scalars) == 1 else None)


def _give(call: MpiCall, datatype: Datatype) -> None:
    call.give("newtype", call.handles.of(datatype))


def _unit(call: MpiCall, old: Datatype) -> Value:
    """What displacements and strides count in."""
    return 1 if "_h" in call.name or "struct" in call.name else old.extent


def contiguous(call: MpiCall) -> None:
    _give(call, _of_blocks([(0, call["count"], call.datatype(call["oldtype"]))]))


def vector(call: MpiCall) -> None:
    old, count, length = call.datatype(call["oldtype"]), call["count"], call["blocklength"]
    stride = mul(call["stride"], _unit(call, old))
    extent = add(mul(sub(count, 1), stride), mul(length, old.extent))
    few = isinstance(count, int) and count <= MAX_SEGMENTS
    segments = (
        _segments([(mul(n, stride), length, old) for n in range(count)])
        if few and isinstance(count, int)
        else None
    )
    _give(call, Datatype(mul(mul(count, length), old.size), extent, segments, old.scalar))


def indexed(call: MpiCall) -> None:
    count, old = call["count"], call.datatype(call["oldtype"])
    if "blocklength" in call:
        size = mul(mul(count, call["blocklength"]), old.size)
        _give(
            call,
            Datatype(
                size, Unknown("the extent of an indexed datatype", call.span), None, old.scalar
            ),
        )
        return
    unit = _unit(call, old)
    starts = call.entries(
        "array_of_displacements", count, INT if call.name == "type_indexed" else LONG
    )
    lengths = call.entries("array_of_blocklengths", count)
    olds = [old] * len(starts)
    if "array_of_types" in call:
        olds = [call.datatype(handle) for handle in call.entries("array_of_types", count)]
    _give(
        call,
        _of_blocks(
            [(mul(at, unit), n, kind) for at, n, kind in zip(starts, lengths, olds, strict=True)]
        ),
    )


def subarray(call: MpiCall) -> None:
    old = call.datatype(call["oldtype"])
    size = _fold(mul, call.entries("array_of_subsizes", call["ndims"]), old.size)
    extent = _fold(mul, call.entries("array_of_sizes", call["ndims"]), old.extent)
    _give(call, Datatype(size, extent, None, old.scalar))


def match_size(call: MpiCall) -> None:
    size, number = call.context.integer(call["size"]), call.context.integer(call["typeclass"])
    classes = {
        "INTEGER": Type("int", size),
        "REAL": Type("real", size),
        "COMPLEX": Type("complex", size),
    }
    for name, scalar in classes.items():
        if number == CONSTANTS[f"MPI_TYPECLASS_{name}"]:
            call.give("datatype", call.handles.of(Datatype(size, size, ((0, size),), scalar)))
            return
    raise NotKnown(Unknown("a type class that MPI does not have", call.span))


def get_extent(call: MpiCall) -> None:
    call.give("extent", call.datatype(call["datatype"]).extent, LONG)
    if "lb" in call:
        call.give("lb", 0, LONG)


def pack(call: MpiCall) -> None:
    datatype, position = call.datatype(call["datatype"]), call.entry("position", 0)
    count = call["incount" if call.name == "pack" else "outcount"]
    size = mul(count, datatype.size)
    if call.name == "pack":
        payload = payloads.pack(call, call["inbuf"], count, datatype)
        payloads.unpack(call, add(call["outbuf"], position), size, _BYTES, payload)
    else:
        payload = payloads.pack(call, add(call["inbuf"], position), size, _BYTES)
        payloads.unpack(call, call["outbuf"], count, datatype, payload)
    call.give("position", add(position, size))


MODELS: dict[str, Callable[[MpiCall], None]] = {
    "type_contiguous": contiguous,
    **dict.fromkeys(("type_vector", "type_hvector", "type_create_hvector"), vector),
    **dict.fromkeys(("type_indexed", "type_hindexed", "type_create_hindexed"), indexed),
    **dict.fromkeys(("type_create_indexed_block", "type_create_hindexed_block"), indexed),
    **dict.fromkeys(("type_struct", "type_create_struct"), indexed),
    "type_create_subarray": subarray,
    "type_create_resized": lambda call: _give(
        call, call.datatype(call["oldtype"])._replace(extent=call["extent"])
    ),
    "type_dup": lambda call: call.give("newtype", call["oldtype"]),
    "type_match_size": match_size,
    "type_free": lambda call: call.give("datatype", CONSTANTS["MPI_DATATYPE_NULL"]),
    "type_size": lambda call: call.give("size", call.datatype(call["datatype"]).size),
    **dict.fromkeys(("type_extent", "type_get_extent"), get_extent),
    **dict.fromkeys(
        ("get_address", "address"), lambda call: call.give("address", call["location"], LONG)
    ),
    **dict.fromkeys(("pack", "unpack"), pack),
    "pack_size": lambda call: call.give(
        "size", mul(call["incount"], call.datatype(call["datatype"]).size)
    ),
}
