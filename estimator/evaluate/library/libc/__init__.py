"""Models of the C library, the POSIX calls that programs use beside it, and OpenMP's runtime."""

from estimator.evaluate.library.calls import Model
from estimator.evaluate.library.libc import (
    getopt,
    memory,
    numbers,
    openmp,
    printing,
    scanning,
    streams,
    strings,
    system,
)

MODELS: dict[str, Model] = {
    name: model
    for part in (getopt, memory, numbers, openmp, printing, scanning, streams, strings, system)
    for name, model in part.MODELS.items()
}
