"""`p3t calibrate`: measures a host and writes its machine file."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from estimator.cli import streams
from estimator.diagnostics import Diagnostic, InputError

if TYPE_CHECKING:
    from estimator.calibrate.machine_file import Calibration

EPILOG = "Example: p3t calibrate --cflags '-O3 -march=native' -o cluster.yaml"
DEFAULT_OUTPUT = Path("host.yaml")


def _option(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


def calibrate(
    quick: Annotated[bool, Option("--quick", help="Take 20 seconds, not 2 minutes.")] = False,
    output: Annotated[
        Path | None,
        _option("-o", "--output", metavar="FILE", help=f"Default: {DEFAULT_OUTPUT}."),
    ] = None,
    cc: Annotated[
        str | None, _option("--cc", metavar="COMMAND", help="C compiler. Default: $CC, or cc.")
    ] = None,
    cflags: Annotated[
        str | None, _option("--cflags", metavar="FLAGS", help="Its flags. Default: -O2.")
    ] = None,
    mpicc: Annotated[
        str | None, _option("--mpicc", metavar="COMMAND", help="Default: $MPICC, or mpicc.")
    ] = None,
    launcher: Annotated[
        str | None,
        _option(
            "--launcher",
            metavar="COMMAND",
            help="Starts MPI ranks, as in 'srun -N 2 -n 4'. Default: $MPIEXEC, or mpiexec.",
        ),
    ] = None,
    no_mpi: Annotated[bool, Option("--no-mpi", help="Do not measure messages.")] = False,
    emit: Annotated[
        Path | None,
        _option("--emit", metavar="DIR", help="Only write a kit, to `make` on another host."),
    ] = None,
    read: Annotated[
        Path | None, _option("--read", metavar="FILE|DIR", help="Read such a kit's results.txt.")
    ] = None,
) -> None:
    """Measure this host and its compiler, and write a machine file."""
    from estimator.api import calibration

    if read and (
        emit or quick or no_mpi or any(x is not None for x in (cc, cflags, mpicc, launcher))
    ):
        raise typer.BadParameter("--read takes only -o: the kit's output holds its settings")
    if emit and output:
        raise typer.BadParameter("--emit writes no machine file; give -o with --read, later")
    if no_mpi and (mpicc or launcher):
        raise typer.BadParameter("--no-mpi leaves nothing for --mpicc or --launcher to do")
    tools = calibration.Tools(cc, "-O2" if cflags is None else cflags, mpicc, launcher, not no_mpi)
    if emit:
        _emit(calibration.kit(tools, quick), emit)
        return
    target = None if output == Path("-") else output or DEFAULT_OUTPUT
    if target:
        streams.check_writable(target)
    if read:
        _save(calibration.read(read), target)
        return
    try:
        with _progress() as progress, _ending_as_interrupt():
            found = calibration.measure(tools, quick, progress)
    except KeyboardInterrupt:
        message = "the calibration was interrupted, and nothing was written"
        streams.tell([Diagnostic("interrupted", message)], "error")
        raise
    _save(found, target)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A batch job's log gets a line for each step."""
    with streams.progress() as update:
        yield update or (lambda step: print(step, file=sys.stderr, flush=True))


@contextmanager
def _ending_as_interrupt() -> Iterator[None]:
    """The kit has its own process group, so a job's time limit or a hang-up would not end it."""
    signs = signal.SIGTERM, signal.SIGHUP
    ending = [sign for sign in signs if signal.getsignal(sign) == signal.SIG_DFL]
    for sign in ending:
        signal.signal(sign, signal.default_int_handler)
    try:
        yield
    finally:
        for sign in ending:
            signal.signal(sign, signal.SIG_DFL)


def _emit(kit: dict[str, str], folder: Path) -> None:
    makefile = folder / "Makefile"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        opening = kit["Makefile"].partition(".")[0].encode()
        is_kit = makefile.is_file() and makefile.read_bytes().startswith(opening)
        reason = "it holds other files" if any(folder.iterdir()) and not is_kit else None
    except OSError as error:
        reason = error.strerror
    if reason:
        message = f"cannot write a kit to {folder}: {reason}"
        raise InputError(
            Diagnostic("unwritable-output", message, help="give a new or empty folder")
        )
    for name, text in kit.items():
        streams.deliver(text, folder / name)
    streams.deliver(
        f"Wrote a kit to {folder}. Run `make` in it on the machine to be measured; then give its\n"
        "results.txt to `p3t calibrate --read`.\n"
    )


def _save(found: Calibration, target: Path | None) -> None:
    from estimator.reports import calibration_report

    streams.tell(found.warnings, "warning")
    if target is None:
        streams.deliver(found.text)
    elif found.too_noisy and os.path.isfile(target) and os.path.getsize(target):
        aside = target.with_suffix(f".noisy{target.suffix}")
        streams.deliver(found.text, aside)
        message = f"too noisy to replace {target}, which is unchanged; the result is in {aside}"
        streams.tell([Diagnostic("noisy-measurement", message)], "error")
        raise typer.Exit(1)
    else:
        streams.deliver(found.text, target)
        streams.deliver(calibration_report.render(found, target, streams.screen(sys.stdout)))
