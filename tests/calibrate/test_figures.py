"""From a kit's output to a machine file, on a host whose figures are known."""

from pathlib import Path

import pytest
from pytest import approx

from estimator.cli import run
from estimator.machine import loading
from tests.support import kits

pytestmark = pytest.mark.usefixtures("frame")

WHOLE = kits.HEADING + kits.HOST + kits.messages() + kits.threads()


def read(text):
    Path("results.txt").write_bytes(text.encode())
    assert run(["calibrate", "--read", "."]) == 0
    return loading.load("host.yaml")


def sources(machine):
    return {key: source for key, _, source in machine.figures}


def test_the_node_is_recovered():
    machine = read(WHOLE)
    node = machine.node
    assert (node.cores, node.threads_per_core, node.memory_domains) == (8, 2, 2)
    assert machine.memory.bandwidth.amount == approx(60e9)
    found = node.contention, node.all_core_speed, node.smt_gain, node.serial_faults
    assert (*found, node.team_growth) == approx((0.3, 0.8, 1.25, 0.1, 0.5))
    costs = [one.amount for one in (node.fork_join, node.barrier, node.reduction, node.dispatch)]
    assert costs == approx([1e-6, 0.4e-6, 0.2e-6, 0.05e-6])
    geometry = [(one.size, one.ways, one.shared_by) for one in machine.caches.values()]
    assert geometry == [(48 * 1024, 12, 1), (2**21, 16, 4)]


@pytest.mark.parametrize("size", [8, 100, 4096, 4097, 100_000, 2**26])
def test_size_ranges_give_back_the_time_of_a_message(size):
    link = read(WHOLE).network.between_nodes
    figures = [link, *(one for start, one in sorted(link.from_size.items()) if start <= size)][-1]
    seconds = figures.latency.amount + 2 * link.overhead.amount + size / figures.bandwidth.amount
    seconds += link.handshake.amount * (size > link.eager_limit)
    assert seconds == approx(kits.trip(size), rel=1e-3)
    assert (link.latency.amount, link.gap.amount) == approx((1e-6, 0.4e-6))
    assert (link.copy_bandwidth.amount, link.node_bandwidth.amount) == approx((10e9, 12e9))


@pytest.mark.parametrize(("slow_rounds", "factor", "word"), [(4, 1, "faster"), (6, 3, "slower")])
def test_a_link_with_two_speeds_is_taken_at_the_commoner(slow_rounds, factor, word):
    """By chance, long messages met mostly the rarer speed."""
    lines = []
    for size in (8, 64, 512, 4096, 4097, 2**14, 2**18, 2**22):
        slow = slow_rounds if size < 2**18 else 10 - slow_rounds
        for times in [3] * slow + [1] * (10 - slow):
            name, seconds = f"between_nodes.batches.trip.{size}", times * kits.trip(size)
            lines.append(f"samples {name} {seconds} {times}e-6 {times}e-6\n")
    machine = read(WHOLE.replace("end messages", "".join(lines) + "end messages"))
    link = machine.network.between_nodes
    rates = [one.bandwidth.amount * factor for one in (link, *link.from_size.values())]
    assert rates == approx([2e9] * 3 + [8e9] * 3, rel=1e-3)
    assert f"{word} of two speeds 3.0" in sources(machine)["network.between_nodes.latency"]


def test_a_node_carries_at_least_what_one_message_does():
    crowds = (kits.samples("between_nodes.crowd.4", 1 / rate) for rate in (12e9, 3e9))
    link = read(WHOLE.replace(*crowds)).network.between_nodes
    assert link.node_bandwidth.amount == approx(8e9)


def test_the_rate_of_a_reduction_is_the_library_s():
    text = WHOLE.replace("end messages", kits.samples("combine", 1 / 5e9) + "end messages")
    assert read(text).network.collectives.reduce_bandwidth.amount == approx(5e9)


def test_sources_give_spreads_and_mark_what_was_not_measured():
    found = sources(read(kits.HEADING + kits.HOST + kits.messages() + kits.threads(0.03)))
    assert found["node.barrier"].endswith("spread 3.0%")
    for key in ("network.within_node.latency", "power.idle_node", "caches.L2.ways"):
        assert found[key].startswith("not measured")


def test_a_program_that_was_cut_short_counts_for_nothing():
    found = sources(read(WHOLE.removesuffix("end threads 2 2\n")))
    assert found["memory.bandwidth"].startswith("not measured")


def test_output_as_it_arrives_from_another_machine():
    clean = read(WHOLE)
    banner = WHOLE.replace("fact between", "Welcome to the cluster\n\nfact between")
    assert read("\ufeff" + banner.replace(" ", " \t").replace("\n", "\r\n")) == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not the output of a calibration kit"),
        (WHOLE.replace("calibration 1", "calibration 2"), "unknown version"),
        (kits.HEADING + kits.threads(), "`host` is missing or cut short"),
        (WHOLE + "samples a 1,5\n", "expected only numbers"),
        (WHOLE + "samples a nan\n", "not finite"),
        (WHOLE.replace("threads.barrier.2", "other"), "`threads` is incomplete or damaged"),
        (WHOLE.replace("49152 12 64", "49152 12 60"), "give no machine"),
    ],
)
def test_damaged_output_is_refused(text, words, write, capsys):
    write({"results.txt": text, "host.yaml": "old"})
    assert run(["calibrate", "--read", "results.txt"]) == 2
    assert words in capsys.readouterr().err
    assert Path("host.yaml").read_text() == "old"


def test_noise_is_named(capsys):
    read(kits.HEADING + kits.HOST + kits.threads(0.2))
    said = capsys.readouterr().err
    assert "10 of 10 figures vary by over 15%" in said


@pytest.mark.parametrize(
    "text", [kits.HOST + kits.threads(0.45), kits.HOST.replace("0.001 0.001", "10 4")]
)
def test_a_very_noisy_result_replaces_no_file(text, write, capsys):
    write({"results.txt": kits.HEADING + text, "host.yaml": "old"})
    assert run(["calibrate", "--read", "."]) == 1
    assert "too noisy to replace host.yaml" in capsys.readouterr().err
    assert Path("host.yaml").read_text() == "old"
    assert loading.load("host.noisy.yaml").node.cores == 8
