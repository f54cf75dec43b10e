import pytest

from estimator import simulate
from estimator.network.core import loading


@pytest.fixture(scope="module", params=["as installed", "as Python"])
def either_core(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "as Python":
            patch.setattr(loading, "compiled", lambda: None)
        yield


@pytest.fixture(scope="session")
def goal(tmp_path_factory):
    """Simulates a text, or bytes, as a GOAL file."""
    path = tmp_path_factory.mktemp("goal") / "a.goal"

    def run(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return simulate(path, by_rank=True, **options)

    return run
