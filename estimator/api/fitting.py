"""Fits the COS model to a file of measured runs."""

from estimator.api import request
from estimator.calibrate.fitting import runs, validation


def fit(file: str, cores: int | None) -> validation.Fit:
    cores = None if cores is None else request.count("--cores", cores)
    measured, warnings = runs.read(file)
    found = validation.fit(measured, cores, file)
    return found._replace(warnings=[*warnings, *found.warnings])
