"""Fits positive parameters by Levenberg and Marquardt's method, on their logarithms.

Each is drawn weakly towards its first guess, which settles those that the data say nothing about.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from estimator.symbolic.values import Array

PULL = 0.02  # a parameter that is e times its guess counts as an error of so much
USUAL = 0.15  # of a kernel's error
STEPS = 40
STRIDE = 0.7  # a longer step may land where some parameter no longer matters
NUDGE = 0.02  # wide enough to see past the corner of a maximum


class Range(NamedTuple):
    guess: float
    low: float
    high: float


EXPOSED = Range(0.15, 0.002, 1)  # 1 - overlap, on whose logarithm times depend more evenly


def tempered(errors: Sequence[float]) -> list[float]:
    """So that an unusual one counts by its size, not its square: a kernel may be disturbed."""
    return [error / (1 + (error / USUAL) ** 2) ** 0.25 for error in errors]


def fit(
    errors: Callable[[dict[str, float]], Sequence[float]],
    ranges: Mapping[str, Range],
    pull: float = PULL,
) -> dict[str, float]:
    """The parameters at which the squares of these relative errors add up to least."""
    guess, low, high = np.log(list(ranges.values())).T

    def named(point: Array) -> dict[str, float]:
        return dict(zip(ranges, np.exp(point).tolist(), strict=True))

    def residuals(point: Array) -> Array:
        return np.concatenate([errors(named(point)), pull * (point - guess)])

    point, damping, axes = np.clip(guess, low, high), 0.1, np.eye(len(guess))
    here = residuals(point)
    for _ in range(STEPS):
        nudges = np.where(point + NUDGE > high, -NUDGE, NUDGE)
        slopes = np.array([residuals(point + move) - here for move in axes * nudges]).T / nudges
        while damping < 1e3:
            step = np.linalg.solve(slopes.T @ slopes + damping * axes, -slopes.T @ here)
            step *= STRIDE / max(STRIDE, np.abs(step).max())
            there = residuals(trial := np.clip(point + step, low, high))
            if there @ there < here @ here * (1 - 1e-4):
                point, here, damping = trial, there, damping / 4
                break
            damping *= 4
        else:
            break
    return named(point)
