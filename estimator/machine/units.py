"""Figures with units, as machine files and the command line write them.

Times and rates may be given in cycles; those follow the core's frequency, and the others do not.
"""

import re
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True)
class Duration:
    amount: float
    in_cycles: bool

    def seconds(self, hertz: float) -> float:
        return self.amount / hertz if self.in_cycles else self.amount


@dataclass(frozen=True, slots=True)
class Bandwidth:
    amount: float
    per_cycle: bool

    def bytes_per_second(self, hertz: float) -> float:
        return self.amount * hertz if self.per_cycle else self.amount


_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True, slots=True)
class Dimension:
    """What a figure measures, and the factor of each of its units."""

    name: str
    example: str
    units: dict[str, float]

    @property
    def pattern(self) -> str:
        return rf"^{_NUMBER} *({'|'.join(self.units)})$"

    def read(self, text: object) -> tuple[float, str]:
        """The amount in the base unit, and the unit as written."""
        found = re.fullmatch(rf"({_NUMBER})\s*(\D*)", text.strip()) if type(text) is str else None
        if found is None:
            what = f"`{text}` is not" if type(text) is str else "expected"
            raise ValueError(f"{what} a {self.name}; write it like `{self.example}`")
        number, unit = found.groups()
        if unit not in self.units:
            fault = f"`{unit}` is not a unit of {self.name}" if unit else f"`{text}` has no unit"
            raise ValueError(f"{fault}; {self._advice(number, unit)}")
        amount = float(number) * self.units[unit]
        if not 0 <= amount < 1e18:
            raise ValueError(
                f"`{text}` is not a possible {self.name}; write it like `{self.example}`"
            )
        return amount, unit

    def _advice(self, number: str, unit: str) -> str:
        spellings = {known.lower(): known for known in reversed(self.units)}
        if close := get_close_matches(unit.lower(), spellings, n=1, cutoff=0.75):
            return f"did you mean `{number} {spellings[close[0]]}`?"
        return f"use one of {', '.join(self.units)}"


_BINARY: dict[str, float] = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_BYTES = {"B": 1, **_BINARY, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
_BITS = {"Mb/s": 1e6 / 8, "Gb/s": 1e9 / 8, "Mbit/s": 1e6 / 8, "Gbit/s": 1e9 / 8}
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9}

FREQUENCY = Dimension("frequency", "2.4 GHz", {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9})
SIZE = Dimension("size", "32 KiB", _BYTES)
TIME = Dimension("time", "80 ns", {**_SECONDS, "cycles": 1, "cycle": 1})
BANDWIDTH = Dimension(
    "bandwidth",
    "25 GB/s",
    {**{f"{unit}/s": factor for unit, factor in _BYTES.items()}, **_BITS, "B/cycle": 1},
)
POWER = Dimension("power", "4.5 W", {"mW": 1e-3, "W": 1, "kW": 1e3})
ENERGY = Dimension("transfer energy", "120 pJ/B", {"pJ/B": 1e-12, "nJ/B": 1e-9, "pJ/bit": 8e-12})


def frequency(text: object) -> float:
    """Hertz. Like the other readers here, it raises ValueError with `fault; advice`."""
    hertz, _ = FREQUENCY.read(text)
    if not 1e6 <= hertz <= 1e11:
        raise ValueError(f"no processor runs at `{text}`; give from 1 MHz to 100 GHz")
    return hertz


def size(text: object) -> int:
    amount, _ = SIZE.read(text)
    if abs(amount - round(amount)) > 1e-6:
        raise ValueError(f"`{text}` is not a whole number of bytes; write it like `32 KiB`")
    return round(amount)


def duration(text: object) -> Duration:
    amount, unit = TIME.read(text)
    return Duration(amount, unit.startswith("cycle"))


def bandwidth(text: object) -> Bandwidth:
    amount, unit = BANDWIDTH.read(text)
    if amount < 1e-6:
        raise ValueError(f"nothing moves at `{text}`; give a bandwidth above zero")
    return Bandwidth(amount, unit.endswith("cycle"))


def power(text: object) -> float:
    return POWER.read(text)[0]


def energy_per_byte(text: object) -> float:
    return ENERGY.read(text)[0]
