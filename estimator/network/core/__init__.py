"""The simulator's event core, in Cython's pure-Python mode. Times here are in nanoseconds.

`setup.py` joins `PARTS` into one extension module, so that they call each other in C. Where that
module is missing, or was built from other sources, the same files run as plain Python.
"""

from hashlib import sha256
from pathlib import Path

PARTS = (
    "agenda",
    "records",
    "causes",
    "queues",
    "observer",
    "wires",
    "transport",
    "graphs",
    "expressions",
    "schedules",
    "calls",
    "rounds",
    "collectives",
    "programs",
    "steering",
)


def fingerprint(folder: Path) -> str:
    """Tells the sources in this folder from those that an extension was built from."""
    texts = ((folder / f"{name}.py").read_bytes() for name in ("codes", *PARTS))
    return sha256(b"".join(texts)).hexdigest()
