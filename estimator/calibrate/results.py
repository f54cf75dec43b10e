"""What the kit prints, read back: facts about the host, and the samples of each measurement.

The text is a stored format. After `p3t-calibration VERSION`, a line is `fact NAME TEXT`,
`samples NAME NUMBER...` or `end PROGRAM SECONDS BUSY_SECONDS`. Any other line is passed over, since
launchers print their own. A fact called `trouble.*` is a warning for the user.
What a program prints counts only once it has reached its `end`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isfinite
from statistics import fmean, median, quantiles
from typing import NamedTuple

from estimator.diagnostics import Diagnostic, InputError, Span

FORMAT_VERSION = 1
HEADING = "p3t-calibration"


class Measured(NamedTuple):
    """A figure for the machine file, how it was found, and the samples that it rests on."""

    key: str
    text: str
    method: str
    basis: tuple[str, ...] = ()


class Ending(NamedTuple):
    seconds: float
    busy: float


def settled(samples: Sequence[float]) -> float:
    """The mean of the faster half, without its first tenth.

    Other work only ever adds time. A host may flip between two speeds, and then a single quantile
    would take some kernels at one and some at the other, and short samples at their luckiest.
    """
    count = len(samples)
    return fmean(sorted(samples)[count // 20 : (count + 1) // 2])


@dataclass
class Results:
    facts: dict[str, str] = field(default_factory=dict)
    samples: dict[str, list[float]] = field(default_factory=dict)
    ended: dict[str, Ending] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.samples

    def median(self, name: str) -> float:
        return median(self.samples[name])

    def best(self, name: str) -> float:
        return settled(self.samples[name])

    def spread(self, name: str) -> float:
        """Half the distance between the quartiles, over the median."""
        lower, middle, upper = self._quartiles(name)
        return (upper - lower) / 2 / middle if middle else 0.0

    def numbered(self, prefix: str) -> list[int]:
        """In order, each N that has samples called `prefix.N`."""
        parts = (name.rpartition(".") for name in self.samples)
        return sorted(int(last) for first, _, last in parts if first == prefix and last.isdecimal())

    def _quartiles(self, name: str) -> list[float]:
        values = self.samples[name]
        return quantiles(values, method="inclusive") if len(values) > 1 else values * 3


def refusal(message: str, span: Span | None, advice: str = "") -> InputError:
    advice = advice or "run `make` in the kit again, and give its results.txt unchanged"
    return InputError(Diagnostic("bad-calibration", message, span, advice))


def parse(text: str, file: str) -> Results:
    lines = [(at, line.split()) for at, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or lines[0][1][0] != HEADING:
        raise refusal("this is not the output of a calibration kit", Span(file, 1))
    if lines[0][1][1:] != [str(FORMAT_VERSION)]:
        advice = f"this release reads version {FORMAT_VERSION}; a later one needs a later p3t"
        raise refusal("unknown version of the kit's output", Span(file, lines[0][0]), advice)
    results, pending = Results(), Results()
    for at, words in lines[1:]:
        match words:
            case ["fact", name, *rest]:
                pending.facts[name] = " ".join(rest)
            case ["samples", name, *rest] if rest:
                pending.samples.setdefault(name, []).extend(_numbers(rest, Span(file, at)))
            case ["end", program, seconds, busy]:
                results.facts |= pending.facts
                results.samples |= pending.samples
                results.ended[program] = Ending(*_numbers([seconds, busy], Span(file, at)))
                pending = Results()
    return results


def _numbers(words: list[str], span: Span) -> list[float]:
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        raise refusal("expected only numbers after the name", span) from None
    if not all(isfinite(number) and number >= 0 for number in numbers):
        raise refusal("a measurement here is negative or not finite", span)
    return numbers
