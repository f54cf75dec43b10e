"""Something to tell the user about a loop's misses."""

from collections.abc import Sequence
from typing import NamedTuple

from estimator.skeleton.nodes import Region
from estimator.symbolic.values import Array

FEW = 1000  # misses: no more are worth a word


class Finding(NamedTuple):
    """After the `change`, the loop's misses at each level are `factors` times what they are."""

    code: str
    region: Region
    message: str
    change: str
    factors: Array


def listed(names: Sequence[str], most: int = 4) -> str:
    words = [f"`{name}`" for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most} more")
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
