"""A machine in one of its memory modes: a name from its file, or a percentage of full speed."""

import re
from dataclasses import replace

from estimator.diagnostics import Diagnostic, InputError
from estimator.machine.node import MemoryMode
from estimator.machine.schema import Machine


def speed_of(name: str) -> float | None:
    """What a percentage such as `50%` stands for, if it is one and is possible."""
    found = re.fullmatch(r"\s*([0-9]+\.?[0-9]*)\s*%\s*", name)
    return float(found[1]) / 100 if found and 1 <= float(found[1]) <= 10_000 else None


def in_mode(machine: Machine, name: str) -> Machine:
    mode, memory, power = _find(machine, name), machine.memory, machine.power
    factors = {
        **dict.fromkeys(("latency", "write_back", "strided"), mode.latency),
        "bandwidth": mode.bandwidth,
        # One core has only so many lines under way, so it is latency that limits its stream.
        "core_bandwidth": 1 / mode.latency,
    }
    changes = {
        key: replace(figure, amount=figure.amount * factor)
        for key, factor in factors.items()
        if (figure := getattr(memory, key)) is not None
    }
    if power:
        power = power.model_copy(update={"idle_node": max(0, power.idle_node - mode.saves)})
    return machine.model_copy(update={"memory": memory.model_copy(update=changes), "power": power})


def _find(machine: Machine, name: str) -> MemoryMode:
    if name in machine.memory_modes:
        return machine.memory_modes[name]
    if speed := speed_of(name):
        return MemoryMode(bandwidth=speed, latency=1 / speed)
    names = "".join(f"`{known}`, or " for known in machine.memory_modes)
    advice = f"give {names}the memory's speed from 1% to 10000%, such as 50%"
    message = f"{machine.name} has no memory mode `{name}`"
    raise InputError(Diagnostic("bad-option", message, help=advice))
