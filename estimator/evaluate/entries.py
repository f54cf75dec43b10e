"""Starts a program: a main with its command line, or any routine with made-up arguments."""

import os
from collections.abc import Hashable
from pathlib import Path

from estimator.diagnostics import Diagnostic
from estimator.evaluate.evaluator import Evaluator
from estimator.evaluate.linking import extent_names
from estimator.evaluate.memory.blocks import stored
from estimator.evaluate.memory.pieces import FIELD, Run
from estimator.ir import mpi
from estimator.ir import nodes as ir
from estimator.skeleton.nodes import Scope
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.values import Unknown, Value


def command_line(evaluator: Evaluator) -> list[bytes]:
    name = Path(evaluator.program.entries[0].span.file).stem
    return [os.fsencode(word) for word in (name, *evaluator.state.options.argv)]


def run_main(evaluator: Evaluator, main: ir.Routine) -> None:
    words = evaluator.library.argv
    vector = evaluator.heap.allocate("argv", 8 * (len(words) + 1), True, 16)
    assert isinstance(vector, int)
    for at, word in enumerate(words):
        text = evaluator.heap.allocate("argv", len(word) + 1, True, 16)
        evaluator.access.write_text(text, len(word), word)
        evaluator.access.store(vector + 8 * at, stored(ir.POINTER), text)
    evaluator.run(main, [len(words), vector], main.span)


def run_alone(evaluator: Evaluator, routine: ir.Routine) -> None:
    """Integer arguments are symbols, and the others data."""
    state = evaluator.state
    args = [_argument(evaluator, routine, parameter) for parameter in routine.parameters]
    evaluator.run(routine, args, routine.span)
    where, scope = state.recorder.items[-1]
    assert isinstance(scope, Scope)
    names = [name for p in routine.parameters for name in (p.variable.name, *extent_names(p))]
    names = [name for name in names if name in state.inputs.defaulted]
    if names:
        sizes = ", ".join(f"{name} = {state.inputs.witnesses[name]}" for name in names)
        message = f"`{routine.name}` has no caller; its numbers are for {sizes}"
        help = f"the formulas hold for other sizes; pass --set {names[0]}=VALUE for their numbers"
        state.assume(Diagnostic("free-argument", message, routine.span, help))
        state.recorder.items[-1] = where, Scope(scope.region, scope.body, True)


def _argument(evaluator: Evaluator, routine: ir.Routine, parameter: ir.Parameter) -> Value:
    if parameter.type != ir.POINTER:
        return _scalar(evaluator, parameter.variable.name, parameter.type)
    name, store = parameter.variable.name, evaluator.access.store
    address = _data(evaluator, (routine.key, parameter), name)
    if parameter.refers_to is not None:
        store(address, stored(parameter.refers_to), _scalar(evaluator, name, parameter.refers_to))
    if parameter.describes is not None:
        store(address, stored(ir.POINTER), _data(evaluator, (routine.key, name), name))
        stride: Value = parameter.describes.element
        for offsets, symbol in zip(
            parameter.describes.dimensions, extent_names(parameter), strict=True
        ):
            extent = _scalar(evaluator, symbol, ir.LONG)
            for offset, value in zip(offsets, (1, extent, stride), strict=True):
                store(add(address, offset), stored(ir.LONG), value)
            stride = mul(stride, extent)
    return address


def _data(evaluator: Evaluator, site: Hashable, name: str) -> Value:
    address = evaluator.heap.allocate(site, FIELD, False, 16)
    place = evaluator.state.memory.locate(address)
    assert place is not None
    place[0].name = name
    evaluator.state.memory.lay(place[0], Run(0, place[0].end, Unknown(f"the argument `{name}`")))
    return address


def _scalar(evaluator: Evaluator, name: str, type: ir.Type) -> Value:
    inputs, options = evaluator.state.inputs, evaluator.state.options
    spelt = next((x for x in (*options.settings, *options.symbols) if x.lower() == name), name)
    setting = inputs.setting(spelt, type)
    if type.kind not in ("int", "unsigned") or not name:
        return Unknown(f"the argument `{name}`") if setting is None else setting
    if setting is None and name.lower().removeprefix("mpi").strip("_").startswith("comm"):
        return mpi.CONSTANTS["MPI_COMM_WORLD"]
    inputs.used.add(spelt)
    return inputs.symbol(spelt, None if setting is None else int(setting))
