"""Each figure of a machine's network against a closed form. Times are in us."""

from pathlib import Path

import pytest

from estimator.machine.loading import load
from estimator.network.programs.execution import EXACT
from estimator.skeleton.nodes import Wait
from tests.support.exchanges import SHORT_CUTS, collective, on, recv, ring, runner, send, work
from tests.support.timed import HERE

ROUND = Path(__file__).parent.parent / "support" / "round.yaml"


@pytest.fixture
def time(tmp_path):
    def run(network, *body, effort=EXACT, **options):
        path = tmp_path / "m.yaml"
        path.write_text(f"format_version: 1\nextends: {ROUND}\nnetwork: {{{network}}}\n")
        finish = runner(*body, machine=load(str(path)), **options)(effort).outcome.finish
        return pytest.approx(finish.max() / 1000, rel=1e-3)

    return run


def one_way(ranks, to, size=0):
    return on(0, ranks, send(to, size)), on(to, ranks, recv(0))


@pytest.mark.parametrize(
    ("topology", "to", "hops"),
    [
        ("kind: torus, shape: 4x4x4", 1, 1),
        ("kind: torus, shape: 4x4x4", 3, 1),
        ("kind: torus, shape: 4x4x4", 16 * 2 + 4 * 2 + 2, 6),
        ("kind: torus, shape: 8x8x8", 63, 9),  # a corner of the machine does not wrap
        ("kind: fat_tree, shape: 4x4", 3, 1),
        ("kind: fat_tree, shape: 4x4", 4, 3),
        ("kind: fat_tree, shape: 4x4", 16, 5),
        ("kind: dragonfly, shape: 4x4", 4, 2),
        ("kind: dragonfly, shape: 4x4", 16, 4),
    ],
)
def test_hops(time, topology, to, hops):
    network = f"topology: {{{topology}, hop_latency: 1 us}}"
    assert time(network, *one_way(64, to), ranks=64) == 12 + hops - 1


@pytest.mark.parametrize(("mapping", "expected"), [("block", 2), ("cyclic", 12)])
def test_mapping(time, mapping, expected):
    assert time("", *one_way(4, 1), ranks=4, per_node=2, mapping=mapping) == expected


@pytest.mark.parametrize(
    ("size", "expected"), [(9000, 12 + 9), (10_000, 7 + 5), (20_000, 7 + 2), (100_000, 10 + 10)]
)
def test_size_ranges(time, size, expected):
    ranges = "20 kB: {bandwidth: 10 GB/s}, 10 kB: {latency: 5 us, bandwidth: 2 GB/s}"
    link = f"between_nodes: {{node_bandwidth: 99 GB/s, handshake: 3 us, from_size: {{{ranges}}}}}"
    assert time(link, *one_way(2, 1, size), ranks=2) == expected


@pytest.mark.parametrize(
    ("link", "expected"),
    [("offload: true", 502), ("offload: false", 552), ("copy_bandwidth: 2 GB/s", 527)],
)
def test_who_moves_the_bytes(time, link, expected):
    body = recv(ring(2, 1), 0), send(ring(2, 1), 50_000, 4), work(500), Wait(HERE, 0, 2)
    assert time(f"between_nodes: {{{link}}}", *body, ranks=2) == expected


@pytest.mark.parametrize("effort", [EXACT, SHORT_CUTS])
def test_an_all_to_all_is_held_up_by_the_links_between_switches(time, effort):
    tree = "topology: {kind: fat_tree, shape: 4, link_bandwidth: 0.1 GB/s}"
    body = collective("alltoall", 16, 16 * 50_000)
    assert time(tree, body, ranks=16, effort=effort) == 15 * 12 + 3 * 50 + 12 * 500


def test_the_library_s_limits_and_rate_are_used(time):
    body = collective("allreduce", 4, 40_000)
    library = "collectives: {allreduce_short: 1 MB, reduce_bandwidth: 1 GB/s}"
    assert time(library, body, ranks=4) == 2 * (12 + 40 + 40)


@pytest.mark.parametrize(("structure", "passed"), [("list", 6), ("per_source", 2), ("hashed", 0)])
def test_searching_takes_time(time, structure, passed):
    senders = [on(rank, 3, work(5 * rank), send(0, 0), send(0, 0, tag=1)) for rank in (1, 2)]
    receives = [recv(rank, tag=tag) for rank in (2, 1) for tag in (1, 0)]
    network = f"matching: {{structure: {structure}, search: 10 us}}"
    assert time(network, *senders, on(0, 3, work(100), *receives), ranks=3) == 104 + 10 * passed
