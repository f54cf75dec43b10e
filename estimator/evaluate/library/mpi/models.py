"""The table of MPI's models, the calls that need no file of their own, and those with no model."""

from collections.abc import Callable

from estimator.evaluate import endings
from estimator.evaluate.lessons import Need
from estimator.evaluate.library import externals
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.context import Context
from estimator.evaluate.library.mpi import (
    collectives,
    communicators,
    datatypes,
    point_to_point,
    requests,
    topologies,
)
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.mail import Mail
from estimator.evaluate.library.mpi.objects import Handles
from estimator.evaluate.state import ALL_COUNTS, State, cause
from estimator.ir import mpi
from estimator.ir.nodes import INT, POINTER
from estimator.symbolic.values import Unknown, Value

_ONE_SIDED = (
    "win_",
    "put",
    "get",
    "accumulate",
    "rput",
    "rget",
    "raccumulate",
    "fetch_and_op",
    "compare_and_swap",
)
_HARMLESS = (
    "type_commit buffer_attach buffer_detach pcontrol info_set info_free op_free comm_set_name"
    " comm_set_errhandler errhandler_set cancel"
)
_DATA_MOVERS = ("send", "recv", "start", *mpi.COLLECTIVES)


def _initialise(call: MpiCall) -> None:
    call.context.remember("MPI", "initialized")
    if "provided" in call:
        call.give("provided", call["required"])


def _has_been(call: MpiCall) -> None:
    call.give("flag", int(call.context.recall("MPI") in (call.name, "finalized")))


def _name(call: MpiCall) -> None:
    unknown = call.context.unknown("a name that MPI gives", varies=True)
    text = next(name for name in ("name", "version", "string") if name in call)
    call.context.forget(call[text], None, unknown)
    call.give("resultlen", unknown)


def _version(call: MpiCall) -> None:
    call.give("version", mpi.CONSTANTS["MPI_VERSION"])
    call.give("subversion", mpi.CONSTANTS["MPI_SUBVERSION"])


def _attribute(call: MpiCall) -> None:
    unknown = call.context.unknown("an attribute of a communicator")
    call.context.forget(call["attribute_val"], 8, unknown)
    call.give("flag", unknown)


def _one_sided(call: MpiCall) -> None:
    """Other ranks may write a window at any time."""
    unknown = call.context.unknown("one-sided communication", varies=True)
    if "baseptr" in call:
        base = call.context.allocate(call["size"])
        call.give("baseptr", base, POINTER)
        call.context.forget(base, call["size"], unknown)
    elif "base" in call:
        call.context.forget(call["base"], call["size"], unknown)
    elif call.name == "get":
        call.forget(
            call["origin_addr"],
            call["origin_count"],
            call.datatype(call["origin_datatype"]),
            unknown,
        )
    if call.name.startswith("win_"):
        call.give("win", call.handles.of("window"))
    _unmodelled(call.context)


def _unmodelled(context: Context) -> Unknown:
    name = context.name.removeprefix("mpi_")
    title = f"MPI_{name.capitalize()}"
    family = (
        "MPI-IO" if name.startswith("file_") else "one-sided" if name.startswith(_ONE_SIDED) else ""
    )
    moves_data = not family and any(word in name for word in _DATA_MOVERS)
    title += f" ({family})" if family else ""
    message = f"{title} is not modelled; its time and traffic are left out"
    counts = ALL_COUNTS if moves_data else ("messages", "bytes") if family == "one-sided" else ()
    context.assume("unmodelled-mpi", message, "", counts)
    return context.unknown(title, varies=True)


_MODELS: dict[str, Callable[[MpiCall], object]] = {
    **communicators.MODELS,
    **topologies.MODELS,
    **datatypes.MODELS,
    **{prefix + kind: collectives.collective for kind in mpi.COLLECTIVES for prefix in ("", "i")},
    **dict.fromkeys(mpi.SEND_MODES, point_to_point.send),
    **{f"i{mode}": requests.start_send for mode in mpi.SEND_MODES},
    **{f"{mode}_init": requests.make_persistent for mode in (*mpi.SEND_MODES, "recv")},
    "recv": point_to_point.receive,
    "irecv": requests.start_receive,
    **dict.fromkeys(("sendrecv", "sendrecv_replace"), point_to_point.send_and_receive),
    **dict.fromkeys(
        ("isendrecv", "isendrecv_replace"), requests.started(point_to_point.send_and_receive)
    ),
    **dict.fromkeys(("probe", "iprobe", "mprobe", "improbe"), point_to_point.probe),
    "mrecv": point_to_point.receive_matched,
    "imrecv": requests.started(point_to_point.receive_matched),
    **dict.fromkeys(("get_count", "get_elements"), point_to_point.get_count),
    **dict.fromkeys(("start", "startall"), requests.start),
    **dict.fromkeys(("wait", "waitall", "test", "testall"), requests.wait_all),
    **dict.fromkeys(("waitany", "waitsome", "testany", "testsome"), requests.wait_any),
    "request_free": requests.free,
    **dict.fromkeys(("init", "init_thread"), _initialise),
    **dict.fromkeys(("initialized", "finalized"), _has_been),
    "finalize": lambda call: call.context.remember("MPI", "finalized"),
    "abort": lambda call: endings.stop(call.state, 1, call.span),
    "query_thread": lambda call: call.give("provided", mpi.CONSTANTS["MPI_THREAD_MULTIPLE"]),
    "is_thread_main": lambda call: call.give("flag", 1),
    "get_version": _version,
    **dict.fromkeys(("get_processor_name", "get_library_version", "error_string"), _name),
    "error_class": lambda call: call.give("errorclass", call["errorcode"]),
    "alloc_mem": lambda call: call.give("baseptr", call.context.allocate(call["size"]), POINTER),
    "free_mem": lambda call: call.context.release(call["base"]),
    "info_create": lambda call: call.give("info", call.handles.of("info")),
    "op_create": lambda call: call.give("op", call.handles.of("op")),
    "comm_get_attr": _attribute,
    **dict.fromkeys(_HARMLESS.split(), lambda call: None),
    **dict.fromkeys(
        ("put", "get", "accumulate", "win_create", "win_allocate", "win_allocate_shared"),
        _one_sided,
    ),
}


class Mpi:
    def __init__(self, state: State) -> None:
        self.handles = Handles(state.world.size)
        self.mail = Mail(state)
        self.has_persistent = False

    def call(self, context: Context) -> Value:
        name = context.name.removeprefix("mpi_")
        if name in ("wtime", "wtick"):
            return context.unknown("the clock", varies=True)
        if name.endswith(("_f2c", "_c2f")) and len(context.args) == 1:
            return context.args[0]
        if name not in _MODELS:
            externals.clobber(context, _unmodelled(context))
            return 0
        call, active = MpiCall(context, self), context.state.memory.active
        try:
            _MODELS[name](call)
        except NotKnown as error:
            context.state.memory.active = active
            _give_up(call, error.unknown)
        return 0


def _give_up(call: MpiCall, unknown: Unknown) -> None:
    """An argument that the model needs is not known, so neither is anything that it gives."""
    moves_data = any(word in call.name for word in _DATA_MOVERS)
    if moves_data:
        call.state.demand(unknown, Need.MESSAGES)
        message = f"this {call.title} depends on {cause(unknown)}; it is left out"
        call.context.assume("unknown-argument", message, "", ALL_COUNTS)
    signature = mpi.SIGNATURES[call.context.name]
    for mark, name in signature:
        if (
            name in ("recvbuf", "buffer", "status")
            or (name == "buf" and "source" in call)
            or (mark == "&" and name in _OUTPUT_ARRAYS.get(call.name, ()))
        ):
            call.context.forget(call[name], None, unknown)
        elif mark == "&" and (
            name == signature[-1].name or name in ("rank_source", "indegree", "outdegree")
        ):
            call.give(name, unknown, INT)


_OUTPUT_ARRAYS = {
    "dims_create": ("dims",),
    "cart_coords": ("coords",),
    "cart_get": ("dims", "periods", "coords"),
    "graph_neighbors": ("neighbors",),
    "dist_graph_neighbors": ("sources", "destinations"),
    "group_translate_ranks": ("ranks2",),
}
