"""`p3t advise`."""

import sys
from typing import Annotated

import typer

from estimator.cli import options, streams

EPILOG = "Example: p3t advise lu.f90 --machine bgq -n 64"


def advise(
    context: typer.Context,
    paths: options.Paths = None,
    machine: options.Machine = None,
    ranks: options.Ranks = None,
    threads: options.Threads = None,
    ranks_per_node: options.RanksPerNode = None,
    frequency: options.Frequency = None,
    memory_mode: options.MemoryMode = None,
    defines: options.Defines = None,
    include_dirs: options.IncludeDirs = None,
    entry: options.Entry = None,
    settings: options.Settings = None,
    assume: options.Assume = None,
    distribute: options.Distribute = None,
    without: options.Without = None,
    budget: Annotated[
        int, options.option("--budget", metavar="N", help="The most estimates. Default: 40.")
    ] = 40,
    everything: Annotated[
        bool, typer.Option("--all", help="List every candidate and assumption.")
    ] = False,
    form: options.Form = None,
    output: options.Output = None,
    no_config: options.NoConfig = False,
) -> None:
    """Rank the data distributions of an HPF program.

    It estimates the program as written, then with other distributions and processor grids. For a
    program without directives, name an array to start from with --distribute.
    """
    asked = options.chosen({**locals(), "by_rank": False})
    from dataclasses import replace

    from estimator import api
    from estimator.reports import ranking_report

    streams.check_distinct(asked.paths, [asked.output])
    for key in ("symbols", "by_rank"):  # p3t.toml may have them, for estimates
        asked.keywords.pop(key, None)
    with streams.progress() as progress:
        result = api.advise(*asked.paths, **asked.keywords, budget=budget, progress=progress)
    result = replace(result, notes=(*asked.notes, *result.notes))
    streams.tell(result.warnings, "warning", asked.everything)
    if asked.form == options.Format.JSON:
        streams.deliver(ranking_report.as_json(result), asked.output)
    else:
        screen = streams.screen(None if asked.output else sys.stdout)
        streams.deliver(ranking_report.as_text(result, screen, asked.everything), asked.output)
