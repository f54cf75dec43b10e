"""What READ and WRITE share: one statement may be several calls, and they nest.

Its specifiers are remembered apart from its progress. An implied DO changes only the progress, so
when that is lost the last call still knows which unit to give up on.
"""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

from estimator.evaluate.library.calls import LibraryCall, NotKnown
from estimator.evaluate.library.fortran.operands import Item, Operands

LONGEST_REAL_ARRAY = 512
MOST_NUMBERS = 10_000  # that are read from a unit one by one


class Part:
    """One call of a statement."""

    def __init__(self, call: LibraryCall) -> None:
        self._call = call
        own = Operands.of(call)
        self.items = own.items
        self.first, self.last = "continued" not in own.flags, "more" not in own.flags
        self.statement = own
        if self.first and self.last:
            return
        try:
            remembered = call.recall("statements")
        except NotKnown:
            remembered = None
        under_way = remembered if isinstance(remembered, tuple) else ()
        if self.first:
            under_way += (replace(own, items=()),)
        self._key = ("progress", len(under_way))
        self.statement = under_way[-1] if under_way else own
        if self.first or self.last:
            call.remember("statements", under_way if self.first else under_way[:-1] or None)

    def progress(self) -> Hashable:
        """What the call before this one kept. May raise NotKnown."""
        return self._call.recall(self._key)

    def keep(self, progress: Hashable) -> None:
        if not (self.first and self.last):
            self._call.remember(self._key, None if self.last else progress)

    def internal_file(self) -> Item | None:
        unit = self.statement.find("unit")
        return unit if unit and unit.kind == "character" else None

    def advances(self) -> bool:
        return self.statement.option(self._call, "advance") != "no"


def is_large(call: LibraryCall, item: Item) -> bool:
    """Whether an array is field data, which is never followed element by element."""
    limit = LONGEST_REAL_ARRAY if item.kind in ("real", "complex") else MOST_NUMBERS
    return item.elements != 1 and call.integer(item.elements) > limit


def note_time(call: LibraryCall, part: Part) -> None:
    with suppress(NotKnown):
        if any(is_large(call, item) for item in part.items):
            call.assume("file-time", "the time that this array takes to or from a file is left out")
