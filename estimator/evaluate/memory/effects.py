"""What a stretch of evaluation wrote, in a form that can be written again."""

from typing import NamedTuple

from estimator.evaluate.journal import Change
from estimator.evaluate.memory.blocks import Block, Cell
from estimator.evaluate.memory.pieces import Fill, Piece, scalar
from estimator.evaluate.memory.store import Memory
from estimator.evaluate.predicates import Predicate


class Write(NamedTuple):
    time: int
    block: Block
    piece: Piece
    where: Predicate
    is_cell: bool


def writes(changes: list[Change], since: int) -> list[Write]:
    """The writes behind these changes that still show, oldest first."""
    found = []
    for table, key, _, block in changes:
        if table is not block.cells:
            found += [Write(t, block, p, w, False) for p, t, w in block.layers if t > since]
            continue
        assert isinstance(key, int)
        cell: Cell | None = block.cells.get(key)
        while cell is not None and cell.time > since:
            piece = scalar(key, cell.value, cell.type)
            found.append(Write(cell.time, block, piece, cell.where, True))
            cell = cell.under
    return sorted(found, key=lambda write: write.time)


def replay(memory: Memory, effects: list[Write]) -> None:
    active = memory.active
    for _, block, piece, memory.active, is_cell in effects:
        if is_cell:
            assert isinstance(piece, Fill)
            memory.write_cell(block, piece.low, piece.type, piece.value)
        else:
            memory.lay(block, piece)
    memory.active = active
