"""`p3t fit`, on closed forms and on the estimates of a program."""

import json
import random
from itertools import product
from pathlib import Path

import pytest
from pytest import approx

from estimator import estimate
from estimator.cli import run

AMDAHL = "threads,seconds\n" + "".join(f"{t},{1.5 + 96 / t}\n" for t in (1, 2, 4, 8, 16, 32))
MIXED = """double a[9000000], b[9000000], x[1000];
int main(void) {
#pragma omp parallel for
  for (int i = 0; i < 9000000; i++) a[i] += 3 * b[i];
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) for (int j = 0; j < 2000; j++) x[i] = 1 / (x[i] + j);
}"""


@pytest.fixture
def fit(write, capsys):
    def fitted(text, *options, encoding="utf-8"):
        Path("runs.csv").write_bytes(text.encode(encoding))
        assert run(["fit", "runs.csv", "--format", "json", *options]) == 0
        said = capsys.readouterr()
        return {**json.loads(said.out), "warnings": said.err}

    return fitted


def table(rows):
    lines = (",".join(map(str, row)) for row in rows)
    return "\n".join(["threads,frequency,memory_mode,seconds,joules", *lines])


def test_amdahl_s_law_gives_times_but_no_split(fit):
    found = fit(AMDAHL + "12,\n")
    assert found["runs"][-1]["predicted"] == {"seconds": approx(9.5, rel=0.01), "joules": None}
    assert not any(one["shares"] or one["extrapolated"] for one in found["runs"])


def test_a_roofline_and_a_cubic_power_law_are_found_under_noise(fit):
    def truth(threads, clock, memory):
        work, wait = 30 / clock / threads, 8 / memory / min(threads, 4)
        seconds = max(work, wait)
        return seconds, 50 * seconds + threads * work * clock**3

    noise = random.Random(1)
    settings = product((1, 2, 4, 8), (1, 2, 3), (0.5, 1))
    rows = [(*one, *(x * noise.gauss(1, 0.005) for x in truth(*one))) for one in settings]
    found = fit(table([*rows, (6, 2.5, 0.75, "", "")]))
    asked = found["runs"][-1]
    assert [*asked["predicted"].values()] == approx(truth(6, 2.5, 0.75), rel=0.03)
    assert [*asked["shares"].values()] == approx([0, 0.75, 0.25], abs=0.05)
    assert 0.001 < found["left_out_error"]["seconds"]["median"] < 0.02


def test_a_run_is_judged_by_a_fit_that_did_not_see_it(fit):
    wrong, right = (fit(AMDAHL + f"6,{seconds}\n") for seconds in (175, 17.5))
    assert wrong["runs"][-1]["predicted"]["seconds"] == approx(17.5, rel=0.01)
    assert wrong["left_out_error"]["seconds"]["worst"] >= 0.89
    assert "poor-fit" in wrong["warnings"] and not right["warnings"]


def test_the_fit_recovers_the_split_of_an_estimate(fit, write):
    write({"a.c": MIXED})
    rows, splits = [], []
    for threads, clock, mode in product((1, 8, 72), ("1GHz", "3GHz"), ("100%", "50%", "20%")):
        one = estimate("a.c", machine="icelake", threads=threads, frequency=clock, memory_mode=mode)
        rows.append((threads, clock, mode, one.time.total, one.totals.energy))
        splits.append(one.time.stall / one.time.total)
    found = fit(table(rows))
    assert all(errors["median"] < 0.07 for errors in found["left_out_error"].values())
    given = [(one["shares"], stall) for one, stall in zip(found["runs"], splits, strict=True)]
    assert all(shares["stall"] == approx(stall, abs=0.1) for shares, stall in given if shares)
    assert any(shares for shares, _ in given)


def test_hardware_threads_and_ranks(fit):
    speeds = {(1, 1): 1, (2, 1): 2, (1, 3): 3, (2, 2): 4, (1, 4): 4, (4, 2): 5, (4, 4): 6}
    rows = "".join(f"{r},{t},{60 / speed}\n" for (r, t), speed in speeds.items())
    found = fit(f"ranks,threads,seconds\n{rows}1,8,\n", "--cores", "4")
    assert found["runs"][-1]["predicted"]["seconds"] == approx(12, rel=0.02)


def test_what_was_never_varied_is_not_predicted(fit, capsys):
    rows = [(t, "2GHz", 1, 12 / t, "") for t in (1, 2, 3, 4, 6)]
    found = fit(table([*rows, (12, "2000 MHz", 1, "", ""), (2, "1GHz", 1, "", "")]))
    assert found["runs"][-2]["extrapolated"] and found["runs"][-1]["predicted"]["seconds"] is None
    assert "runs.csv:8" in found["warnings"]
    assert run(["fit", "runs.csv"]) == 0
    assert " ~1." in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spreadsheet_s_file_gives_the_same(fit, encoding):
    rows = AMDAHL.title().replace(",", " ;").replace(".", ",").replace("\n", ";\r\n")
    saved = fit(f"sep=;\r\n# Ours\r\n{rows};;\r\n8;99 s\r\n8;1\r\n", encoding=encoding)
    assert saved["left_out_error"] == fit(AMDAHL)["left_out_error"] and not saved["warnings"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no column `seconds`"),
        ("seconds,Seconds\n", "two columns"),
        ("threads,seconds\n1,2\n1,3\n", "and there are 1"),
        (AMDAHL + "2.5,1\n", "runs.csv:8"),
        (AMDAHL + "3,nan\n", "`seconds` cannot be `nan`"),
        (AMDAHL + "3,1e999\n", "`seconds` cannot be"),
        (AMDAHL + "3,1,5\n", "more cells"),
        ("frequency,seconds\n2GHz,1\n2400,1\n", "another kind of unit"),
        ("threads,seconds\n" + "".join(f"{t},1\n" for t in range(1, 1002)), "more than 1000"),
    ],
    ids=range(9),
)
def test_bad_tables(write, capsys, text, said):
    write({"runs.csv": text})
    assert run(["fit", "runs.csv"]) == 2
    assert said in " ".join(capsys.readouterr().err.split())
