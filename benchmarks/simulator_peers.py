"""Measures the simulator's speed, beside SimGrid and LogGOPSim where they are given.

    python benchmarks/simulator_peers.py [--loggopsim DIR] [--ranks 1024 65536 1048576]

SimGrid is used if `smpicc` is on the path (Debian's libsimgrid-dev). DIR holds the programs
`LogGOPSim` and `txt2bin`. Each figure is the least of the runs.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from estimator import simulate
from estimator.machine.loading import load
from estimator.network.core import loading
from estimator.network.fabric import fabric_of
from estimator.network.goal.reading import read
from estimator.network.graph import Graph, LogGOPS
from estimator.network.observations import Observations

HEAT = Path(__file__).resolve().parent.parent / "examples" / "heat2d.c"
ARGUMENTS = ["1024", "100"]
PLAIN = LogGOPS(L=2500, o=1500, g=1000, G=6, O=0, S=65535)
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="12.5GBps" lat="1us"/>
</platform>
"""


def timed(*command: str | Path, runs: int) -> tuple[float, float, str]:
    """Wall seconds, peak megabytes and the output."""
    results = []
    for _ in range(runs):
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            child = subprocess.Popen(command, stdout=output, stderr=output)
            _, status, used = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            results.append((seconds, used.ru_maxrss * MAXRSS_UNIT / 1e6, output.read()))
        if status:
            sys.exit(f"{command[0]} failed:\n{results[-1][2][-1000:]}")
    return min(results)


def from_source(counts: list[int], folder: Path, runs: int) -> None:
    print(f"heat2d.c {' '.join(ARGUMENTS)}, from source to report")
    times = []
    for ranks in counts:
        words = ["simulate", str(HEAT), "-n", str(ranks), "--", *ARGUMENTS]
        seconds, megabytes, _ = timed(sys.executable, "-m", "estimator.cli", *words, runs=runs)
        times.append(seconds)
        print(
            f"  p3t     {ranks:9,} ranks {seconds:7.2f} s {megabytes:6.0f} MB"
            f"  {seconds / times[0]:.1f} times the first",
            flush=True,
        )
    if shutil.which("smpicc"):
        seconds, megabytes = simgrid(counts[0], folder)
        print(
            f"  SimGrid {counts[0]:9,} ranks {seconds:7.2f} s {megabytes:6.0f} MB"
            f"  p3t is {seconds / times[0]:.1f} times as fast",
            flush=True,
        )


def simgrid(ranks: int, folder: Path) -> tuple[float, float]:
    """Its copy of the program skips the relaxation, and runs MPICH's collectives as p3t does."""
    source, program, platform = folder / "heat.c", folder / "heat", folder / "platform.xml"
    source.write_text(HEAT.read_text().replace("= relax(t, u, v)", "= 0"))
    platform.write_text(PLATFORM.format(last=ranks - 1))
    subprocess.run(["smpicc", "-O2", source, "-o", program], check=True)
    settings = ["--cfg=smpi/simulate-computation:no", "--cfg=smpi/coll-selector:mpich"]
    settings.append("--cfg=contexts/stack-size:256")  # KiB; the default reserves 8 GiB in all
    words = ["-np", str(ranks), "-platform", str(platform), *settings, str(program), *ARGUMENTS]
    return timed("smpirun", *words, runs=1)[:2]


def event_core(peer: Path | None, folder: Path, runs: int) -> None:
    """Each starts from its own binary form of the graph. They take turns, for the same noise."""
    goal, binary = folder / "heat.goal", folder / "heat.bin"
    goal.write_text(simulate(HEAT, ranks=1024, arguments=["1024", "20"], goal=True).goal or "")
    graph = read(goal)
    if peer:
        timed(peer / "txt2bin", "-i", goal, "-o", binary, runs=1)
    results: dict[str, list[tuple[float, int]]] = {}
    for _ in range(2 * runs):
        for name, table_size in (("p3t", None), ("p3t with statistics", 256)):
            seconds, end, events = own_run(graph, table_size)
            results.setdefault(name, []).append((seconds, end))
        if peer:
            copy = shutil.copy(binary, folder / "copy.bin")  # which it writes to
            seconds, _, output = timed(peer / "LogGOPSim", "-f", copy, runs=1)
            (last,) = re.findall(r"finishing time at host \d+: (\d+)", output)
            results.setdefault("LogGOPSim", []).append((seconds, int(last)))
    print(f"20 steps on 1,024 ranks as GOAL, without short cuts: {events:,} events")
    for name, (seconds, end) in ((name, min(each)) for name, each in results.items()):
        ratio = f", {min(results['LogGOPSim'])[0] / seconds:.1f} times LogGOPSim" if peer else ""
        print(f"  {name:20} ends at {end:,} ns, {events / seconds / 1e6:.2f}M events/s{ratio}")


def own_run(graph: Graph, table_size: int | None) -> tuple[float, int, int]:
    """Seconds, the simulated end in ns, and events."""
    packed, fabric = graph.packed(), fabric_of(load("generic"), graph.ranks, 1)
    seen, start = Observations(graph.sites, graph.ranks, table_size), time.perf_counter()
    with closing(loading.part("graphs").GraphRun(packed, fabric, seen, PLAIN)) as core:
        core.run(2**62)
        return time.perf_counter() - start, round(max(core.outcome()[0])), core.handled()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loggopsim", type=Path, metavar="DIR")
    parser.add_argument("--ranks", type=int, nargs="*", default=[1024, 65_536, 1_048_576])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not loading.compiled():
        sys.exit("the simulator's core is not compiled: run `pip install -e .`")
    with tempfile.TemporaryDirectory() as folder:
        if options.ranks:
            from_source(options.ranks, Path(folder), options.runs)
        event_core(options.loggopsim, Path(folder), options.runs)


if __name__ == "__main__":
    main()
