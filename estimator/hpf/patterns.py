"""Names a transfer by how its owners lie to its users."""

from collections.abc import Sequence

from estimator.hpf.needs import Need
from estimator.hpf.ownership import Claim
from estimator.hpf.peers import distance
from estimator.hpf.records import Move, Run
from estimator.hpf.tree import Part
from estimator.symbolic.values import leaves

# A mixture takes the name that stands first.
_NAMES = ("transpose", "all-to-all", "broadcast", "gather", "pipeline", "copy", "shift")


def pattern(needs: Sequence[Need], place: Part, run: Run) -> str:
    if type(move := needs[0].work.node) is Move:
        return move.pattern
    if needs[0].reference.write:
        return "write-back"
    names = (_along(n, claim, place) for n in needs for claim in n.owners if claim not in n.home)
    name = min(names, key=_NAMES.index)
    return "shift" if name == "pipeline" and "vectorisation" in run.without else name


def _along(need: Need, claim: Claim, place: Part) -> str:
    moving = claim.indices.intersection(need.indices)
    homes = [other.indices.intersection(need.indices) for other in need.home]
    if distance(need, claim) is not None:
        if moving:
            return "shift"
        return "pipeline" if claim.indices.intersection(place.indices) else "copy"
    if not need.home:
        return "broadcast"
    named = frozenset().union(*map(leaves, need.position))
    along = [at for other, at in zip(need.home, homes, strict=True) if other.axis == claim.axis]
    home = frozenset().union(*(along or homes))
    if not home:
        return "gather" if moving else "copy"
    if home.isdisjoint(named) or not moving:
        return "broadcast"
    return "all-to-all" if home & moving else "transpose"
