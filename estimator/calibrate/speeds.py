"""A link's measurements at one speed, where it has two.

A hypervisor may put two virtual cores on one cache at some times and far apart at others. Medians
of such a mixture would take one size at one speed and the next at the other. So the kit times an
empty message before and after each batch of samples, and only batches at the commoner speed count.
"""

from math import inf
from statistics import median

import numpy as np

from estimator.calibrate.results import Results

_APART = 1.8  # times, for probes to count as being at two speeds
_RARE = 0.05  # a share of the probes that is only noise


class Prevailing:
    """`remark` is for a figure's source. A batch is its median and its two probes."""

    def __init__(self, results: Results, link: str) -> None:
        self._results, self._link = results, link
        prefix = f"{link}.batches."
        self._batches = {
            name.removeprefix(prefix): np.reshape(values, (-1, 3))
            for name, values in results.samples.items()
            if name.startswith(prefix)
        }
        probes = [probe for rows in self._batches.values() for probe in rows[:, 1:].flat if probe]
        self._low, self._high, self.remark = _commoner(sorted(probes))

    def median(self, name: str) -> float:
        """Of all its samples, if no batch was at that speed."""
        kept = [
            float(value)
            for value, *probes in self._batches.get(name, ())
            if self._low <= min(probes) and max(probes) < self._high
        ]
        return median(kept) if kept else self._results.median(f"{self._link}.{name}")


def _commoner(probes: list[float]) -> tuple[float, float, str]:
    """The bounds of the probes at the commoner speed. Far outliers would draw the split to them."""
    count = len(probes)
    if count * _RARE < 1:
        return 0, inf, ""
    logs = np.log(probes)
    logs = np.clip(logs, *np.quantile(logs, [_RARE / 2, 1 - _RARE / 2]))
    before, sums = np.arange(1, count), np.cumsum(logs - logs.mean())[:-1]
    split = 1 + int(np.argmax(sums**2 / (before * (count - before))))  # most variance between sides
    fast, ratio = split / count, median(probes[split:]) / median(probes[:split])
    if ratio < _APART or not _RARE <= fast <= 1 - _RARE:
        return 0, inf, ""
    low, high, which = (
        (0, probes[split], "faster") if fast > 0.5 else (probes[split], inf, "slower")
    )
    share = f"{max(fast, 1 - fast):.0%} of the time"
    return low, high, f", at the {which} of two speeds {ratio:.1f} times apart ({share})"
