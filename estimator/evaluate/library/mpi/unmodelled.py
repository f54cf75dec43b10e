"""MPI calls with no model. Each is an assumption, and what it writes becomes unknown."""

from estimator.evaluate.lessons import Need
from estimator.evaluate.library import externals
from estimator.evaluate.library.context import Context
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.state import ALL_COUNTS, cause
from estimator.ir import mpi
from estimator.ir.nodes import POINTER
from estimator.symbolic.values import Unknown, Value, Vector

_ONE_SIDED = "put get accumulate get_accumulate fetch_and_op compare_and_swap"
_TRAFFIC = ("messages", "bytes")
_ASKING = ("get_", "read", "query", "test")  # in the names of calls that give the program values

Window = tuple[Value, Value | None]  # address and size


def _family(name: str) -> str:
    if name.startswith("file_"):
        return "MPI-IO"
    if name.startswith("win_") or name.removeprefix("r") in _ONE_SIDED.split():
        return "one-sided"
    return "intercommunicators" if name.startswith(("intercomm_", "comm_remote_")) else ""


def _assume(context: Context, counts: tuple[str, ...]) -> Unknown:
    name = context.name.removeprefix("mpi_")
    title, family = f"MPI_{name.capitalize()}", _family(name)
    subject = f"{title} ({family})" if family else title
    message = f"{subject} is not modelled; its time and traffic are left out"
    context.assume("unmodelled-mpi", message, "", counts or _TRAFFIC * (family == "one-sided"))
    return context.unknown(title, varies=True)


def unlisted(context: Context) -> None:
    """A call whose parameters are not known. Unless its family tells, it might do anything."""
    name = context.name.removeprefix("mpi_")
    if _family(name) in ("MPI-IO", "one-sided") and not any(word in name for word in _ASKING):
        _assume(context, ())
    else:
        externals.clobber(context, _assume(context, ALL_COUNTS))


def listed(call: MpiCall) -> None:
    call.forget_outputs(_assume(call.context, ()))


def open_window(call: MpiCall) -> None:
    state, base = call.state, call["base"]
    size: Value | None = None if call.name == "win_shared_query" else call["size"]
    listed(call)
    if "baseptr" in call:
        base = call.context.allocate(Unknown("a window") if size is None else size)
        call.give("baseptr", base, POINTER)
    if (place := state.memory.locate(base)) and not isinstance(base, int | Vector):
        base, size = place[0].address, place[0].end
    window = base, size if isinstance(size, int | Vector) else None
    if call.name != "win_attach" and call.name != "win_shared_query":
        call.give("win", call.handles.of(window))
    state.facts.set(call.library.windows, call.handles.of(window), window)
    state.lessons.version += 1  # calls that were remembered did not see it


def close_window(call: MpiCall) -> None:
    expose_windows(call.context, call.library.windows)
    if isinstance(handle := call.entry("win", 0), int):
        call.state.facts.set(call.library.windows, handle, None)
    listed(call)


def expose_windows(context: Context, windows: dict[int, Window | None]) -> None:
    """Other ranks may have written to a window by the end of any MPI call."""
    for window in filter(None, windows.values()):
        context.forget(*window, Unknown("one-sided communication", varies=True))


def give_up(call: MpiCall, unknown: Unknown) -> None:
    """An argument that the model needs is not known, so neither is anything that it gives."""
    counts: tuple[str, ...] = ()
    if call.kind in mpi.COLLECTIVES:
        counts = ("collectives",)
    elif ("send" in call.name or "start" in call.name) and not call.name.endswith("_init"):
        counts = _TRAFFIC
    if counts or ("recv" in call.name and not call.name.endswith("_init")):
        call.state.demand(unknown, Need.MESSAGES)
        message = f"this {call.title} depends on {cause(unknown)}; it is left out"
        call.context.assume("unknown-argument", message, "", counts)
        call.library.mail.lose_messages(unknown)
    if "comm" in call or "comm_old" in call:
        call.library.mail.lose_count()
    call.forget_outputs(unknown)
