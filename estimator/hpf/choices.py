"""What the user may choose of the HPF compiler, and what the program chooses for the user."""

from estimator.diagnostics import InputError

OPTIMISATIONS = {
    "vectorisation": "fetches leave the loops that do not write what they fetch",
    "coalescing": "the references to one array share their messages",
    "reductions": "a loop that only accumulates into a variable needs no REDUCTION clause",
    "schedule-reuse": "an inspector leaves the loops that do not change its subscripts",
}


class TooFewProcessors(InputError):
    """A PROCESSORS arrangement has more processors than the run."""

    needed: int
