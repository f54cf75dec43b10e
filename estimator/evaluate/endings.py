"""How a program ends: normally, or by refusing to run, in its own words.

Much Fortran ends an error with a plain STOP, so the exit status alone does not tell. What the
program has just printed does.
"""

import re

from estimator.diagnostics import Diagnostic, Span
from estimator.evaluate.jumps import Guess, avoid, jump
from estimator.evaluate.state import State
from estimator.symbolic.values import Value, Vector

STOPPED = "stopped"
_RECENT = 150  # statements between a message and the stop that it explains
_COMPLAINT = re.compile(
    r"^\W*(\w+:\s*)?(error|fatal|usage)\b(?!\s*(=|norm|is\b|:\s*[-+\d.?]))"
    r"|\b(must|cannot|can't|could not"
    r"|couldn't|unable|invalid|illegal|requires?|needs?|abort\w*|exceed\w*|insufficient|only works"
    r"|fatal|not (enough|supported|found|divisible|a power|a square|equal))\b",
    re.IGNORECASE | re.MULTILINE,
)


def complains(text: str) -> bool:
    return _COMPLAINT.search(text) is not None


def last_words(state: State) -> list[str]:
    """The lines printed just now, from the first that complains if one does."""
    active = state.memory.active
    said = [
        p for p in state.printed if not p.where.beyond(active) and state.steps - p.step < _RECENT
    ]
    text = b"".join(printed.text for printed in said).decode(errors="replace")
    lines = list(
        dict.fromkeys(" ".join(line.split()) for line in text.splitlines() if line.strip())
    )
    complaints = [at for at, line in enumerate(lines) if complains(line)]
    return lines[complaints[0] :][:6] if complaints else lines[-2:]


def refusal(state: State, words: list[str], span: Span) -> Diagnostic:
    ranks = state.world.size
    message = f"the program aborts on {ranks} rank{'s' * (ranks != 1)}"
    return Diagnostic(
        "program-aborts",
        f"{message}: {' '.join(words)}" if words else message,
        span,
        "check -n, the program's arguments (after --) and its input files (in this directory)",
    )


def stop(
    state: State, status: Value, span: Span, message: bytes = b"", *, routine_ends: bool = False
) -> None:
    """End the active ranks. `routine_ends` if this is just the last thing that its routine does."""
    active = state.memory.active
    status = state.narrow(status)
    words = last_words(state) + [message.decode(errors="replace").strip()] * bool(message.strip())
    failed = isinstance(status, Vector) or (isinstance(status, int) and status != 0)
    failed = failed or (not routine_ends and complains("\n".join(words)))
    avoid(state, 0, "error" if failed else "stop")
    if any(x.guess and not isinstance(x.guess, Guess) for x in active.literals):
        return  # no one branch leads here, or it has no weight: the run goes on
    if failed and not active.literals and "program-aborts" not in state.endings:
        state.facts.set(state.endings, "program-aborts", refusal(state, words, span))
    elif words and not routine_ends and not active.literals:
        note = Diagnostic("early-stop", f"the program stops here: {' '.join(words)}", span)
        state.facts.set(state.endings, note.code, note)
    jump(state, STOPPED)
