"""Compiles and runs programs, to count what they really do.

Sources are compiled in the order given, so a Fortran module comes before its users; of Python's,
the first is run. A program runs in the current directory, where p3t too looks for its input. MPICH
busy-polls: keep runs tiny.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.oracles import require
from tests.support.pmpi import LIBRARY

TIMEOUT = 120


def count_mpi(sources, ranks, argv=(), flags=()):
    """messages_by_rank, bytes_by_rank and collectives, as the JSON report defines them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "count.c").write_text(LIBRARY)
        _run([require("mpicc.mpich"), "-shared", "-fPIC", "count.c", "-o", "count.so"], folder)
        is_script = Path(sources[0]).suffix == ".py"
        program = _script(sources[0], folder) if is_script else [_build(sources, flags, folder)]
        preload = ["-genv", "LD_PRELOAD", folder / "count.so", "-genv", "COUNT_FOLDER", folder]
        _run([*_launcher(ranks), *preload, *program, *argv])
        logs = [(folder / f"rank-{rank}").read_text().split() for rank in range(ranks)]
    sizes = [[int(word) for word in log if word.isdigit()] for log in logs]
    return {
        "messages_by_rank": list(map(len, sizes)),
        "bytes_by_rank": list(map(sum, sizes)),
        "collectives": dict(Counter(word for log in logs for word in log if not word.isdigit())),
    }


def run_mpi4py(script, ranks, argv=()):
    """What a Python program prints."""
    with tempfile.TemporaryDirectory() as name:
        return _run([*_launcher(ranks), *_script(script, Path(name)), *argv])


def gcov_lines(sources, argv=(), ranks=1, flags=()):
    """How often each line ran, over all ranks, as {(file's base name, line): count}."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _run([*_launcher(ranks), _build(sources, ["--coverage", *flags], folder), *argv])
        reports = _run(
            [require("gcov"), "--json-format", "--stdout", *folder.glob("*.gcda")], folder
        )
    counts = Counter()
    for report in map(json.loads, reports.splitlines()):
        for file in report["files"]:
            for line in file["lines"]:
                counts[Path(file["file"]).name, line["line_number"]] += line["count"]
    return dict(counts)


def mpi_counts(estimate):
    """The same figures as `count_mpi` gives, from an estimate made with `by_rank=True`."""
    return {
        "messages_by_rank": list(estimate.totals.by_rank.messages),
        "bytes_by_rank": list(estimate.totals.by_rank.bytes),
        "collectives": dict(estimate.totals.collectives),
    }


def _launcher(ranks):
    return [require("mpiexec.mpich"), "-launcher", "fork", "-n", ranks]


def _script(path, folder):
    """mpi4py's wheel asks for MPICH under a name that Debian does not give it."""
    library = _run([require("mpicc.mpich"), "-print-file-name=libmpich.so"]).strip()
    (folder / "libmpi.so.12").symlink_to(Path(library).resolve())
    settings = {"LD_LIBRARY_PATH": folder, "MPI4PY_MPIABI": "mpich", "OPENBLAS_NUM_THREADS": 1}
    words = [word for setting in settings.items() for word in ("-env", *setting)]
    return [*words, sys.executable, "-B", "-m", "mpi4py", path]


def _build(sources, flags, folder):
    sources = [Path(source).resolve() for source in sources]
    compilers = ["mpicc.mpich" if path.suffix == ".c" else "mpifort.mpich" for path in sources]
    objects = [f"{number}.o" for number in range(len(sources))]
    for compiler, source, target in zip(compilers, sources, objects, strict=True):
        _run([require(compiler), "-O0", *flags, "-c", source, "-o", target], folder)
    linker = "mpifort.mpich" if "mpifort.mpich" in compilers else "mpicc.mpich"
    _run([require(linker), *flags, *objects, "-lm", "-o", "program"], folder)
    return folder / "program"


def _run(words, folder=None):
    done = subprocess.run(
        list(map(str, words)),
        cwd=folder,
        env={**os.environ, "MPIEXEC_TIMEOUT": str(TIMEOUT)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT + 10,
    )
    assert done.returncode == 0, f"{words}\n{done.stdout}\n{done.stderr}"
    return done.stdout
