"""The algorithm that the machine's MPI library picks for a collective, after MPICH's rules."""

from functools import cache
from typing import NamedTuple

from estimator.ir.mpi import COLLECTIVES
from estimator.machine.schema import Collectives
from estimator.network.core import codes as c
from estimator.network.core.codes import IN_STEP, MEETS, OWN_VOLUME, PHASE_BITS

KINDS = tuple(COLLECTIVES)
_TOGETHER = MEETS | IN_STEP
_FEW = 8  # members
_ELEMENT = 8  # bytes, since a skeleton has no counts


class Algorithm(NamedTuple):
    name: str
    traits: int
    phases: tuple[int, ...]


def _pick(kind: str, members: int, volume: int, limits: Collectives) -> Algorithm:
    """`volume` is the whole vector; in an all-to-all, all that a member sends."""
    even = members & (members - 1) == 0
    unsplit = volume < _ELEMENT << (members.bit_length() - 1)
    match kind:
        case "barrier":
            return Algorithm("dissemination", _TOGETHER, (c.DISSEMINATION,))
        case "bcast" if members < _FEW or volume <= limits.bcast_short:
            return Algorithm("binomial tree", 0, (c.TREE_DOWN,))
        case "bcast" if even and volume <= limits.bcast_medium:
            return Algorithm("scatter, recursive doubling", _TOGETHER, (c.SCATTER, c.NEAR_GATHER))
        case "bcast":
            return Algorithm("scatter, ring", _TOGETHER, (c.SCATTER, c.RING))
        case "reduce" if unsplit or volume <= limits.reduce_short:
            return Algorithm("binomial tree", 0, (c.TREE_UP,))
        case "reduce":
            return Algorithm("reduce-scatter, gather", _TOGETHER, (c.FOLD, c.HALVING, c.COLLECT))
        case "allreduce" if unsplit or volume <= limits.allreduce_short:
            return Algorithm("recursive doubling", _TOGETHER, (c.FOLD, c.DOUBLING, c.UNFOLD))
        case "allreduce":
            phases = c.FOLD, c.HALVING, c.REGATHER, c.UNFOLD
            return Algorithm("reduce-scatter, allgather", _TOGETHER, phases)
        case "scan" | "exscan":
            return Algorithm("recursive doubling", _TOGETHER, (c.SCAN,))
        case "reduce_scatter" | "reduce_scatter_block" if volume < limits.reduce_scatter_medium:
            return Algorithm("recursive halving", _TOGETHER, (c.FOLD, c.FAR_HALVING, c.UNFOLD))
        case "reduce_scatter" | "reduce_scatter_block":
            return Algorithm("pairwise", _TOGETHER, (c.PAIRWISE_SUM,))
        case "gather" | "scatter":
            return Algorithm("binomial tree", 0, (c.GATHER if kind == "gather" else c.SCATTER,))
        case "gatherv":
            return Algorithm("linear", OWN_VOLUME, (c.LINEAR_IN,))
        case "scatterv":  # only its members' calls tell how much the root sends them
            return Algorithm("linear", MEETS, (c.LINEAR_OUT,))
        case "allgather" | "allgatherv" if even and volume < limits.allgather_medium:
            return Algorithm("recursive doubling", _TOGETHER, (c.NEAR_GATHER,))
        case "allgather" | "allgatherv" if not even and volume < limits.allgather_short:
            return Algorithm("Bruck", _TOGETHER, (c.BRUCK_GATHER,))
        case "allgather" | "allgatherv":
            return Algorithm("ring", _TOGETHER, (c.RING,))
        case "alltoall" if members >= _FEW and volume <= members * limits.alltoall_short:
            return Algorithm("Bruck", _TOGETHER, (c.BRUCK_EXCHANGE,))
        case "alltoall" if volume > members * limits.alltoall_medium:
            return Algorithm("pairwise", _TOGETHER, (c.PAIRWISE,))
        case "alltoall" | "alltoallv" | "alltoallw":
            return Algorithm("scattered", _TOGETHER | OWN_VOLUME, (c.SCATTERED,))
    return Algorithm("linear", MEETS | OWN_VOLUME, (c.NEIGHBOURS,))


class Selection:
    """`used` has, by site and algorithm, the most members that ran it."""

    def __init__(self, limits: Collectives) -> None:
        self._pick = cache(lambda kind, members, volume: _pick(kind, members, volume, limits))
        self.used: dict[tuple[int, Algorithm], int] = {}

    def choose(
        self, site: int, number: int, members: int, largest: int, total: int
    ) -> tuple[int, int, int]:
        """The `total` of the members' own volumes is negative until they have all entered."""
        kind, volume = KINDS[number], largest
        if kind in ("gather", "scatter", "allgather", "allgatherv"):
            volume = largest * members if total < 0 else total
        algorithm = self._pick(kind, members, volume)
        if total >= 0 or not algorithm.traits & MEETS:
            self.used[site, algorithm] = max(members, self.used.get((site, algorithm), 0))
        packed = sum(phase << PHASE_BITS * at for at, phase in enumerate(algorithm.phases))
        return algorithm.traits, packed, min(volume, 2**62)
