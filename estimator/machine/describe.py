"""A machine's figures as rows for a table."""

from estimator.machine.schema import Machine


def describe(machine: Machine) -> list[tuple[str, str, str]]:
    """Each figure's key, its value as written and its source; then the peak that they imply."""
    core = machine.core
    pipes = core.multiply_pipes or core.float_pipes
    peak = 2 * pipes * core.vector_width / 8 * core.frequency * machine.node.cores
    derived = ("peak of a node", f"{peak / 1e9:.1f} Gflop/s", "derived, in double precision")
    return [*machine.figures, derived]
