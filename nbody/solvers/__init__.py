"""The ways to sum gravity, for scenarios and the library calls alike."""

from collections.abc import Iterator

SOLVERS = ("direct", "tree")
DEFAULT_THETA = 0.8


def solver_faults(solver: str, theta: float | None) -> Iterator[tuple[str, str]]:
    """Each as its key and its cause."""
    if theta is not None and solver != "tree":
        yield "theta", "has no meaning for the direct solver; remove it, or choose the tree"
    elif theta is not None and not 0 < theta <= 1:
        # From nearer than its own size, a cell's series does not converge.
        yield "theta", f"must be above 0 and at most 1, not {theta:g}"
