"""An undo log over dictionaries, so that evaluation can try something and take it back."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

SCRATCH = object()  # owns the changes that a repeated call need not repeat


class Change(NamedTuple):
    table: dict[Any, Any]
    key: Any
    old: Any  # None if the key was absent
    owner: Any


def _put(table: dict[Any, Any], key: Hashable, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


@contextmanager
def taken_back(changes: list[Change]) -> Iterator[None]:
    """For a while, each of these entries is as it was before its change."""
    now = [change.table.get(change.key) for change in changes]
    for table, key, old, _ in changes:
        _put(table, key, old)
    try:
        yield
    finally:
        for change, value in zip(changes, now, strict=True):
            _put(change.table, change.key, value)


class Journal:
    def __init__(self) -> None:
        self.changes: list[Change] = []

    def set(self, table: dict[Any, Any], key: Hashable, value: Any, owner: Any = None) -> None:
        self.changes.append(Change(table, key, table.get(key), owner))
        table[key] = value

    def mark(self) -> int:
        return len(self.changes)

    def undo(self, mark: int) -> None:
        for table, key, old, _ in reversed(self.changes[mark:]):
            _put(table, key, old)
        del self.changes[mark:]

    def since(self, mark: int, keep: Callable[[Any], bool] | None = None) -> list[Change]:
        """The first change of each entry since a mark. The log forgets all others.

        So it does the changes of owners that `keep` refuses. No later mark may be in use.
        """
        first: dict[tuple[int, Hashable], Change] = {}
        for change in self.changes[mark:]:
            first.setdefault((id(change.table), change.key), change)
        changes = [change for change in first.values() if keep is None or keep(change.owner)]
        self.changes[mark:] = changes
        return changes
