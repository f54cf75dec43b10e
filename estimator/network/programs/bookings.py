"""The time that ranks spend in MPI calls, by the regions that the calls are in."""

from collections.abc import Sequence

import numpy as np

from estimator.network.fabric import NANOSECOND
from estimator.network.programs.program import Account
from estimator.skeleton.nodes import Region
from estimator.symbolic.values import Array


class Bookings:
    """Times are in seconds, of the kinds that `codes` names. The region None is the program."""

    def __init__(self, accounts: Sequence[Account], spent: Array) -> None:
        self._spent = spent
        self._inclusive: dict[Region | None, list[int]] = {}
        self._own: dict[Region | None, list[int]] = {}
        for number, account in enumerate(accounts):
            for region in (None, *account.regions):
                self._inclusive.setdefault(region, []).append(number)
            transfers = [region for region in account.regions if region.kind == "transfer"]
            for region in (account.loop, *filter(None, [account.routine]), *transfers):
                self._own.setdefault(region, []).append(number)

    def __contains__(self, region: Region | None) -> bool:
        return region in self._inclusive

    def inclusive(self, region: Region | None) -> Array:
        """By rank and kind."""
        total = np.zeros(self._spent.shape[1:])
        for number in self._inclusive.get(region, ()):
            total += self._spent[number]
        return np.maximum(total, 0) * NANOSECOND

    def own(self, region: Region | None, rank: int) -> Array:
        spent: Array = self._spent[self._own.get(region, []), rank].sum(axis=0)
        return np.maximum(spent, 0) * NANOSECOND
