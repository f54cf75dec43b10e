"""Where arrays lie in memory: one after another, as a linker and glibc's malloc put them."""

from collections.abc import Mapping
from typing import NamedTuple

from estimator.skeleton.nodes import Storage

PAGE = 4096
HEADER = 16  # bytes before an allocation
MAPPED = 128 * 1024  # bytes from which an allocation gets pages of its own
STATIC_ALIGNMENT = 32


class Extent(NamedTuple):
    """A storage, with its size on the rank in hand."""

    size: int
    storage: Storage

    @property
    def paged(self) -> bool:
        """Whether it starts at the same place in a page as others of its kind, in any order."""
        if self.storage.alignment >= PAGE:
            return True
        return self.size >= MAPPED if self.storage.heap else self.size % PAGE == 0


def addresses(extents: Mapping[int, Extent]) -> dict[int, int]:
    """Variables come first, then small allocations, then large ones."""

    def place(number: int) -> tuple[bool, bool, int]:
        size, storage = extents[number]
        return storage.heap, storage.heap and size >= MAPPED, number

    found, end = {}, PAGE
    for number in sorted(extents, key=place):
        size, storage = extents[number]
        heap, mapped, _ = place(number)
        start = end + (-end % PAGE if mapped else 0) + HEADER * heap
        found[number] = start + -start % max(storage.alignment, 1 if heap else STATIC_ALIGNMENT)
        # An aligned allocation maps enough to start anywhere.
        end = max(found[number], start + storage.alignment + HEADER if mapped else 0) + size
    return found
