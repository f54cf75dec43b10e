"""The files of one kernel: its function, and the description that kit/nest.c times it by."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from estimator.calibrate.nests.writer import Writer
from estimator.calibrate.programs import bundled
from estimator.symbolic.values import Index

PLACES = 0, 16, 32, 48  # as many as kit/nest.h says


class Slices(NamedTuple):
    """A sample runs `length` iterations in each of so many `stretches` of the outer loop."""

    outer: Index | None = None
    trips: int = 1
    stretches: int = 1
    length: int = 1


def sample_name(key: str) -> str:
    return f"nest.{key}"


def sources(name: str, key: str, writer: Writer, slices: Slices) -> dict[str, str]:
    arrays, variables = writer.arrays, writer.variables
    parameters = ", ".join(["long first", "long end", "long zero", *arrays.parameters()])
    function = [
        "/* A loop nest's operations, strides and footprint, on made-up data. Written by p3t. */",
        f"NEST({parameters}) {{",
        *variables.locals(),
        *writer.lines,
        *variables.results(),
        "}",
        "#undef NEST",
    ]
    copies = (
        f'#define NEST PLACED({place}) static void nest_at_{place}\n#include "{name}.h"'
        for place in PLACES
    )
    descriptions = list(arrays.descriptions())
    unit = [
        '#include "nest.h"',
        *writer.integers.tables(),
        *variables.globals(),
        *copies,
        f"static void (*volatile places[P3T_PLACES])({parameters}) = {{",
        ", ".join(f"nest_at_{place}" for place in PLACES),
        "};",
        "static void run(int place, char **arrays, long first, long end) {",
        f"places[place]({', '.join(['first', 'end', '0', *arrays.arguments()])});",
        "}",
        f"static const p3t_array arrays[] = {{{', '.join([*descriptions, '{0}'])}}};",
        "const p3t_nest p3t_the_nest = {",
        f'"{sample_name(key)}", run, arrays, {len(descriptions)},',
        f"{slices.trips}L, {slices.stretches}, {slices.length}L",
        "};",
    ]
    own = {f"{name}.c": "".join(_indented(unit)), f"{name}.h": "".join(_indented(function))}
    return own | bundled("nest.c", "nest.h")


def _indented(lines: Iterable[str]) -> Iterator[str]:
    depth = 0
    for line in lines:
        depth -= line.startswith("}")
        yield f"{'  ' * depth}{line}\n"
        depth += line.endswith("{")
