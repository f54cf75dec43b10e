"""The commands and their options. Each imports what it needs only once it runs."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from estimator.cli import calibrate, streams

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def dispatch(words: list[str]) -> int:
    """What follows `--` is the program's, and must not be taken for more PATHs."""
    split = words.index("--") if "--" in words else None
    arguments = None if split is None else words[split + 1 :]
    try:
        app(words[:split], prog_name="p3t", obj=arguments)
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        streams.deliver(f"p3t {version('p3t')}\n")
        raise typer.Exit


@app.callback()
def p3t(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Estimate what a Fortran or C MPI program costs, from its source alone."""


def _option(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


@app.command(epilog="Example: p3t estimate src/ --machine bgq -n 64 -- input.dat")
def estimate(
    context: typer.Context,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", hidden=True),
    ] = None,
    machine: Annotated[
        str | None,
        _option("--machine", metavar="NAME|FILE", help="See `p3t machines`. Default: generic."),
    ] = None,
    ranks: Annotated[
        int | None, _option("-n", "--ranks", metavar="RANKS", help="MPI ranks. Default: 1.")
    ] = None,
    threads: Annotated[
        int | None, _option("--threads", metavar="T", help="OpenMP threads a rank. Default: 1.")
    ] = None,
    ranks_per_node: Annotated[
        int | None,
        _option("--ranks-per-node", metavar="N", help="Default: a node's cores over the threads."),
    ] = None,
    frequency: Annotated[
        str | None, _option("--frequency", metavar="F", help="Clock rate, such as 1.2GHz.")
    ] = None,
    memory_mode: Annotated[
        str | None,
        _option("--memory-mode", metavar="MODE", help="The machine's, or a speed such as 50%."),
    ] = None,
    defines: Annotated[
        list[str] | None, _option("-D", metavar="NAME[=VALUE]", help="Define a macro.")
    ] = None,
    include_dirs: Annotated[
        list[str] | None, _option("-I", metavar="DIR", help="Look here for included files.")
    ] = None,
    entry: Annotated[
        str | None,
        _option("--entry", metavar="ROUTINE", help="The main program or routine to estimate."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        _option(
            "--set",
            metavar="NAME=VALUE",
            help="Override a named constant, macro, input or entry argument.",
        ),
    ] = None,
    symbols: Annotated[
        list[str] | None,
        _option("--symbol", metavar="NAME", help="Leave it free, and give counts as formulas."),
    ] = None,
    assume: Annotated[
        list[str] | None,
        _option(
            "--assume",
            metavar="FILE:LINE:WHAT",
            help="Settle a loop with trips=N, or a branch with prob=P.",
        ),
    ] = None,
    by_rank: Annotated[bool, Option("--by-rank", help="Give each rank's figures too.")] = False,
    everything: Annotated[
        bool, Option("--all", help="List every loop, routine and assumption.")
    ] = False,
    form: Annotated[
        Format | None, _option("--format", metavar="text|json", help="Default: text.")
    ] = None,
    output: Annotated[
        Path | None, _option("-o", "--output", metavar="FILE", help="Write the report here.")
    ] = None,
    no_config: Annotated[bool, Option("--no-config", help="Ignore p3t.toml.")] = False,
) -> None:
    """Predict a program's time, and the cost of each loop.

    A PATH is a source file or a folder. The program's own arguments go after `--`. Settings not
    given here are taken from the nearest p3t.toml.
    """
    from dataclasses import replace

    from estimator import api
    from estimator.api import project

    flags = {
        "paths": paths or None,
        "machine": machine,
        "ranks": ranks,
        "threads": threads,
        "ranks_per_node": ranks_per_node,
        "frequency": frequency,
        "memory_mode": memory_mode,
        "defines": _pairs(defines, alone="1"),
        "include_dirs": include_dirs,
        "entry": entry,
        "set": _pairs(settings, alone=""),
        "symbols": symbols,
        "assume": assume,
        "arguments": context.obj,
        "by_rank": by_rank or None,
        "all": everything or None,
        "format": form,
    }
    file = None if no_config else project.find(paths or [])
    chosen = project.merge(project.read(file) if file else {}, flags)
    everything, form = chosen.pop("all", False), chosen.pop("format", Format.TEXT)
    output = None if output == Path("-") else output
    if output:
        streams.check_writable(output)

    with streams.progress() as progress:
        result = api.estimate(*chosen.pop("paths", []), **chosen, progress=progress)
    if file:
        result = replace(result, notes=(project.note(file), *result.notes))

    streams.tell(result.warnings, "warning", everything)
    if form == Format.JSON:
        from estimator.reports import json_report

        streams.deliver(json_report.render(result), output)
    else:
        from estimator.reports import text_report

        screen = streams.screen(None if output else sys.stdout)
        streams.deliver(text_report.render(result, screen, everything), output)


def _pairs(given: list[str] | None, alone: str) -> dict[str, str]:
    parts = (text.partition("=") for text in given or [])
    return {name.strip(): value if equals else alone for name, equals, value in parts}


@app.command()
def machines(
    name: Annotated[str | None, Argument(metavar="NAME|FILE", hidden=True)] = None,
    schema: Annotated[
        bool, Option("--schema", help="Print the JSON Schema of machine files.")
    ] = False,
) -> None:
    """List the bundled machines, or show one and its sources."""
    from estimator.reports import machine_report

    if schema and name is not None:
        raise typer.BadParameter("--schema is the same for every machine: leave the name out")
    screen = streams.screen(sys.stdout)
    if schema:
        streams.deliver(machine_report.schema())
    elif name is None:
        streams.deliver(machine_report.listing(screen))
    else:
        streams.deliver(machine_report.details(name, screen))


app.command(epilog=calibrate.EPILOG)(calibrate.calibrate)
