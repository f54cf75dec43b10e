"""The values that a message carries: a buffer packed by its datatype, and unpacked again."""

from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.objects import Datatype
from estimator.evaluate.memory import images
from estimator.evaluate.memory.images import Image
from estimator.evaluate.memory.pieces import FIELD
from estimator.evaluate.memory.store import FIELD_BYTES
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Unknown, Value

MAX_SEGMENTS = 256

Payload = Image | Unknown


def is_field(call: MpiCall, count: Value, datatype: Datatype) -> bool:
    """Whether a buffer is floating-point data, too much for any of it to steer the program."""
    if datatype.scalar is None or datatype.scalar.kind == "int":
        return False
    size = call.state.memory.concrete(mul(count, datatype.size))
    return not isinstance(size, int) or size > FIELD_BYTES


def _segments(call: MpiCall, count: Value, datatype: Datatype) -> list[tuple[int, Value]] | Unknown:
    count = call.state.memory.concrete(count)
    if datatype.segments == ((0, datatype.extent),):
        return [(0, mul(count, datatype.size))]
    if (
        isinstance(count, int)
        and isinstance(datatype.extent, int)
        and datatype.segments is not None
        and count * len(datatype.segments) <= MAX_SEGMENTS
    ):
        extent = datatype.extent
        return [(n * extent + at, size) for n in range(count) for at, size in datatype.segments]
    return lost("a message of a scattered datatype", count)


def pack(call: MpiCall, buffer: Value, count: Value, datatype: Datatype) -> Payload:
    if is_field(call, count, datatype):
        return FIELD
    segments = _segments(call, count, datatype)
    if isinstance(segments, Unknown):
        return segments
    packed: Image = ()
    position = 0
    for offset, size in segments:
        image = call.context.access.snapshot(add(buffer, offset), size)
        if isinstance(image, Unknown):
            return image
        packed += images.moved(image, position)
        position += size if isinstance(size, int) else 0
    return packed


def unpack(
    call: MpiCall, buffer: Value, count: Value, datatype: Datatype, payload: Payload
) -> None:
    segments = payload if isinstance(payload, Unknown) else _segments(call, count, datatype)
    if isinstance(segments, Unknown) or isinstance(payload, Unknown):
        assert isinstance(segments, Unknown)
        call.forget(buffer, count, datatype, segments)
        return
    access, position = call.context.access, 0
    for offset, size in segments:
        image = (
            payload
            if not position
            else images.part(payload, position, position + (size if isinstance(size, int) else 0))
        )
        access.by_groups(
            (add(buffer, offset), size), lambda at, n, image=image: access.paste(at, n, image)
        )
        position += size if isinstance(size, int) else 0
