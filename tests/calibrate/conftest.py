import pytest

from estimator.calibrate import host, library, messages, threads


@pytest.fixture
def frame(write, monkeypatch):
    """An empty folder, no tools named by the environment, and a brief kit without node kernels."""
    programs = [one.PROGRAM._replace(seconds=(0.05, 0.05)) for one in (host, messages, threads)]
    monkeypatch.setattr(library, "standard", lambda: programs)
    for variable in ("CC", "MPICC", "MPIEXEC"):
        monkeypatch.delenv(variable, raising=False)
