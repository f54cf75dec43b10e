"""Which arrays and templates change their distribution together.

Moving one of several that are used together only adds remapping, so a search that moved them
singly would never leave the program as written.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from math import prod

from estimator.api.advising.layouts import Key, key
from estimator.api.results import Distribution

Group = tuple[Distribution, ...]

_LIKENESSES: tuple[Callable[[Distribution], Hashable], ...] = (
    lambda one: len(one.extents),
    lambda one: one.extents,
    lambda one: (one.extents, one.formats),
)


def groups(written: Sequence[Distribution]) -> list[Group]:
    """Coarse groups come before their parts, and large arrays first, in a group too.

    The largest of the arrays that one override reaches stands for them all.
    """
    largest: dict[Key, Distribution] = {}
    for one in sorted(written, key=lambda one: -prod(one.extents)):
        largest.setdefault(key(one), one)
    found: dict[Hashable, list[Distribution]] = defaultdict(list)
    for level, likeness in enumerate(_LIKENESSES):
        for one in largest.values():
            found[level, likeness(one)].append(one)
    return list(dict.fromkeys(map(tuple, found.values())))
