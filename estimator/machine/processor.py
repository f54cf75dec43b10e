"""The sections of a machine file that time computation: core, caches, memory, TLB and optimiser.

A figure that is left out costs nothing, or follows the figure that its description names.
"""

from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from estimator.machine.sections import Count, Hertz, Number, Part, Rate, Section, Share, Size, Time
from estimator.machine.units import Duration

_FREE = Duration(0, in_cycles=True)

Function = Literal["exp", "log", "pow", "sin", "tan", "atan", "tanh", "expf", "floor", "fmax"]
SetAccess = Literal["load", "store", "update"]


def _power_of_two(size: int) -> int:
    if not 8 <= size <= 4096 or size & (size - 1):
        raise ValueError(f"{size} B is not possible here; give a power of two from 8 B to 4096 B")
    return size


class Core(Section):
    frequency: Hertz
    vector_width: Size = Field(description="Of the vectors that the compiler uses")
    issue_width: Number = Field(description="Instructions that start in a cycle")
    float_pipes: Number = Field(description="Floating-point instructions of any kind in a cycle")
    add_pipes: Number | None = Field(
        default=None, description="Additions alone; else `float_pipes`"
    )
    multiply_pipes: Number | None = Field(default=None, description="Multiplications or FMAs alone")
    integer_pipes: Number | None = Field(default=None, description="By default, `issue_width`")
    load_pipes: Number
    store_pipes: Number
    window: Number | None = Field(
        default=None,
        description="Instructions that can wait for their operands; by default, any number",
    )
    overlap: Share = Field(
        default=1.0, description="Of two equal demands on a core, how much of one hides"
    )
    outstanding_misses: Number = Field(description="Misses at random places that overlap")
    add_latency: Time = Field(description="From one addition to the next that needs its result")
    multiply_latency: Time | None = Field(default=None, description="By default, `add_latency`")
    fma_latency: Time | None = Field(default=None, description="By default, `multiply_latency`")
    divide_latency: Time | None = Field(default=None, description="By default, `divide`")
    sqrt_latency: Time | None = Field(default=None, description="By default, `sqrt`")
    forward_latency: Time | None = Field(
        default=None,
        description="From a store to a load of the same real; by default, L1's latency",
    )
    integer_forward_latency: Time | None = Field(
        default=None, description="The same, for an integer"
    )
    divide: Time = Field(description="For each double-precision division in a long run of them")
    sqrt: Time
    single_divide: Time | None = Field(
        default=None, description="In single precision; else `divide`"
    )
    integer_divide: Time | None = Field(default=None, description="By default, `divide`")
    divide_lanes: Number = Field(
        default=2.0, description="Doubles of a vector that are divided at once"
    )
    maths: Time = Field(description="A call of a maths function that `functions` does not list")
    functions: dict[Function, Time] | None = None
    same_set: dict[SetAccess, Time] | None = Field(
        default=None, description="For each miss of L1, when they all fall on one of its sets"
    )
    call: Time = Field(
        default=_FREE, description="To call a routine that is not inlined, and return"
    )
    loop_turn: Time = Field(
        default=_FREE, description="What each iteration adds to its instructions"
    )
    loop_start: Time = Field(default=_FREE, description="To enter and leave a loop")
    branch_miss: Time = Field(
        default=_FREE, description="To leave a loop whose length keeps changing"
    )

    _whole_vectors = field_validator("vector_width")(_power_of_two)


class Source(Section):
    """A level that a core draws lines from."""

    latency: Time
    write_back: Time | None = Field(
        default=None, description="What a written line adds; by default, as much as to stream it in"
    )
    scattered: Time | None = Field(
        default=None, description="For each miss at a random place; else latency/outstanding_misses"
    )
    strided: Time | None = Field(
        default=None,
        description="For each miss at a fixed stride of over a line; else `scattered`",
    )
    overlap: Share = Field(
        default=1.0,
        description="Of equal times for this traffic and for instructions, how much hides",
    )


class Cache(Source):
    line: Size
    ways: Count
    size: Size
    shared_by: Count = Field(description="Cores that use one such cache")
    bandwidth: Rate = Field(description="What one core can draw from this level")
    usable: Part = Field(
        default=1.0, description="Of a shared cache, the part that a program's data can fill"
    )

    _whole_lines = field_validator("line")(_power_of_two)

    @field_validator("size")
    @classmethod
    def _whole_sets(cls, size: int, others: ValidationInfo) -> int:
        line, ways = others.data.get("line", 1), others.data.get("ways", 1)
        if size == 0 or size % (line * ways):
            raise ValueError(
                f"{size} B is not a whole number of sets of {ways} lines of {line} B; "
                "check `ways` and `line`, and that the unit is binary (KiB, MiB)"
            )
        return size

    @property
    def sets(self) -> int:
        return self.size // (self.line * self.ways)


class Memory(Source):
    bandwidth: Rate = Field(description="Sustained by the whole node")
    core_bandwidth: Rate = Field(description="Sustained by one core alone")
    page_fault: Time = Field(default=_FREE, description="To touch a page for the first time")


class Tlb(Section):
    """The last level of the data TLB."""

    page: Size = 4096
    entries: Count = 2048
    miss: Time = Field(default=_FREE, description="What a miss adds, in a long run of them")

    @field_validator("page")
    @classmethod
    def _whole_pages(cls, size: int) -> int:
        if size < 1024 or size & (size - 1):
            raise ValueError(f"no page has {size} B; give a power of two, such as `4 KiB`")
        return size


class Vectorises(Section):
    """A loop runs in vectors if its iterations are independent and it needs only what is true."""

    loops: bool = Field(
        default=True, description="The plainest: unit strides, and trips that fill vectors"
    )
    any_trips: bool = Field(
        default=True, description="Trips that are not known, or leave a remainder"
    )
    pointers: bool = Field(default=True, description="Arrays that might overlap")
    sums: bool = Field(default=False, description="Floating-point reductions, without `omp simd`")
    backwards: bool = Field(default=True, description="A stride of minus one element")
    strides: bool = Field(default=False, description="Any other stride")
    choices: bool = Field(default=True, description="A choice between two reals")
    branches: bool = Field(default=False, description="Assignments under a condition")
    roots: bool = Field(default=True, description="Square roots")
    functions: bool = Field(default=False, description="Other maths functions")
    outer: bool = Field(default=False, description="A loop around one that cannot run in vectors")
    directives: bool = Field(default=True, description="Whatever `omp simd` marks")


class Optimiser(Section):
    """What the compiler does to loops, at the flags that the machine is described for."""

    fuses: bool = Field(default=True, description="A multiplication and an addition become an FMA")
    reciprocals: bool = Field(
        default=False, description="It multiplies where a divisor does not change"
    )
    unrolls: Count = Field(default=1, description="The longest fixed loop that it writes out")
    vectorises: Vectorises = Field(default_factory=Vectorises)


class Nest(Section):
    """A kernel that was generated for a loop nest of a program, and timed."""

    time: Time = Field(description="Of one run")
    modelled: Time = Field(description="What the model gave for that run")

    @field_validator("time", "modelled")
    @classmethod
    def _not_zero(cls, time: Duration) -> Duration:
        if time.amount <= 0:
            raise ValueError("a nest takes some time; calibrate it again, or remove its entry")
        return time
