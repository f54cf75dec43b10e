"""Chooses between the compiled core and its sources."""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from estimator.network.core import fingerprint


@cache
def compiled() -> ModuleType | None:
    try:
        module = import_module(f"{__package__}._compiled")
    except ImportError:
        return None
    return module if fingerprint(Path(__file__).parent) == module.FINGERPRINT else None


def part(name: str) -> ModuleType:
    """A module that has what this part of the core defines."""
    return compiled() or import_module(f"{__package__}.{name}")
