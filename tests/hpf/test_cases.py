"""Four programs with known figures, which p3t and the oracle must both reproduce."""

import json
from pathlib import Path

import pytest

from estimator import estimate
from tests.support import hpf_samples
from tests.support.hpf_oracle import Enumeration

PROGRAMS = Path(__file__).parent / "programs"
CASES = {case["name"]: case for case in json.loads((PROGRAMS / "expected.json").read_text())}
COUNTS = ("messages", "bytes", "flops")


def expected(name):
    return {count: CASES[name]["truth"][f"{count}_by_rank"] for count in COUNTS}


@pytest.mark.parametrize("name", CASES)
def test_a_known_program_is_counted_exactly(name):
    case = CASES[name]
    paths = [PROGRAMS / source for source in case["sources"]]
    totals = estimate(*paths, ranks=case["ranks"], by_rank=True).totals
    assert {count: list(getattr(totals.by_rank, count)) for count in COUNTS} == expected(name)
    assert (totals.messages, totals.bytes) == (case["truth"]["messages"], case["truth"]["bytes"])
    assert not totals.assumed


# Every time step costs the same, and running them all would take minutes.
@pytest.mark.parametrize(
    ("name", "twin", "repeats"),
    [
        ("jacobi", hpf_samples.jacobi(256), 100),
        ("lu_cyclic", hpf_samples.lu(96), 1),
        ("adi", hpf_samples.adi(130, steps=2), 5),
        ("staggered", hpf_samples.staggered(500), 1),
    ],
    ids=CASES,
)
def test_the_oracle_reproduces_the_known_figures(name, twin, repeats):
    run = Enumeration(twin)
    assert {count: [repeats * n for n in getattr(run, count)] for count in COUNTS} == expected(name)
