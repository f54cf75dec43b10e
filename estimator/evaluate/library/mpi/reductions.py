"""The result of a reduction or scan of one value for each rank."""

from typing import Any

import numpy as np

from estimator.evaluate.library.mpi.objects import Comm
from estimator.ir.mpi import CONSTANTS
from estimator.symbolic.algebra import add, apply, is_real, mul, truth
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Array, Poly, Unknown, Value, Vector, by_rank, varies

_FUNCTIONS: dict[str, Any] = {
    "SUM": np.add,
    "PROD": np.multiply,
    "MAX": np.maximum,
    "MIN": np.minimum,
    "LAND": np.logical_and,
    "LOR": np.logical_or,
    "LXOR": np.logical_xor,
    "BAND": np.bitwise_and,
    "BOR": np.bitwise_or,
    "BXOR": np.bitwise_xor,
}
NAMES = {CONSTANTS[f"MPI_{name}"]: name for name in _FUNCTIONS}


def reduce(name: str, value: Value, comm: Comm, kind: str) -> Value:
    """`kind` is "scan", "exscan", or any other for the result over the whole group."""
    if isinstance(value, Unknown):
        return Unknown(value.what, value.origin, value.remedies, "scan" in kind)
    count = {"scan": add(comm.node.rank, 1), "exscan": comm.node.rank}.get(kind, comm.node.size)
    if not varies(value):
        if name in ("MAX", "MIN", "BAND", "BOR"):
            return value
        if name in ("LAND", "LOR"):
            return truth(value)
        if name == "SUM":
            return (
                apply("fmul", value, apply("float", count)) if is_real(value) else mul(value, count)
            )
    if isinstance(value, Poly | bytes):
        return lost("a reduction within a loop", value)
    entries = value.array if isinstance(value, Vector) else np.full(len(comm.ranks.array), value)
    return by_rank(_by_group(_FUNCTIONS[name], entries, comm, kind))


def _by_group(function: Any, entries: Array, comm: Comm, kind: str) -> Array:
    result = entries.copy()
    for leader in np.flatnonzero((comm.ranks.array == 0) & (comm.groups.array >= 0)):
        members = comm.members(int(leader))
        running = function.accumulate(entries[members])
        if kind == "exscan":
            result[members[1:]] = running[:-1]
        else:
            result[members] = running if kind == "scan" else running[-1]
    return result
