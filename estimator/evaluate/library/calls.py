"""What a library model sees of the evaluator.

A model is plain scalar Python. It asks for the values that it needs with `integer`, `real`, `text`
and `string`. Where ranks disagree on one, the evaluator undoes the model's stores and runs it again
for each group of ranks that agree. Where one is not known, these raise `NotKnown`; a model that has
outputs catches it and forgets them, and otherwise the call's result is that unknown.

The evaluator undoes and repeats calls, so a model keeps all its state in memory or in `recall` and
`remember`, never in Python objects of its own.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Protocol

from estimator.diagnostics import Span
from estimator.ir.nodes import Type
from estimator.symbolic.values import Unknown, Value


class NotKnown(Exception):
    def __init__(self, unknown: Unknown) -> None:
        self.unknown = unknown


class LibraryCall(Protocol):
    name: str
    span: Span
    args: Sequence[Value]
    types: Sequence[Type]  # of the arguments
    argv: Sequence[bytes]  # the program's command line, its name first
    threads: int

    def integer(self, value: Value) -> int: ...

    def real(self, value: Value) -> float: ...

    def text(self, value: Value) -> bytes:
        """A value of type TEXT."""

    def string(self, address: Value) -> bytes:
        """The bytes at an address, up to a NUL."""

    def read(self, address: Value, size: Value) -> bytes: ...

    def write(self, address: Value, data: bytes) -> None: ...

    def load(self, address: Value, type: Type) -> Value: ...

    def store(self, address: Value, type: Type, value: Value) -> None: ...

    def copy(self, target: Value, source: Value | None, size: Value) -> None:
        """Copy bytes, known or not, or write zeros; charged as memory traffic."""

    def forget(self, address: Value, size: Value | None, unknown: Unknown) -> None:
        """Make `size` bytes unknown; None is to the end of the object."""

    def allocate(self, size: Value, *, zeroed: bool = False, alignment: int = 16) -> Value: ...

    def release(self, address: Value) -> None: ...

    def size_of(self, address: Value) -> Value:
        """The size of the object that an address points into."""

    def constant(self, data: bytes) -> int:
        """The address of read-only bytes."""

    def static(self, key: str) -> int:
        """The address of a static variable, such as `optind`, or of storage for a model's use."""

    def recall(self, key: Hashable) -> Hashable:
        """What `remember` last kept under a key for these ranks, or None. May raise NotKnown."""

    def remember(self, key: Hashable, state: Hashable) -> None:
        """Keep an immutable object, such as a file's position. An `Unknown` marks it as lost."""

    def publish(self, key: Hashable, state: Hashable) -> None:
        """Remember for every rank, not only those that make the call."""

    def unknown(self, what: str, *, varies: bool = False) -> Unknown:
        """A value that only a run could give. `what` is a noun phrase: "the time of day".

        `varies` says that it differs between ranks, as a random number does.
        """

    def output(self, text: Callable[[], bytes]) -> None:
        """Print to the terminal. `text` is called at once, or not at all when nobody will look."""

    def stop(self, status: Value) -> None: ...

    def assume(self, code: str, message: str, help: str = "", counts: Sequence[str] = ()) -> None:
        """Record an assumption here, on which the named counts of the enclosing loops rest."""

    def doubt(self, routine: Value) -> None:
        """Say that a run may make calls through a function pointer that are left out here."""

    def invoke(self, routine: Value, args: Sequence[Value]) -> Value | None:
        """Call a function pointer."""


Model = Callable[[LibraryCall], Value | None]
