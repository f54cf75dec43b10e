"""The node's kernels: a made-up host is recovered, and the real kit gives every figure."""

from pathlib import Path
from typing import get_args

import pytest
from pytest import approx

from estimator.calibrate import host, levels, library, node, widths
from estimator.calibrate.least_squares import Range, fit
from estimator.calibrate.results import parse, settled
from estimator.calibrate.singles import Clock
from estimator.cli import run
from estimator.cost import rates
from estimator.machine import loading, processor

HOST = """p3t-calibration 1
fact layout 1 1 1
fact cache.L1 32768 8 64 1
fact cache.L2 1048576 16 64 1
end host 0 0
fact L1 16384 32768
fact L2 196608 1048576
fact memory 268435456 268435456
fact units 64 4096
fact unrolls 4
fact fuses 0
"""
TRUTH = """
format_version: 1
extends: generic
core: {frequency: 2 GHz, issue_width: 4, float_pipes: 2, add_pipes: 1, multiply_pipes: 1.5,
       load_pipes: 2, store_pipes: 1, window: 60, overlap: 0.9, loop_turn: 0.5 cycles,
       loop_start: 3 cycles, add_latency: 4 cycles, multiply_latency: 5 cycles}
optimiser: {fuses: false}
tlb: {entries: 1280, miss: 30 cycles}
caches:
  L2: {bandwidth: 16 B/cycle, write_back: 2 cycles, strided: 6 cycles, scattered: 9 cycles,
       overlap: 0.5}
  L3: null
memory: {core_bandwidth: 8 GB/s, write_back: 4 ns, strided: 20 ns, scattered: 25 ns, overlap: 0.7}
"""
SINGLES = {
    **{"clock_chain": 8, "add_chain": 16, "multiply_chain": 20, "fused_chain": 36},
    **{"divide_chain": 56, "root_chain": 88, "forward_chain": 44, "integer_forward_chain": 24},
    **{"divides": 8, "fixed_divides": 8, "roots": 12, "single_divides": 6, "integer_divides": 20},
    **{"call": 6, "even_runs": 2, "uneven_runs": 2.5},
}
VECTORISED = {"loops": 8, "backwards": 5, "roots": 4, "divides": 2, "width": 8}


def made_up(machine):
    """What the kit would print on this machine, in cycles."""
    cycles = {f"single.{name}.32": time for name, time in SINGLES.items()}
    for form in (*processor.Vectorises.model_fields, "divides", "width"):
        cycles |= {f"form.{form}.512": 8 / VECTORISED.get(form, 1), f"form.{form}_scalar.512": 8}
    cycles |= {f"single.call_{name}.32": 40 for name in get_args(processor.Function)}
    cycles |= {f"same_set.{kind}.0": 12 for kind in get_args(processor.SetAccess)}
    for name, (inner, outer) in widths.works(machine).items():
        for trips in (4, 32) if name.startswith("short") else (400,):
            time = widths.Mix(name, inner, outer, trips, 0).modelled(machine.core)
            cycles |= {f"{place}.{name}.{trips}": time for place in widths.PLACES}
    for pages in (512, 1024, 1536, 2048, 4096, 8192):
        cycles |= {f"pages.packed.{pages}": 2, f"pages.apart.{pages}": 2 + 30 * (pages > 1280)}
    cycles |= {"pages.fault.0": 2000, "L1.gather.0": 1}
    cycles |= {"L1.chase.0": 6, "L2.chase.0": 16, "memory.chase.0": 202}

    def text():
        samples = (f"samples {name} {time / 2e9}\n" for name, time in cycles.items())
        return HOST + "".join(samples) + "end node 1 1\n"

    results = parse(text(), "made up")
    for at in (1, 2):
        for case in levels.cases(results, Clock(results), machine, at):
            demand = rates.demand(case.usage, case.traffic, machine)
            cycles[case.series] = demand.seconds * 2e9
    return text()


@pytest.fixture
def kit(frame, monkeypatch):
    programs = [host.PROGRAM, node.PROGRAM._replace(seconds=(0.3, 0.3))]
    monkeypatch.setattr(library, "standard", lambda: programs)


@pytest.fixture
def output(kit):
    Path("truth.yaml").write_text(TRUTH)
    return made_up(loading.load("truth.yaml"))


def test_a_made_up_host_is_recovered(output):
    Path("results.txt").write_text(output)
    assert run(["calibrate", "--read", "."]) == 0
    machine = loading.load("host.yaml")
    core, second, memory = machine.core, machine.caches["L2"], machine.memory
    times = core.add_latency, core.sqrt_latency, core.forward_latency, core.sqrt, core.branch_miss
    assert [one.amount for one in times] == [4, 18, 7, 6, 16]
    assert (core.frequency, core.vector_width, core.divide_lanes) == (2e9, 32, 2)
    assert {key for key, on in machine.optimiser.vectorises if on} == {
        "loops",
        "backwards",
        "roots",
    }
    assert not (machine.optimiser.fuses or machine.optimiser.reciprocals)
    assert (machine.tlb.entries, machine.tlb.miss.amount) == (1280, 30)
    assert (second.latency.amount, memory.latency.amount) == approx((14, 100e-9))
    assert memory.page_fault.amount == approx(1e-6)
    fitted = [
        *(core.add_pipes, core.multiply_pipes, core.load_pipes, core.store_pipes, core.window),
        *(second.bandwidth.amount, second.strided.amount, second.scattered.amount, second.overlap),
        *(memory.core_bandwidth.amount, memory.strided.amount, memory.write_back.amount),
    ]
    assert fitted == approx([1, 1.5, 2, 1, 60, 16, 6, 9, 0.5, 8e9, 20e-9, 4e-9], rel=0.08)


@pytest.mark.parametrize("damage", [("samples L2.total.0", "samples other"), ("e-09", "e-999")])
def test_damaged_samples_are_refused(output, damage, capsys):
    Path("results.txt").write_text(output.replace(*damage))
    assert run(["calibrate", "--read", "."]) == 2
    assert "`node` is incomplete or damaged" in capsys.readouterr().err


def test_the_real_kit_measures_every_figure_of_the_processor(kit):
    assert run(["calibrate", "--quick"]) == 0
    sources = {key: source for key, _, source in loading.load("host.yaml").figures}
    sections = {"core": processor.Core, "memory": processor.Memory, "tlb": processor.Tlb}
    keys = {f"{name}.{key}" for name, model in sections.items() for key in model.model_fields}
    missing = {key for key in keys if sources.get(key, "not measured").startswith("not measured")}
    # Two are sections, and one needs all the cores.
    assert missing == {"core.functions", "core.same_set", "memory.bandwidth"}


def test_a_stream_that_slows_down_early_shows_the_usable_part_of_a_cache(output):
    text = output.replace("end host", "fact cache.L3 33554432 16 64 1\nend host")
    lines = [line.replace("L2.", "L3.") for line in text.splitlines() if "samples L2." in line]
    near, far = (parse(text, "").median(f"{level}.lines.0") for level in ("L2", "memory"))
    lines += [f"samples sizes.eighths.{at} {near if at <= 4 else far}" for at in range(1, 9)]
    lines += ["fact L3 4194304 33554432", "end node"]
    Path("results.txt").write_text(text.replace("end node", "\n".join(lines)))
    assert run(["calibrate", "--read", "."]) == 0
    assert loading.load("host.yaml").caches["L3"].usable == 4.5 / 8


def test_the_model_counts_the_instructions_of_the_library_s_loops():
    works = widths.works(loading.load("generic"))
    counts = {name: (one.loads, one.floats, one.stores) for name, (one, _) in works.items()}
    assert (counts["triad"], counts["adds"], counts["pairs"]) == ((2, 1, 1), (4, 12, 4), (16, 8, 4))


def test_a_fit_keeps_to_its_range_and_to_the_guess_where_nothing_is_known():
    ranges = dict.fromkeys("abc", Range(1, 0.1, 10))
    found = fit(lambda at: [at["a"] / 3 - 1, at["b"] / 50 - 1], ranges)
    assert found == approx({"a": 3, "b": 10, "c": 1}, rel=0.01)


def test_a_host_that_is_often_disturbed_gives_its_undisturbed_time():
    assert settled([0.5] + [1.0] * 50 + [2.0] * 49) == 1
