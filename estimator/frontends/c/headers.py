"""The stub headers that stand in for a system's, and the part of <mpi.h> made from tables."""

import os
from functools import cache
from pathlib import Path

from estimator.ir import mpi

FOLDER = str(Path(__file__).with_name("include"))
_PARAMETERS = {"": "int", "+": "MPI_Aint"}


def is_stub(file: str) -> bool:
    return file.startswith(FOLDER)


def replace_mpi(texts: dict[str, bytes]) -> dict[str, bytes]:
    """Any other "mpi.h" gives way to ours, whose handles the evaluator knows."""
    return {file: b"#include <mpi.h>\n" for file in texts if os.path.basename(file) == "mpi.h"}


@cache
def mpi_tables() -> tuple[str, bytes]:
    """The path and text of a header that exists only in memory."""
    lines = [f"#define {name} ({value})" for name, value in mpi.CONSTANTS.items()]
    lines += [f"#define {name} ((void *){value})" for name, value in mpi.ADDRESSES.items()]
    for name, arguments in mpi.SIGNATURES.items():
        result = "double" if name in ("mpi_wtime", "mpi_wtick") else "int"
        types = [_PARAMETERS.get(argument.mark, "const void *") for argument in arguments]
        parameters = ", ".join([*types, "..."] if name == "mpi_pcontrol" else types) or "void"
        spelt = f"MPI_{name.removeprefix('mpi_').capitalize()}"
        lines.append(f"{result} {spelt}({parameters}), P{spelt}({parameters});")
    return os.path.join(FOLDER, "mpi_tables.h"), "\n".join(lines).encode()
