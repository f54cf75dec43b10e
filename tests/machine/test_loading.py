import json
import re
from importlib.resources import files

import pytest

from estimator.diagnostics import InputError
from estimator.machine import units
from estimator.machine.describe import describe
from estimator.machine.loading import bundled, load
from estimator.machine.schema import json_schema

START = "format_version: 1\nextends: milan\n"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="mine.yaml", encoding="utf-8"):
    with open(name, "w", encoding=encoding, newline="") as file:
        file.write(text)
    return name


def fault(name):
    with pytest.raises(InputError) as caught:
        load(name)
    (diagnostic,) = caught.value.diagnostics
    return diagnostic


@pytest.mark.parametrize("name", ["a64fx", "bgq", "generic", "icelake", "milan"])
def test_bundled_machines_credit_every_figure(name):
    assert name in bundled()
    machine = load(name)
    assert machine == load(f"{name}.yaml")
    assert machine.name == name
    assert all(source and source != f"{name}.yaml" for _, _, source in describe(machine))


def test_published_figures():
    caches = load("milan").caches
    assert [(c.size, c.ways, c.line) for c in caches.values()][:2] == [
        (32768, 8, 64),
        (524288, 8, 64),
    ]
    assert describe(load("bgq"))[-1][1] == "204.8 Gflop/s"


def test_the_stored_schema_is_current():
    stored = json.loads((files("estimator") / "machines" / "schema.json").read_text())
    assert stored == json_schema(), "write json_schema() to machines/schema.json"


def test_the_schema_s_patterns_take_what_the_loader_takes():
    assert re.match(units.SIZE.pattern, "1.25 MiB")
    assert not re.match(units.SIZE.pattern, "32 GHz")


def test_a_file_of_a_bundled_name_wins_and_may_extend_that_name():
    saved("format_version: 1\nextends: bgq\nnode: {cores: 4}\n", "bgq.yaml")
    assert (load("bgq.yaml").cores_per_node, load("bgq").cores_per_node) == (4, 16)


def test_extends_merges_figure_by_figure_relative_to_the_file(tmp_path):
    (tmp_path / "sub").mkdir()
    saved(START + "caches:\n  L1: {size: 64 KiB}\n  L3: null\n", "sub/base.yaml")
    text = "format_version: 1\nextends: base.yaml\nnode: {cores: 8}\nsources: {node: lscpu}\n"
    machine = load(saved(text, "sub/top.yaml"))
    assert (machine.name, list(machine.caches)) == ("top", ["L1", "L2"])
    assert (machine.caches["L1"].size, machine.caches["L1"].ways) == (65536, 8)
    sources = {key: source for key, _, source in describe(machine)}
    assert (sources["node.cores"], sources["caches.L1.size"]) == ("lscpu", "base.yaml")
    assert sources["caches.L2.size"] == "LUMI user guide"


def test_files_as_people_save_them():
    text = START + "# caf\u00e9\ncaches:\n  L1:\n    size: 64KiB\n"
    for variant, encoding in [(text.replace("\n", "\r\n"), "utf-8-sig"), (text, "latin-1")]:
        assert load(saved(variant, encoding=encoding)).caches["L1"].size == 65536
    assert "UTF-8" in fault(saved(text, encoding="utf-16")).message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("core:\n  frequncy: 2 GHz\n", 4, "did you mean `frequency`"),
        ("caches:\n  L1:\n    Ways: 4\n", 5, "did you mean `ways`"),
        ("netwrok: {}\n", 3, "did you mean `network`"),
        ("node:\n  cores: 2\n  cores: 4\n", 5, "given twice"),
        ("core:\n  frequency: 2 GB\n", 4, "not a unit of frequency"),
        ("core:\n  frequency: 2 ghz\n", 4, "did you mean `2 GHz`"),
        ("core:\n  frequency: 2.4\n", 4, "has no unit"),
        ("core:\n  frequency: 2.4 Hz\n", 4, "no processor"),
        ("core:\n  frequency:\n", 4, "write it like"),
        ("memory:\n  latency: -3 ns\n", 4, "not a possible time"),
        ("memory:\n  bandwidth: 0 GB/s\n", 4, "above zero"),
        ("node:\n  cores: 0\n", 4, "whole number"),
        ("node: 4\n", 3, "is a section"),
        ("node: [1, 2]\n", 3, "not a list"),
        ("caches:\n  L1:\n    size: 32 kB\n", 5, "KiB"),
        ("caches:\n  L1:\n    line: 48 B\n", 5, "power of two"),
        ("caches:\n  L2:\n    size: 512 B\n", 3, "smaller than L1"),
        ("caches:\n  L2: null\n", 3, "name them L1, L2"),
        ("node: {cores: 2}\nsources:\n  node.core: me\n", 5, "did you mean `node.cores`"),
        ("node:\n\tcores: 2\n", 4, "indented with spaces"),
        ("network:\n  topology: {kind: ring}\n", 4, "'torus'"),
        ("network:\n  topology: {shape: 4x4x4}\n", 4, "two counts"),
        ("network:\n  topology: {shape: 4 by 4}\n", 4, "not a shape"),
        ("network:\n  within_node: {offload: perhaps}\n", 4, "`true` or `false`"),
        ("network:\n  within_node:\n    from_size:\n      big: {}\n", 6, "not a size"),
        ("network:\n  within_node:\n    from_size:\n      1 kB: {gapp: 1 us}\n", 6, "`gap`"),
        ("node: &a\n  x: *a\n", 4, "alias"),
    ],
)
def test_faults_have_a_line_and_advice(text, line, words):
    diagnostic = fault(saved(START + text))
    assert diagnostic.span[:2] == ("mine.yaml", line)
    assert words in f"{diagnostic.message} {diagnostic.help}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "mapping of keys"),
        ("extends: milan\n", "`format_version` is missing"),
        ("format_version: 2\nnew_key: [1]\n", "later p3t"),
        ("format_version: 1\nextends: mine.yaml\n", "cycle"),
        ("format_version: 1\nextends: millan\n", "did you mean `milan`"),
        ("a: " + "{a: " * 5000, "levels"),
    ],
    ids=range(6),
)
def test_whole_files_that_are_refused(text, words):
    diagnostic = fault(saved(text))
    assert diagnostic.span.file == "mine.yaml"
    assert words in f"{diagnostic.message} {diagnostic.help}"


def test_an_unknown_machine():
    assert fault("bqg").code == "unknown-machine"
    assert "icelake" in fault("nothing/like.yaml").help


def test_only_figures_in_cycles_follow_the_clock():
    slow = load("milan").at_frequency(units.frequency("1GHz"))
    assert slow.caches["L2"].latency.seconds(slow.core.frequency) == pytest.approx(12e-9)
    assert slow.memory.latency.seconds(slow.core.frequency) == pytest.approx(100e-9)
    assert ("core.frequency", "1 GHz", "set for this run") in describe(slow)
