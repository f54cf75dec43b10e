"""Output of a kit on a host whose figures are known, and tools that only pretend to work."""

from pathlib import Path

HEADING = "p3t-calibration 1\nfact compiler.command cc\nfact compiler.flags -O2\nend settings 0 0\n"
HOST = """fact layout 8 2 2
fact cache.L1 49152 12 64 1
fact cache.L2 2097152 0 64 4
end host 0.001 0.001
"""


def samples(name, value, spread=0.0):
    return f"samples {name} {value * (1 - 2 * spread)!r} {value!r} {value * (1 + 2 * spread)!r}\n"


def threads(spread=0.0):
    """Two domains of 30 GB/s; a core draws 10 GB/s, with a contention of 0.3."""
    values = {"compute.16": 2e-6 / 0.8 / 1.25}
    for team in (1, 2, 4, 8):
        each = min(team, 4)
        slowdown = max(1 + 0.3 * (each - 1) / 3, each / 3)
        values[f"triad.{team}"] = values[f"read.{team}"] = slowdown / team / 10e9
        values[f"compute.{team}"] = 1e-6 / (1 - 0.2 * (team - 1) / 7)
        values[f"touch.{team}"] = 1e-9 * (1 + 0.1 * (team - 1)) / team
        runtime = {"fork_join": 1, "reduction": 1.2, "barrier": 0.4, "static": 0.3, "dynamic": 0.35}
        for what, micros in runtime.items() if team > 1 else ():
            values[f"{what}.{team}"] = micros * 1e-6 * (team / 2) ** 0.5
    lines = (samples(f"threads.{name}", value, spread) for name, value in values.items())
    return "".join(lines) + "end threads 2 2\n"


def trip(size):
    """L = 1 us, o = 0.25 us; 2 GB/s up to 4096 B, and then 8 GB/s after a handshake."""
    return 1.5e-6 + size / 2e9 if size <= 4096 else 5e-6 + size / 8e9


def messages(link="between_nodes"):
    lines = [f"fact {link}.eager_limit 4096\n", samples(f"{link}.crowd.4", 1 / 12e9)]
    for size in (8, 64, 512, 4096, 4097, 2**14, 2**18, 2**22):
        lines.append(samples(f"{link}.trip.{size}", trip(size)))
        if size <= 4096:
            lines.append(samples(f"{link}.send.{size}", 0.25e-6 + (size - 8) / 10e9))
            lines.append(samples(f"{link}.gap.{size}", 0.4e-6))
    return "".join(lines) + "end messages 1 1\n"


def script(name, body):
    path = Path(name).absolute()
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def compiler(**bodies):
    """Writes `./fakecc`, whose programs print the above, or else run these shell commands."""
    for name, text in (("host", HOST), ("threads", threads()), ("messages", messages())):
        script(f"{name}.sh", bodies.get(name, f"cat <<END\n{text}END"))
    return script(
        "fakecc",
        f"""[ "$1" = --version ] && exec echo 'fake: "cc" #1'
printf '[%s]' "$@" >> '{Path.cwd()}/arguments'
while [ "$1" != -o ]; do shift; done
cp '{Path.cwd()}'/"$2.sh" "$2" """,
    )
