"""The way to each access through its loops and branches, and how often a plan keeps it."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from math import gcd
from typing import NamedTuple

from estimator.cost.cache.references import stride_along
from estimator.cost.cache.sampling import Habits, Plan
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Access, Compute, If, Loop
from estimator.symbolic.values import Apply, Atom, Index, Poly, Value, leaves

SHAPED_STEP = 8  # iterations between the touches of lines whose number the index changes
ONCE = 2**62
_ORDERLY = frozenset({"le0", "eq0", "not", "and", "or", "min", "max", "select"})


class Hop(NamedTuple):
    """A loop or branch, the share of its parent's time that it takes, and what it does to a path.

    `stride` is None if it is not a constant. The loop `shapes` or `guards` what lies further in.
    """

    step: Step
    start: float
    span: float
    stride: int | None = 0
    shapes: bool = False
    guards: bool = False


class Path(NamedTuple):
    """The way to an access, which comes at `start` in the time of the last hop's body."""

    hops: tuple[Hop, ...]
    block: Step
    access: Access
    start: float
    repeats: bool  # an access to the same place surely came earlier in this iteration

    @property
    def sweeps(self) -> bool:
        """Whether it lies directly in a loop that moves it evenly."""
        last = self.hops[-1] if self.hops else None
        return last is not None and type(last.step.node) is Loop and last.stride is not None


def paths_to(blocks: Container[Step], program: Step, rank: int) -> list[Path]:
    """Of every access of these blocks. `blocks` must hold the steps around them too."""

    def below(
        step: Step, hops: tuple[Hop, ...], start: float, span: float, seen: set[object]
    ) -> Iterator[Path]:
        if type(step.node) is Compute:
            for at, access in enumerate(step.node.accesses):
                if not access.indirect:
                    place = access.storage.number, access.offset
                    when = start + span * at / len(step.node.accesses)
                    yield Path(_along(hops, access, rank), step, access, when, place in seen)
                    seen.add(place)
            return
        if isinstance(step.node, Loop | If):
            hops, start, span = (*hops, Hop(step, start, span)), 0.0, 1.0
            seen = set(seen) if type(step.node) is If else set()
        children = [child for child in step.children if child in blocks]
        for at, child in enumerate(children):
            share = span / len(children)
            yield from below(child, hops, start + share * at, share, seen)
            if child.loops:
                seen.clear()

    return list(below(program, (), 0.0, 1.0, set()))


def _along(hops: tuple[Hop, ...], access: Access, rank: int) -> tuple[Hop, ...]:
    shaping: set[Atom] = set()
    guarding: set[Atom] = set()
    found = []
    for hop in reversed(hops):
        if type(node := hop.step.node) is Loop:
            stride = stride_along(access.offset, node.index, rank)
            hop = Hop(*hop[:3], stride, node.index in shaping, node.index in guarding)
            shaping |= leaves(node.index.trips)
        else:
            guarding.update(*map(leaves, conditions_of(hop.step)))
        found.append(hop)
    return tuple(reversed(found))


def conditions_of(step: Step) -> list[Value]:
    assert type(step.node) is If
    return [one for one in step.node.conditions if one not in step.context.conditions]


def _is_erratic(value: Value, index: Index) -> bool:
    """Whether a condition may change often as an index grows, as a remainder does."""
    if type(value) is not Poly or index not in value.leaves:
        return False
    return any(
        atom.name not in _ORDERLY or any(_is_erratic(arg, index) for arg in atom.args)
        for term in value.terms
        for atom in term
        if type(atom) is Apply and index in atom.leaves
    )


def habits_of(paths: Sequence[Path], line: int) -> dict[Step, Habits]:
    found: dict[Step, Habits] = {}
    for path in paths:
        for at, hop in enumerate(path.hops):
            if type(hop.step.node) is not Loop:
                continue
            period, shapes, erratic = found.get(hop.step, (1, False, False))
            if hop.stride is None or 0 < abs(hop.stride) < line:
                period = max(period, 2 if hop.stride is None else line // gcd(hop.stride, line))
            # A column on every second or fourth set meets another only at some of its places.
            lump = gcd(*(one.stride or 0 for one in path.hops[at + 1 :]), 8 * line)
            if hop.stride and line < lump <= 4 * line:
                period = max(period, lump // gcd(hop.stride, lump))
            if hop.shapes and not hop.stride:
                period = max(period, 2)
            if hop.guards and not erratic:
                branches = [one.step for one in path.hops[at:] if type(one.step.node) is If]
                conditions = [one for branch in branches for one in conditions_of(branch)]
                erratic = any(_is_erratic(one, hop.step.node.index) for one in conditions)
            found[hop.step] = Habits(period, shapes or hop.shapes or hop.guards, erratic)
    return found


def thinning(hop: Hop, plan: Plan, line: int) -> tuple[int, bool]:
    """The iterations from one touch to the next, and whether all but the first surely hit."""
    if not plan.refresh or hop.stride is None or hop.guards:
        return 1, False
    if hop.stride:
        return 1 << max(0, (line // abs(hop.stride)).bit_length() - 1), False
    if hop.shapes:
        return min(plan.refresh, SHAPED_STEP), False
    return ONCE if plan.filtered else plan.refresh, True


def needed(paths: Sequence[Path], plans: Mapping[Step, Plan]) -> list[Path]:
    """Without the accesses that repeat another where nothing can come between."""

    def is_held(path: Path) -> bool:
        return any(plans[hop.step].refresh for hop in path.hops if hop.step in plans)

    return [path for path in paths if not (path.repeats and is_held(path))]


class Length(NamedTuple):
    """About how many accesses a trace has, and the work on it that leaving out sets cannot save."""

    accesses: float
    fixed: float

    def with_one_set_in(self, sets: int) -> float:
        return self.accesses / sets + self.fixed


def length(paths: Sequence[Path], plans: Mapping[Step, Plan], rank: int, line: int) -> Length:
    total = fixed = 0.0
    for path in paths:
        count = outer = 1.0 + path.access.size // line
        for hop in path.hops:
            runs = hop.step.weight_on(rank)
            if (plan := plans.get(hop.step)) is not None:
                step, _ = thinning(hop, plan, line)
                kept = plan.kept(runs)
                runs = min(kept, kept / step + 1 + (2 * plan.windows if kept < runs else 0))
            outer, count = count, count * runs
        total += count
        fixed += outer if path.sweeps else count / 2
    return Length(total, fixed)
