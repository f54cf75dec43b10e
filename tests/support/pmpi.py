"""The C source of a library that logs an MPICH program's sends and collectives.

Each rank's log has a number for each message, its payload, and a name for each collective call.
It shares no table with p3t, which it is there to check.
"""

_PRELUDE = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *journal;
static struct { MPI_Request request; long long bytes; } persistent[4096];
static int persistents;

/* mpi_f08 calls PMPI_Init itself, so the rank is taken from the launcher. */
__attribute__((constructor)) static void open_journal(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/rank-%s", getenv("COUNT_FOLDER"), getenv("PMI_RANK"));
    if (!(journal = fopen(path, "a"))) abort();
}

static long long size_of(MPI_Count count, MPI_Datatype type, int to) {
    int size;
    PMPI_Type_size(type, &size);
    return to == MPI_PROC_NULL ? -1 : (long long)count * size;
}

static void sent(long long bytes) {
    if (bytes >= 0) fprintf(journal, "%lld\n", bytes);
}

int MPI_Startall(int count, MPI_Request *requests) {
    for (int i = 0; i < count; i++)
        for (int k = persistents - 1; k >= 0; k--) /* handles are reused: the newest is meant */
            if (persistent[k].request == requests[i]) {
                sent(persistent[k].bytes);
                break;
            }
    return PMPI_Startall(count, requests);
}

int MPI_Start(MPI_Request *request) { return MPI_Startall(1, request); }

static void made(MPI_Request request, long long bytes) {
    if (persistents == 4096) abort();
    persistent[persistents].request = request;
    persistent[persistents++].bytes = bytes;
}

/* The mpi_f08 calls that take no buffer do not pass through the C entry points. */
static void give(int code, int *error) { if (error) *error = code; }
void mpi_barrier_f08_(int *comm, int *error) { give(MPI_Barrier(*comm), error); }
void mpi_ibarrier_f08_(int *comm, int *r, int *error) { give(MPI_Ibarrier(*comm, r), error); }
void mpi_start_f08_(int *r, int *error) { give(MPI_Start(r), error); }
void mpi_startall_f08_(int *count, int *r, int *error) { give(MPI_Startall(*count, r), error); }
"""

_TYPES = {
    "S": "const void *",
    "R": "void *",
    "i": "int",
    "n": "int",
    "v": "const int *",
    "d": "const int *",
    "a": "const MPI_Aint *",
    "t": "MPI_Datatype",
    "w": "const MPI_Datatype *",
    "o": "MPI_Op",
    "c": "MPI_Comm",
    "q": "MPI_Request *",
    "s": "MPI_Status *",
}
# In MPI 4's `_c` calls, which mpi4py makes, counts and displacements are wider.
_LARGE_TYPES = {**_TYPES, "n": "MPI_Count", "v": "const MPI_Count *", "d": "const MPI_Aint *"}
_COLLECTIVES = {
    "barrier": "c",
    "bcast": "Rntic",
    "reduce": "SRntoic",
    "reduce_scatter": "SRvtoc",
    "gatherv": "SntRvdtic",
    "scatterv": "SvdtRntic",
    "alltoallw": "SvdwRvdwc",
    "neighbor_alltoallw": "SvawRvawc",
    **dict.fromkeys(("allreduce", "scan", "exscan", "reduce_scatter_block"), "SRntoc"),
    **dict.fromkeys(("gather", "scatter"), "SntRntic"),
    **dict.fromkeys(
        ("allgather", "alltoall", "neighbor_allgather", "neighbor_alltoall"), "SntRntc"
    ),
    **dict.fromkeys(("allgatherv", "neighbor_allgatherv"), "SntRvdtc"),
    **dict.fromkeys(("alltoallv", "neighbor_alltoallv"), "SvdtRvdtc"),
}


def _wrapper(name, letters, afterwards):
    large = _function(f"{name}_c", letters, afterwards, _LARGE_TYPES) if letters[0] != "c" else ""
    return _function(name, letters, afterwards, _TYPES) + large


def _function(name, letters, afterwards, types):
    parameters = ", ".join(f"{types[letter]} p{place}" for place, letter in enumerate(letters))
    arguments = ", ".join(f"p{place}" for place in range(len(letters)))
    body = f"int code = PMPI_{name.capitalize()}({arguments}); {afterwards}; return code;"
    return f"int MPI_{name.capitalize()}({parameters}) {{ {body} }}\n"


def _wrappers():
    size = "size_of(p1, p2, p3)"
    for mode in ("send", "ssend", "bsend", "rsend"):
        yield _wrapper(mode, "Sntiic", f"sent({size})")
        yield _wrapper(f"i{mode}", "Sntiicq", f"sent({size})")
        yield _wrapper(f"{mode}_init", "Sntiicq", f"made(*p6, {size})")
    yield _wrapper("recv_init", "Rntiicq", "made(*p6, -1)")
    for prefix, last in (("", "s"), ("i", "q")):
        yield _wrapper(f"{prefix}sendrecv", f"SntiiRntiic{last}", f"sent({size})")
        yield _wrapper(f"{prefix}sendrecv_replace", f"Rntiiiic{last}", f"sent({size})")
    for kind, letters in _COLLECTIVES.items():
        for name, signature in ((kind, letters), (f"i{kind}", f"{letters}q")):
            yield _wrapper(name, signature, f'fputs("{name}\\n", journal)')


LIBRARY = _PRELUDE + "".join(_wrappers())
