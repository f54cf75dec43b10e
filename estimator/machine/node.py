"""The sections of a machine file on cores that work together, on power, and on memory modes."""

from typing import Self

from pydantic import Field

from estimator.machine.sections import (
    Count,
    Exponent,
    Factor,
    JoulesPerByte,
    Section,
    Share,
    Speed,
    Time,
    Watts,
)
from estimator.machine.units import Duration

_FREE = Duration(0, in_cycles=False)


class Node(Section):
    cores: Count
    threads_per_core: Count = Field(default=1, description="Hardware threads")
    smt_gain: Factor = Field(default=1, description="A core's work on all of those, against one")
    all_core_speed: Speed = Field(default=1, description="Of each core when all are busy")
    memory_domains: Count = Field(default=1, description="Each has its share of the bandwidth")
    contention: Share = Field(
        default=0, description="A core's memory time grows by this, times the others' load"
    )
    serial_faults: Share = Field(
        default=0, description="The share of a page fault for which other threads must wait"
    )
    fork_join: Time = Field(description="To start and end a parallel loop, on two threads")
    barrier: Time | None = Field(default=None, description="By default, half of `fork_join`")
    reduction: Time = Field(default=_FREE, description="What a reduction clause adds")
    dispatch: Time = Field(default=_FREE, description="To take a dynamic or guided chunk")
    team_growth: Exponent = Field(
        default=0,
        description="On T threads, fork, barrier and reduction take (T / 2) to this power",
    )


class Power(Section):
    """What a node draws. A core's figures are what it adds to `idle_node`, at the file's clock."""

    idle_node: Watts = Field(description="With every core idle")
    computing_core: Watts
    stalled_core: Watts = Field(description="While it waits for data")
    polling_core: Watts = Field(description="While it waits for a message or another thread")
    exponent: Exponent = Field(description="A core's power follows its clock to this power")
    memory: JoulesPerByte = Field(description="To read or write memory")

    def at_clock(self, ratio: float) -> Self:
        """With the clock multiplied by this."""
        keys = "computing_core", "stalled_core", "polling_core"
        return self.model_copy(
            update={key: getattr(self, key) * ratio**self.exponent for key in keys}
        )


class MemoryMode(Section):
    """A setting of the memory's clock or throttle, against the figures under `memory`."""

    bandwidth: Factor = 1
    latency: Factor = 1
    saves: Watts = Field(default=0, description="Taken from `power.idle_node`")


class Compiler(Section):
    """What the figures were measured with. p3t never runs the command that a file names."""

    command: str = ""
    version: str = ""
    flags: str = "-O2"
