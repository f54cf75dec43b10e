import re
from pathlib import Path

import pytest

from estimator.frontends.fortran.reader import read
from estimator.frontends.source import Source
from estimator.ir.printer import show


@pytest.fixture
def lower(write):
    """Gives the units of {name: text}, or of one free-form text, in which `@` is the sentinel."""

    def lowered(files, processors=4, distribute=(), **options):
        files = {"p.f90": files} if isinstance(files, str) else files
        write({name: text.replace("@", "!hpf$ ") + "\n" for name, text in files.items()})
        sources = [Source(Path(name), **options) for name in files if not name.endswith(".h")]
        return read(sources, lambda _: None, processors, distribute)

    return lowered


@pytest.fixture
def printed(lower):
    """Gives the printed IR's lines that start with one of `words`, with keys cut to names."""

    def lines(files, words="map|remap", **options):
        text = "".join(map(show, lower(files, **options)))
        text = re.sub(r"[\w.]+::", "", text).replace(" from 1,", ",").replace(" from 1)", ")")
        return [line.strip() for line in text.splitlines() if re.match(rf"\s*({words})", line)]

    return lines
