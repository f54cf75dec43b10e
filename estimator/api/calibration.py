"""The three ways to calibrate: run the kit here, write it out, or read back what it printed."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from estimator import toolchain
from estimator.calibrate import library, makefile, results, running
from estimator.calibrate.machine_file import Calibration, compose
from estimator.diagnostics import Diagnostic, InputError, Span

MAX_BYTES = 2**24


@dataclass(frozen=True)
class Tools:
    """As given on the command line; None leaves one to the environment."""

    cc: str | None = None
    cflags: str = "-O2"
    mpicc: str | None = None
    launcher: str | None = None
    mpi: bool = True


def measure(tools: Tools, quick: bool, progress: Callable[[str], None]) -> Calibration:
    elsewhere = "; --emit DIR writes a kit to run on another host"
    cc = toolchain.require(toolchain.C_COMPILER, tools.cc, elsewhere)
    wanted = ((toolchain.MPI_COMPILER, tools.mpicc), (toolchain.LAUNCHER, tools.launcher))
    insist = tools.mpi and any(toolchain.named(*one) for one in wanted)
    look = toolchain.require if insist else toolchain.find
    mpicc, launcher = (look(*one) if tools.mpi else () for one in wanted)
    flags = toolchain.words("--cflags", tools.cflags)
    programs = [one for one in library.standard() if one.needs != "mpi" or (mpicc and launcher)]
    settings = makefile.Settings(cc, flags, mpicc, launcher, quick)
    text, warnings = running.measure(programs, settings, insist, progress)
    name = "the kit's output"
    calibration = compose(results.parse(text, name), programs, name)
    return calibration._replace(warnings=(*warnings, *calibration.warnings))


def kit(tools: Tools, quick: bool) -> dict[str, str]:
    """The kit's files. Its tools are looked for only where it runs."""

    def command(tool: toolchain.Tool, given: str | None) -> toolchain.Command:
        return tool.defaults[:1] if given is None else toolchain.named(tool, given)

    settings = makefile.Settings(
        command(toolchain.C_COMPILER, tools.cc),
        toolchain.words("--cflags", tools.cflags),
        command(toolchain.MPI_COMPILER, tools.mpicc),
        command(toolchain.LAUNCHER, tools.launcher),
        quick,
    )
    programs = [one for one in library.standard() if tools.mpi or one.needs != "mpi"]
    return makefile.files(programs, settings)


def read(path: Path) -> Calibration:
    """From a kit's results, or the folder that holds them."""
    path = path / makefile.RESULTS if os.path.isdir(path) else path
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        message = f"cannot read {path}: {error.strerror}"
        advice = f"run `make` in the kit, which writes {makefile.RESULTS}"
        raise InputError(Diagnostic("bad-calibration", message, help=advice)) from None
    if len(text) > MAX_BYTES:
        raise results.refusal(f"a kit's output has at most {MAX_BYTES} bytes", Span(str(path)))
    return compose(results.parse(text, str(path)), library.standard(), str(path))
