"""OpenMP's runtime, under its C and Fortran names. A parallel region is evaluated as one thread."""

from estimator.evaluate.library.calls import LibraryCall, Model
from estimator.ir.nodes import INT
from estimator.symbolic.values import Value

_WITHOUT_EFFECT = (
    *("set_dynamic", "set_nested", "set_schedule", "set_max_active_levels"),
    *(
        f"{verb}{kind}_lock"
        for verb in ("init", "destroy", "set", "unset")
        for kind in ("", "_nest")
    ),
    *("get_dynamic", "get_nested"),
)


def _as_one_thread(answer: int) -> Model:
    def model(call: LibraryCall) -> Value:
        if call.threads > 1:
            call.assume(
                "one-thread",
                f"`{call.name.rstrip('_')}` is taken as {answer}: a parallel region is evaluated"
                " as one thread, and only worksharing loops are divided among threads",
            )
        return answer

    return model


def _set_threads(call: LibraryCall) -> Value:
    by_address = call.name.endswith("_")
    asked = call.load(call.args[0], INT) if by_address else call.args[0]
    if type(asked) is not int or asked != call.threads:
        call.assume(
            "thread-count",
            f"`omp_set_num_threads` is passed over; assumed a team of {call.threads}",
            f"pass --threads {asked if type(asked) is int else 'T'}",
        )
    return 0


_RUNTIME: dict[str, Model] = {
    **dict.fromkeys(_WITHOUT_EFFECT, lambda call: 0),
    **dict.fromkeys(("get_thread_num", "in_parallel", "get_level"), _as_one_thread(0)),
    "set_num_threads": _set_threads,
    "get_num_threads": _as_one_thread(1),
    **dict.fromkeys(("get_max_threads", "get_num_procs"), lambda call: call.threads),
    **dict.fromkeys(("test_lock", "test_nest_lock"), lambda call: 1),
    **dict.fromkeys(("get_wtime", "get_wtick"), lambda call: call.unknown("the time", varies=True)),
}

MODELS = {f"omp_{name}{end}": model for name, model in _RUNTIME.items() for end in ("", "_")}
