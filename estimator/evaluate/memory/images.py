"""Ranges of memory as values: what copies, strings and messages carry."""

from collections.abc import Callable
from functools import partial
from itertools import product

from estimator.evaluate.memory.blocks import Block, stored
from estimator.evaluate.memory.pieces import (
    FIELD,
    PUNNED,
    UNDEFINED,
    Fill,
    Piece,
    Run,
    overlap,
    scalar,
)
from estimator.evaluate.memory.store import MAX_SCATTER, Memory, Read
from estimator.ir.nodes import DOUBLE, FLOAT, Type
from estimator.symbolic.algebra import add, mul, substitute
from estimator.symbolic.unknowns import choosing, is_data, lost
from estimator.symbolic.values import Unknown, Value

Image = tuple[Piece, ...]  # from offset 0, the lowest first

MAX_EXPANSION = 512  # elements of a lattice that are copied one by one
_FLOATING = [stored(t) for t in (FLOAT, DOUBLE, Type("complex", 8), Type("complex", 16))]


def snapshot(memory: Memory, block: Block, low: int, high: int) -> Image:
    """What the active ranks have in `low..high`."""
    if block.in_field(low, high) and not block.cells and len(block.layers) <= 1:
        return tuple(Run(0, high - low, FIELD, type) for type in _FLOATING)
    active, groups = memory.active, _groups(memory.active.ranks, block, low, high)
    if 1 < len(groups) <= MAX_SCATTER:  # ranks may have come by the same contents separately
        images = set()
        for ranks in groups:
            memory.active = active.on(ranks)
            images.add(_image(memory, block, low, high))
        memory.active = active
        if len(images) == 1:
            return images.pop()
    return _image(memory, block, low, high)


def _groups(ranks: int, block: Block, low: int, high: int) -> list[int]:
    """These ranks, divided so that each layer of a range has all of a group or none of it."""
    groups = [ranks]
    for piece, _, where in block.layers:
        if ranks & ~where.ranks and overlap(piece, low, high, None) and len(groups) <= MAX_SCATTER:
            groups = [part for g in groups for part in (g & where.ranks, g & ~where.ranks) if part]
    return groups


def _image(memory: Memory, block: Block, low: int, high: int) -> Image:
    pieces, time, base_time = _layers(memory, block, low, high)
    for start, end in block.fields:
        if start < high and low < end:
            pieces += [Run(start, end, FIELD, type).clipped(low, high) for type in _FLOATING]
    cells = block.cells
    offsets = range(low, high) if high - low < len(cells) else sorted(cells)
    covered = 0
    for offset in offsets:
        cell = cells.get(offset) if low <= offset < high else None
        if cell is None or cell.time < base_time:
            continue
        if offset + cell.type.size > high:
            pieces.append(Run(offset, high, PUNNED))
        elif (value := memory.read_cell(block, offset, cell.type)) is not UNDEFINED:
            pieces.append(scalar(offset, value, cell.type))
            covered += cell.type.size if cell.time > memory.watch.since else 0
    if covered < high - low:
        informative = any(not _is_data(piece) for piece in pieces)
        memory.note(Read(block, low, None, memory.active, low, high), time, informative)
    return moved(tuple(pieces), -low)


def _is_data(piece: Piece) -> bool:
    held = piece.content if isinstance(piece, Run) else piece.value
    return held is not UNDEFINED and is_data(held)


def _layers(memory: Memory, block: Block, low: int, high: int) -> tuple[list[Piece], int, int]:
    """The layers that show in a range, the age of the oldest, and that of the one that fills it."""
    active = memory.active
    showing: list[Piece] = []
    for piece, time, where in reversed(block.layers):
        if not overlap(piece, low, high, None) or where.excludes(active):
            continue
        if not where.covers(active):
            held = piece.content if isinstance(piece, Run) else piece.value
            unknown = choosing(memory.world.condition(where, active), held, 0)
            if not unknown.remedies and not isinstance(held, Unknown) and not where.beyond(active):
                unknown = Unknown("memory that each rank fills in its own way", varies=True)
            showing.append(Run(piece.low, piece.high, unknown, piece.type).clipped(low, high))
            continue
        showing += _clip(piece, low, high, partial(memory.world.narrow, where=active))
        if (
            isinstance(piece, Run)
            and piece.type is None
            and piece.low <= low
            and high <= piece.high
        ):
            return showing[::-1], time, time
    end = len(block.background) if isinstance(block.background, bytes) else high
    showing.append(Run(0, end, block.background).clipped(low, high))
    return showing[::-1], block.life.born, 0


def _clip(
    piece: Piece, low: int, high: int, narrow: Callable[[Value], Value] = lambda value: value
) -> list[Piece]:
    if isinstance(piece, Run):
        return [piece.clipped(low, high)]
    if low <= piece.low and piece.high <= high:
        return [piece]
    size, start = piece.type.size, piece.start
    if isinstance(start, int) and high - low <= MAX_EXPANSION * size:
        found: list[Piece] = []
        for offset in range(low + (start - low) % size, high - size + 1, size):
            inside, value = piece.probe(offset, offset, offset + size, piece.type)
            if (inside := narrow(inside)) != 0:
                value = value if inside == 1 else lost("part of a table", inside)
                found.append(scalar(offset, value, piece.type))
        return found
    return [smeared(piece).clipped(low, high)]


def smeared(piece: Fill) -> Run:
    """A lattice as unknown contents, which iterating the loops that wrote it would restore."""
    owners = frozenset(index.owner for index, _ in piece.dimensions if index.owner != "table")
    unknown = lost("part of a table", piece.start, piece.value)
    if owners and not is_data(piece.value):
        unknown = Unknown(unknown.what, unknown.origin, unknown.remedies | owners)
    return Run(piece.low, piece.high, unknown, piece.type)


def moved(image: Image, by: int) -> Image:
    return tuple(piece.moved(by) for piece in image) if by else image


def part(image: Image, low: int, high: int) -> Image:
    pieces = (_clip(piece, low, high) for piece in image if overlap(piece, low, high, None))
    return moved(tuple(piece for clipped in pieces for piece in clipped), -low)


def mapped(image: Image, change: Callable[[Value], Value]) -> Image:
    """The image with each of its values changed, as when it goes to another rank."""
    pieces: list[Piece] = []
    for piece in image:
        if isinstance(piece, Run):
            pieces.append(piece)
            continue
        layout = [piece.start, *(x for index, by in piece.dimensions for x in (index.trips, by))]
        if all(change(value) == value for value in layout):
            pieces.append(piece._replace(value=change(piece.value)))
        else:
            pieces += _elements(piece, change) or [smeared(piece)]
    return tuple(pieces)


def _elements(piece: Fill, change: Callable[[Value], Value]) -> list[Piece]:
    """The scalars of a small lattice whose layout differs between ranks."""
    indices = [index for index, _ in piece.dimensions]
    trips = [change(index.trips) for index in indices]
    counts = [count for count in trips if isinstance(count, int)]
    if len(counts) < len(trips) or piece.high - piece.low > MAX_EXPANSION * piece.type.size:
        return []
    elements: list[Piece] = []
    for position in product(*map(range, counts)):
        offset = piece.start
        for step, (_, stride) in zip(position, piece.dimensions, strict=True):
            offset = add(offset, mul(step, stride))
        if not isinstance(offset := change(offset), int):
            return []
        value = change(substitute(piece.value, dict(zip(indices, position, strict=True))))
        elements.append(scalar(offset, value, piece.type))
    return elements


def paste(memory: Memory, block: Block, offset: int, image: Image) -> None:
    scalars = [
        p for p in image if isinstance(p, Fill) and isinstance(p.start, int) and not p.dimensions
    ]
    if len({p.low for p in scalars}) == len(scalars) and _tile(scalars, image):
        image = tuple(scalars)  # so that a struct or descriptor is cells alone
    for piece in moved(image, offset):
        if isinstance(piece, Fill) and isinstance(piece.start, int) and not piece.dimensions:
            memory.write(block, piece.start, piece.type, piece.value, (piece.low, piece.high))
        else:
            memory.lay(block, piece)


def _tile(scalars: list[Fill], image: Image) -> bool:
    """Whether the scalars come last and hide all else."""
    size = sum(piece.type.size for piece in scalars)
    on_top = tuple(scalars) == image[len(image) - len(scalars) :]
    return on_top and all(piece.low >= 0 and piece.high <= size for piece in image)


def text(image: Image, size: int) -> tuple[bytes, Unknown | None]:
    """The bytes of an image as far as they are known, and why the next one is not."""
    if len(image) == 1 and isinstance(content := image[0][2], bytes) and len(content) == size:
        return content, None
    data = bytearray(size)
    causes: list[Unknown | None] = [UNDEFINED] * size
    for piece in image:
        held: Value
        if isinstance(piece, Run):
            if piece.type is not None and piece.type.size > 1:
                continue
            held = bytes(piece.high - piece.low) if piece.content == 0 else piece.content
        elif isinstance(piece.start, int) and not piece.dimensions:
            held = piece.value
            if isinstance(held, int):
                held = (held % 256**piece.type.size).to_bytes(piece.type.size, "little")
        else:
            held = smeared(piece).content
        if isinstance(held, bytes):
            data[piece.low : piece.high] = held
        cause = None if isinstance(held, bytes) else lost("a character of a string", held)
        causes[piece.low : piece.high] = [UNDEFINED if held is UNDEFINED else cause] * (
            piece.high - piece.low
        )
    for at, cause in enumerate(causes):
        if cause is not None:
            return bytes(data[:at]), cause
    return bytes(data), None
