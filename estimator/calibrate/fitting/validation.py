"""Fits the model to runs, and judges it on runs that each fit did not see."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from estimator.calibrate.fitting import model
from estimator.calibrate.fitting.model import Conditions
from estimator.calibrate.fitting.runs import Run, refuse
from estimator.diagnostics import Diagnostic, Span
from estimator.symbolic.values import Array

FEWEST = 5  # settings
FOLDS = 10
HIDES = 0.6, 0.1, 0.95  # shares of overlap to start from; the first is enough to predict times
POOR = 0.2  # a mean error that is worth a warning
ALIKE = 0.005  # fits whose errors are so close cannot be told apart
OPEN = 0.1  # if they differ by so much of the time in C, O or S, the split is not given


class Row(NamedTuple):
    """For a measured run, `seconds` and `joules` are from a fit that left it out."""

    run: Run
    seconds: float | None
    joules: float | None
    shares: tuple[float, ...] | None  # of C, O and S
    extrapolated: bool


class Errors(NamedTuple):
    mean: float
    median: float
    worst: float


class Fit(NamedTuple):
    rows: list[Row]
    time: Errors
    energy: Errors | None
    warnings: list[Diagnostic]


def fit(runs: Sequence[Run], cores: int | None, file: str) -> Fit:
    known = np.array([run.seconds is not None for run in runs], dtype=bool)
    if known.sum() < FEWEST:
        message = f"it takes runs at {FEWEST} different settings, and there are {known.sum()}"
        refuse(message, Span(file), "vary threads, frequency or memory_mode")
    ranks, threads, clock, memory = np.array([run.setting for run in runs], dtype=float).T
    axes = ranks * threads, clock / clock[known].max(), memory / memory[known].max()
    fitter = _Fitter(runs, Conditions(*axes, cores or np.inf))
    predicted, fits = fitter.predict(known, HIDES)
    folds = np.random.default_rng(0).permutation(len(runs))[known].argsort().argsort() % FOLDS
    for fold in range(folds.max() + 1):
        out = np.zeros_like(known)
        out[known] = folds == fold
        predicted[:, out] = fitter.predict(known & ~out, HIDES[:1])[0][:, out]

    splits = np.array([model.parts(one, fitter.at) for one in fits])
    splits /= splits.sum(axis=1, keepdims=True)
    settled = np.ptp(splits, axis=0).max(axis=0) <= OPEN
    settled &= np.ptp(clock[known]) + np.ptp(memory[known]) > 0
    beyond = [(axis < axis[known].min()) | (axis > axis[known].max()) for axis in axes]
    blind = np.any([one & (np.ptp(a[known]) == 0) for one, a in zip(beyond, axes, strict=True)], 0)
    predicted[:, blind] = np.nan
    rows = [
        Row(
            run,
            _number(predicted[0, at]),
            _number(predicted[1, at]),
            tuple(splits[0, :, at].tolist()) if settled[at] and not blind[at] else None,
            any(one[at] for one in beyond),
        )
        for at, run in enumerate(runs)
    ]
    time, energy = (_errors(ratios) for ratios in predicted / fitter.measured)
    assert time is not None
    return Fit(rows, time, energy, list(_warnings(rows, time, energy, file)))


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _errors(ratios: Array) -> Errors | None:
    errors = np.abs(ratios[~np.isnan(ratios)] - 1)
    if not len(errors):
        return None
    return Errors(float(errors.mean()), float(np.median(errors)), float(errors.max()))


class _Fitter:
    def __init__(self, runs: Sequence[Run], at: Conditions) -> None:
        self.at = at
        self.measured = np.array([(run.seconds, run.joules) for run in runs], dtype=float).T

    def predict(self, seen: Array, hides: Sequence[float]) -> tuple[Array, list[dict[str, float]]]:
        """Every run's seconds and joules from those `seen`, and the fits as good as the best."""
        at, (seconds, joules) = self.at.of(seen), self.measured[:, seen]
        unit = float((seconds * at.threads).min())
        free = dict(model.TIME)
        for name in (
            () if np.ptp(at.threads) else ("serial", "saturation", "contention", "overhead")
        ):
            del free[name]
        if at.threads.max() <= at.cores:
            del free["smt"]
        fits = [
            model.fitted(model.seconds, one, free, at, seconds / unit) for one in _starts(at, hides)
        ]
        fits.sort(key=lambda one: one[1])
        best, least = fits[0]
        predicted = np.full_like(self.measured, np.nan)
        predicted[0] = unit * model.seconds(best, self.at)
        if (metered := ~np.isnan(joules)).sum() >= FEWEST - 1:
            watts, share = float(np.nanmin(joules / seconds)), 0.5 / at.threads.max()
            start = {**best, "idle": 0.7, "computing": share, "stalled": share, "exponent": 2.0}
            scaled = joules[metered] / unit / watts
            power, _ = model.fitted(model.joules, start, model.POWER, at.of(metered), scaled)
            predicted[1] = unit * watts * model.joules(power, self.at)
        return predicted, [figures for figures, error in fits if error <= least + ALIKE]


def _starts(at: Conditions, hidden: Sequence[float]) -> Iterator[dict[str, float]]:
    """The law has corners, so one start may not find the best fit, nor show how open it is."""
    saturations = (1.5 / at.threads.max(), 0.25, 0.6) if np.ptp(at.threads) else (0.0,)
    works = (0.3, 0.9) if np.ptp(at.clock) or np.ptp(at.memory) else (0.6,)
    for work, hides, saturation in product(works, hidden, saturations):
        yield {
            **dict.fromkeys(model.TIME, 0.0),
            **{"work": work, "wait": 1.2 - work, "work_hides": hides, "wait_hides": hides},
            "saturation": min(saturation, 1.0),
        }


def _warnings(
    rows: list[Row], time: Errors, energy: Errors | None, file: str
) -> Iterator[Diagnostic]:
    if time.mean > POOR:
        yield Diagnostic(
            "poor-fit",
            f"runs left out are missed by {time.mean:.0%} on average; do not rely on this fit",
            Span(file),
            "the runs must be of one problem on one node; give --cores if threads shared cores",
        )
    if energy is None and any(row.run.joules for row in rows):
        message = f"energy is not fitted: it takes `joules` at {FEWEST} settings"
        yield Diagnostic("few-runs", message, Span(file))
    for row in rows:
        if row.seconds is None:
            message = "this run is not predicted: it changes what no measured run changes"
            yield Diagnostic("few-runs", message, Span(file, row.run.line))
