"""Running a kit: with real tools, and with tools that fail in every way."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from estimator.calibrate import running
from estimator.calibrate.programs import bundled
from estimator.cli import run
from estimator.machine import loading
from tests.support import kits
from tests.support.oracles import require

pytestmark = pytest.mark.usefixtures("frame")


def refused(capsys, *options):
    """What a failing calibration says. It must leave the folder as it was."""
    Path("host.yaml").write_text("old")
    assert run(["calibrate", *options]) == 2
    assert Path("host.yaml").read_text() == "old"
    assert not list(Path().glob(".p3t*"))
    return " ".join(capsys.readouterr().err.split())


def has_ended(pid_file):
    status = Path(f"/proc/{Path(pid_file).read_text().strip()}/stat")
    for _ in range(200):
        if not status.exists() or status.read_text().split()[2] == "Z":
            return True
        time.sleep(0.02)
    return False


def test_an_emitted_kit_runs_under_make_alone_and_is_read_back():
    tools = ["--mpicc", require("mpicc.mpich"), "--launcher", require("mpiexec.mpich")]
    assert run(["calibrate", "--emit", "a kit", *tools]) == 0
    flags = "CFLAGS=-O1 -std=c99 -Wall -Wextra -Werror"
    made = subprocess.run(["make", "-C", "a kit", flags], capture_output=True, timeout=200)
    assert made.returncode == 0 and b"failed" not in made.stdout
    assert run(["calibrate", "--read", "a kit"]) == 0
    machine = loading.load("host.yaml")
    assert machine.compiler.flags == flags.removeprefix("CFLAGS=")
    size = subprocess.check_output(["getconf", "LEVEL1_DCACHE_SIZE"], text=True).strip()
    assert size in ("", "0", str(machine.caches["L1"].size))
    assert 1e8 < machine.memory.bandwidth.amount < 1e13


def test_the_layout_is_read_from_sysfs(write):
    first, second = sorted(os.sched_getaffinity(0))[0], sorted(os.sched_getaffinity(0))[-1]
    cpu = f"sys/devices/system/cpu/cpu{first}"
    write(bundled("host.c", "measure.c", "measure.h", "layout.c"))
    write({f"{cpu}/topology/thread_siblings_list": "0-1023\n"})
    kinds = [(1, "Instruction", "64K", 4), (1, "Data", "48K", 12), (2, "Unified", "1280K", 20)]
    for at, values in enumerate(kinds):
        names = "level", "type", "size", "ways_of_associativity", "coherency_line_size"
        files = zip(names, (*values, 128), strict=True)
        write({f"{cpu}/cache/index{at}/{name}": f"{value}\n" for name, value in files})
    subprocess.run([require("gcc"), '-DSYSFS="sys"', *Path().glob("*.c")], check=True)
    lines = subprocess.check_output(["taskset", "-c", f"{first},{second}", "./a.out"], text=True)
    assert lines.splitlines()[:3] == [
        f"fact layout 1 {len({first, second})} 1",
        "fact cache.L1 49152 12 128 1",
        "fact cache.L2 1310720 20 128 1",
    ]


def test_flags_reach_the_compiler_as_written():
    flags = r"""-O3 '-DA=$(touch x) `touch x` #1' -DB=\\\#\\"""
    assert (
        run(["calibrate", "--no-mpi", "--cc", "./" + Path(kits.compiler()).name, "--cflags", flags])
        == 0
    )
    assert (
        Path("arguments").read_text().startswith(r"[-O3][-DA=$(touch x) `touch x` #1][-DB=\#\][-o]")
    )
    assert loading.load("host.yaml").compiler.version == 'fake: "cc" #1'


@pytest.mark.parametrize(("options", "ranks"), [("-f hosts", "-f hosts -n 2"), ("-N2", "-N2")])
def test_the_launcher_runs_in_the_users_folder_with_two_ranks_at_least(options, ranks):
    launcher = kits.script("launch", 'echo "$@" > seen; while [ $# -gt 2 ]; do shift; done; "$@"')
    cc = kits.compiler()
    assert run(["calibrate", "--cc", cc, "--mpicc", cc, "--launcher", f"{launcher} {options}"]) == 0
    assert Path("seen").read_text().startswith(f"{ranks} {Path.cwd()}/")
    assert loading.load("host.yaml").network.between_nodes.eager_limit == 4096


def test_no_compiler(capsys, monkeypatch):
    assert "cannot find the C compiler `nocc`, which --cc names" in refused(capsys, "--cc", "nocc")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert "no C compiler was found" in refused(capsys)
    monkeypatch.setenv("CC", "nocc -m64")
    assert "which $CC names" in refused(capsys)


def test_a_failing_compiler(capsys):
    said = refused(capsys, "--cc", kits.script("cc", "echo licence expired >&2; exit 1"))
    assert "error[compiler-failed]" in said and "licence expired" in said
    assert "could not compile" in refused(capsys, "--cc", kits.script("cc", "exit 0"))


@pytest.mark.parametrize(
    ("body", "words"), [("kill -ILL $$", "`host` failed"), ("echo hello", "without printing")]
)
def test_a_program_that_fails(body, words, capsys):
    assert words in refused(capsys, "--no-mpi", "--cc", kits.compiler(host=body))


def test_without_openmp_the_rest_is_measured(capsys):
    assert run(["calibrate", "--no-mpi", "--cc", kits.compiler(threads="exit 1")]) == 0
    assert "going on, though the kit's program `threads` failed" in capsys.readouterr().err
    assert loading.load("host.yaml").node.cores == 8


def test_a_failing_launcher_is_an_error_only_if_it_was_named(capsys, monkeypatch):
    cc, launcher = kits.compiler(), kits.script("mpiexec", "echo no slots >&2; exit 1")
    assert "no slots" in refused(capsys, "--cc", cc, "--mpicc", cc, "--launcher", launcher)
    Path("mpicc").symlink_to(cc)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    assert run(["calibrate", "--cc", cc]) == 0
    assert "no slots" in capsys.readouterr().err


def test_a_hung_run_is_ended(capsys, monkeypatch):
    monkeypatch.setattr(running, "SPARE_SECONDS", 1.5)
    cc = kits.compiler(host=f"trap '' TERM; echo $$ > {Path.cwd()}/pid; exec sleep 100")
    assert "error[run-hung]" in refused(capsys, "--no-mpi", "--cc", cc)
    assert has_ended("pid")


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_compiler_and_writes_nothing(sign, write):
    write({"host.yaml": "old"})
    cc = kits.script("cc", f"cd {Path.cwd()}; echo $$ > new; mv new pid; exec sleep 100")
    process = subprocess.Popen(
        [sys.executable, "-m", "estimator.cli", "calibrate", "--cc", cc],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(sign, signal.SIG_DFL),
    )
    while not Path("pid").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(sign)
    assert "interrupted, and nothing was written" in process.communicate(timeout=30)[1]
    assert process.returncode == 130 and has_ended("pid")
    assert Path("host.yaml").read_text() == "old"


def test_a_kit_overwrites_only_a_kit(write, capsys):
    write({"src/Makefile": "mine"})
    assert run(["calibrate", "--emit", "src"]) == 2
    assert Path("src/Makefile").read_text() == "mine"
    assert [run(["calibrate", "--emit", "kit"]) for _ in range(2)] == [0, 0]
