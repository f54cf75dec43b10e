"""Takes a request through every stage: sources, IR, skeleton, counts and times."""

from collections.abc import Callable
from dataclasses import replace

from estimator.api.assembly import assemble
from estimator.api.request import Request
from estimator.api.results import Estimate
from estimator.api.saved import reopened
from estimator.cost.counts import count
from estimator.diagnostics import Diagnostic, InputError
from estimator.evaluate.options import Options
from estimator.evaluate.program import evaluate
from estimator.frontends.discovery import Program, discover
from estimator.ir.nodes import Unit
from estimator.machine import loading, modes
from estimator.machine.schema import Machine
from estimator.network.timing import predict
from estimator.skeleton import files

Progress = Callable[[str], None]


def machine_of(request: Request) -> Machine:
    machine = loading.load(request.machine)
    if request.hertz is not None:
        machine = machine.at_frequency(request.hertz)
    if request.memory_mode is not None:
        machine = modes.in_mode(machine, request.memory_mode)
    return machine


def ranks_per_node(request: Request, machine: Machine, ranks: int) -> int:
    return min(ranks, request.ranks_per_node or max(1, machine.cores_per_node // request.threads))


def options_of(request: Request, machine: Machine) -> Options:
    return Options(
        ranks=request.ranks,
        threads=request.threads,
        ranks_per_node=ranks_per_node(request, machine, request.ranks),
        entry=request.entry,
        argv=request.arguments,
        settings=dict(request.settings),
        symbols=request.symbols,
        settlements=request.assume,
    )


def evaluated(request: Request, options: Options, progress: Progress) -> files.Saved:
    progress("finding sources")
    program = discover(
        request.paths, request.defines, request.include_dirs, request.settings, request.symbols
    )
    units = _read(program, progress)
    progress("evaluating")
    warnings = (*program.warnings, *(warning for unit in units for warning in unit.warnings))
    skeleton = evaluate(units, options, progress)
    return files.Saved(skeleton, options.threads, warnings, tuple(program.notes))


def program_of(
    request: Request, machine: Machine, progress: Progress
) -> tuple[files.Saved, Options]:
    """From source, or from a skeleton file, which then settles the ranks and threads."""
    if not any(map(files.is_skeleton, request.paths)):
        options = options_of(request, machine)
        return evaluated(request, options, progress), options
    progress(f"reading {request.paths[0]}")
    saved, request = reopened(request)
    return saved, options_of(request, machine)


def run(request: Request, progress: Progress) -> Estimate:
    machine = machine_of(request)
    saved, options = program_of(request, machine, progress)
    skeleton, warnings = saved.skeleton, [*saved.warnings]
    progress("counting")
    counts = count(skeleton)
    progress("predicting times")
    timing = predict(skeleton, machine, options.threads, options.ranks_per_node, progress, warnings)
    warnings += timing.warnings
    notes = [*saved.notes, *timing.notes]
    return assemble(
        skeleton, counts, timing, machine.name, options, warnings, notes, request.by_rank
    )


def _read(program: Program, progress: Progress) -> list[Unit]:
    """Each language's front end is loaded only if it has files, and both report their errors."""
    units: list[Unit] = []
    errors: list[Diagnostic] = []
    if program.c:
        from estimator.frontends.c import reader as c

        try:
            units += c.read(program.c, progress)
        except InputError as error:
            errors += error.diagnostics
    if program.fortran:
        from estimator.frontends.fortran import reader as fortran

        try:
            units += fortran.read(program.fortran, progress)
        except InputError as error:
            errors += error.diagnostics
    if errors:
        raise InputError(
            *(replace(e, help=program.choices.get(str(e.span), e.help)) for e in errors)
        )
    return units
