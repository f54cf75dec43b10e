"""The legal interchanges and tilings of loops that lie directly inside one another."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

from estimator.cost.cache.references import stride_along
from estimator.cost.locality.bands import Band
from estimator.cost.locality.findings import listed
from estimator.cost.locality.headers import counter_name
from estimator.cost.locality.nests import Projection, accesses_in, in_the_middle
from estimator.cost.locality.scalars import reordered_sums
from estimator.cost.locality.trials import Candidate
from estimator.cost.steps import Step
from estimator.ir import nodes as ir
from estimator.symbolic.values import Index, leaves

TILES = (8, 16, 32, 64, 128, 256, 512, 1024)


class Movable:
    """Loops whose scalars and bounds let them change places, with each band that they run as."""

    def __init__(self, loops: list[Step], rank: int, bands: list[Band], sums: list[str]) -> None:
        self._band, self._bands = Band.of(loops, in_the_middle(loops[0], rank)), bands
        regions = [loop.place.region for loop in loops]
        self._names = [f"`{counter_name(region)}`" for region in regions]
        self._provisos = ""
        if not self._band.is_perfect:
            self._provisos += ", with the statements between the loops in nests of their own"
        if sums:
            self._provisos += f"; this reorders the sum into {listed(sums)}"

    @classmethod
    def of(
        cls, loops: list[Step], alike: Iterable[list[Step] | None], rank: int
    ) -> "Movable | None":
        """`alike` has the same loops wherever they run, or None where they nest otherwise."""
        regions = [loop.place.region for loop in loops]
        if not all(one and counter_name(one) and not one.workshare for one in regions):
            return None
        chains = list(alike)
        if None in chains or len({id(region) for region in regions}) < len(regions):
            return None
        sources = [region.source for region in regions if region]
        if (sums := reordered_sums(sources, _is_disjoint(loops[0]))) is None:
            return None
        bands = [Band.of(chain, Projection(rank)) for chain in chains if chain]
        if not all(band.is_box for band in bands):
            return None
        # A loop that moves no access repeats the work on purpose.
        moved = frozenset().union(*(leaves(one.offset) for one in accesses_in(bands[0].body)))
        return cls(loops, rank, bands, sums) if moved.issuperset(bands[0].indices) else None

    def _order(self, order: Sequence[int]) -> str:
        return f"nest the loops in the order {', '.join(self._names[at] for at in order)}"

    def _spread(self, index: Index) -> int:
        """How far from sequential the accesses would be, with this loop innermost."""
        strides = (stride_along(one.offset, index, 0) for one in accesses_in(self._band.body))
        return sum(64 if stride is None else min(abs(stride), 64) for stride in strides)

    def interchanges(self) -> Iterator[tuple[tuple[int, ...], Candidate]]:
        """Those whose innermost loop is no worse than it is now, the least changed first."""
        spreads = list(map(self._spread, self._band.indices))
        plain, *orders = permutations(range(len(spreads)))
        orders = [order for order in orders if spreads[order[-1]] <= spreads[-1]]
        # An outer loop that stays would be split for nothing.
        orders = [order for order in orders if order[0] or self._band.is_perfect]
        orders.sort(key=lambda order: (spreads[order[-1]], _moves(order, plain)))
        for order in orders:
            if all(band.allows(order) for band in self._bands):
                change = self._order(order) + self._provisos
                yield order, Candidate(self._band.permuted(order), change)

    def tilings(self, order: tuple[int, ...] | None) -> Iterator[Candidate]:
        """Of one loop, then of two; the largest tiles first. The outermost needs none."""
        order = order or tuple(range(len(self._names)))
        inner = order[1:]
        start = "" if order == tuple(sorted(order)) else f"{self._order(order)}; "
        for chosen in (*((at,) for at in inner), *([inner[-2:]] if len(inner) > 1 else [])):
            if not all(band.allows_tiles(order, chosen) for band in self._bands):
                continue
            trips = min(_number(self._band.indices[at].trips) for at in chosen)
            names = " and ".join(self._names[at] for at in chosen)
            for size in reversed([size for size in TILES if 2 * size <= trips]):
                change = (
                    f"{start}run {names} in tiles of {size}, with the loop{'s' * (len(chosen) > 1)}"
                    f" over the tiles outside {self._names[order[0]]}{self._provisos}"
                )
                yield Candidate(self._band.tiled(order, chosen, size), change)


def _number(value: object) -> int:
    return value if type(value) is int else 0


def _moves(order: Sequence[int], plain: Sequence[int]) -> int:
    return sum(a != b for a, b in zip(order, plain, strict=True))


def _is_disjoint(loop: Step) -> bool:
    """Whether the language of the loop's routine keeps its arguments apart."""
    name = loop.place.region.routine if loop.place.region else ""
    sources = [region.source for region in loop.place.open if region.routine == name]
    return any(type(source) is ir.Routine and source.disjoint for source in sources)
