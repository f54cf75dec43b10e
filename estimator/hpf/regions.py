"""The regions under which the report lists transfers."""

from collections.abc import Hashable

from estimator.hpf.blocks import under
from estimator.hpf.ownership import Claims, own_rank
from estimator.hpf.records import Run
from estimator.hpf.tree import Part, chances
from estimator.skeleton.nodes import Block, Loop, Movement, Node, Region, Scope


class Regions:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.found: dict[Hashable, Region] = {}

    def guarded(self, claims: Claims, node: Node) -> Block:
        rank = own_rank(self._run.ranks)
        return under((test for claim in claims for test in claim.on(rank)), (node,))

    def scope(
        self, work: Part, pattern: str, name: str, place: Part, body: Block, assumed: bool = False
    ) -> Scope:
        """A transfer for some work. It is assumed if a default decides whether that runs."""
        movement = Movement(pattern, name, place.span)
        region = Region("transfer", work.routine, work.span, movement=movement)
        region = self.found.setdefault((work.span, movement), region)
        for part in work.around():
            assumed |= isinstance(part.node, Scope | Loop) and part.node.assumed
            if not place.holds(part):
                assumed |= any([*map(self._run.is_guess, chances(part))])
        return Scope(region, body, assumed)
