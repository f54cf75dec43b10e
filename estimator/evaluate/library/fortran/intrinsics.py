"""Intrinsics that ask the system: the command line, the environment, clocks and random numbers."""

import os
from collections.abc import Callable

from estimator.evaluate.library import files
from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.evaluate.library.fortran.conditions import NO_SUCH_FILE
from estimator.evaluate.library.fortran.operands import Operands
from estimator.ir.fortran_runtime import INTRINSICS
from estimator.symbolic.values import Value

_SEED_SIZE = 8
_ABORTED = 134  # as a shell reports SIGABRT
_TIME, _RANDOM = "the time", "a random number"

Lookup = Callable[[LibraryCall, Operands], bytes | None]


def _argument(keyword: str) -> Lookup:
    def lookup(call: LibraryCall, operands: Operands) -> bytes | None:
        number = operands.integer(call, keyword)
        return call.argv[number] if 0 <= number < len(call.argv) else None

    return lookup


def _variable(call: LibraryCall, operands: Operands) -> bytes | None:
    value = os.environ.get(os.fsdecode(operands.text(call, "name")))
    return None if value is None else os.fsencode(value)


def _text(keyword: str, lookup: Lookup, absent: int = 1) -> Model:
    """An intrinsic that gives a text, with its length and a status."""

    def model(call: LibraryCall) -> Value:
        operands = Operands.of(call)
        try:
            found = lookup(call, operands)
        except NotKnown as cause:
            for output in (keyword, "length", "status"):
                operands.put(call, output, cause.unknown)
            return cause.unknown
        place = operands.find(keyword)
        is_cut = place is not None and len(found or b"") > call.integer(place.size)
        operands.put(call, keyword, found or b"")
        operands.put(call, "length", len(found or b""))
        operands.put(call, "status", absent if found is None else -is_cut)
        return 0

    return model


def _unknown(name: str, what: str, **known: int) -> Model:
    """An intrinsic whose result and outputs, but for those given, only a run could tell."""

    def model(call: LibraryCall) -> Value:
        operands, unknown = Operands.of(call), call.unknown(what, varies=True)
        for keyword in INTRINSICS[name].places - {"put"}:
            operands.put(call, keyword, known.get(keyword, unknown))
        return 0 if "status" in known else unknown

    return model


def _system_clock(call: LibraryCall) -> None:
    operands = Operands.of(call)
    operands.put(call, "count", call.unknown(_TIME, varies=True))
    size = min((call.integer(item.size) for _, item in operands.keywords), default=4)
    operands.put(call, "count_rate", 1000 if size <= 4 else 10**9)
    operands.put(call, "count_max", (1 << 8 * min(size, 8) - 1) - 1)


def _left_out(name: str, what: str, **known: int) -> Model:
    outputs = _unknown(name, f"the outcome of {what}", **known)

    def model(call: LibraryCall) -> Value | None:
        call.assume("external-call", f"the time and effects of {what} are left out")
        return outputs(call)

    return model


def _unlink(call: LibraryCall) -> Value:
    operands = Operands.of(call)
    try:
        name = operands.text(call, "path")
        status = 0 if files.exists(call, name) else NO_SUCH_FILE
    except NotKnown as cause:
        operands.put(call, "status", cause.unknown)
        raise
    files.remove(call, name)
    operands.put(call, "status", status)
    return status


def _exit(call: LibraryCall) -> None:
    status = Operands.of(call).find("status")
    call.stop(status.value if status else 0)


_CLOCKS = "cpu_time date_and_time etime dtime second secnds time time8 mclock idate itime fdate"

MODELS: dict[str, Model] = {
    **dict.fromkeys(("command_argument_count", "iargc"), lambda call: len(call.argv) - 1),
    "get_command": _text("command", lambda call, _: b" ".join(call.argv)),
    "get_command_argument": _text("value", _argument("number"), absent=42),
    "getarg": _text("value", _argument("pos")),
    "get_environment_variable": _text("value", _variable),
    "getenv": _text("value", _variable),
    "getcwd": _text("c", lambda call, _: os.getcwdb()),
    "system_clock": _system_clock,
    **{name: _unknown(name, _TIME) for name in _CLOCKS.split()},
    **{name: _unknown(name, _RANDOM) for name in ("random_number", "rand", "ran", "irand")},
    "random_seed": _unknown("random_seed", _RANDOM, size=_SEED_SIZE),
    **dict.fromkeys(("random_init", "srand"), lambda call: None),
    "getpid": _unknown("getpid", "the process number"),
    "hostnm": _unknown("hostnm", "the host's name", status=0),
    "getlog": _unknown("getlog", "the user's name"),
    "unlink": _unlink,
    "sleep": _left_out("sleep", "a call of `sleep`"),
    "system": _left_out("system", "a shell command", status=0),
    "execute_command_line": _left_out("execute_command_line", "a shell command", cmdstat=0),
    "exit": _exit,
    "abort": lambda call: call.stop(_ABORTED),
}
