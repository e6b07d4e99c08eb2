"""The tree as a gravity solver. It gives accelerations and potentials, but no jerk."""

from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Array, Indices
from nbody.core.addresses import address_of
from nbody.core.gravity import cost_of, evaluate
from nbody.core.instructions import call_at
from nbody.core.jit import Kernel, helper, implements, operation
from nbody.core.morton import FIRST, NEXT, STOP, Cells, divide, most_cells, new_cells
from nbody.core.parallel import parallel_for
from nbody.core.quantities import Potential, StepToAcceleration
from nbody.core.system import GM, POSITION, SHIFT, System
from nbody.core.threads import POOL
from nbody.solvers.tree import moments
from nbody.solvers.tree.registers import OWN, SUM_COUNT, SUMS, TARGET_ROWS
from nbody.solvers.tree.terms import DEPTH, RATES, add_other_bodies
from nbody.solvers.tree.walk import MOST_IN_GROUP, Tree, new_targets, walk_group

_MOST_IN_LEAF = 8
# A thread takes several groups at a time, since neighbours read the same cells; but it is left
# enough pieces that none waits long for the last.
_GROUPS_IN_A_PIECE = 8
_PIECES_FOR_A_THREAD = 16
_BODIES_WORTH_THREADS = 500
_SAMPLED = 1024
_PAIRS_PER_BODY = 1000  # of a direct sum take as long as one body in the tree


class Workspace(NamedTuple):
    """Nothing in it need outlast a step, so checkpoints leave it out."""

    points: Array  # [body, x y z Gm], with the sources first
    counts: Indices  # of the sources and of all the points, as of the sums in `tree`
    cells: Cells
    groups: Indices
    tree: Tree


class TreeSum(NamedTuple):
    workspace: Workspace
    threads: int
    solve_address: int
    walk_address: int
    pool: int = POOL


def tree_sum(count: int, softening: float, theta: float, threads: int) -> TreeSum:
    """For that many bodies at most."""
    room = max(count, 1)
    cells, (points, bodies) = new_cells(room), np.zeros((2, room, 4))
    tables = np.zeros((most_cells(room), moments.CELL_COLUMNS)), np.zeros((room, SUM_COUNT))
    tree = Tree(bodies, cells.order, cells.links, *tables, float(theta), float(softening) ** 2)
    workspace = Workspace(points, np.zeros(2, np.int64), cells, np.zeros(room, np.int64), tree)
    threads = threads if count >= _BODIES_WORTH_THREADS else 1
    solver = TreeSum(workspace, threads, 0, address_of(walk_group, tree, 0))
    return solver._replace(solve_address=address_of(_solve, solver))


@helper
def _walk_piece(tree: Tree, groups: Indices, address: int, piece: int, pieces: int) -> None:
    for k in range(len(groups) * piece // pieces, len(groups) * (piece + 1) // pieces):
        call_at(address, 0.0, (tree, groups[k]))


def _solve(solver: TreeSum) -> float:
    points, counts, cells, groups, tree = solver.workspace
    sources, count, links = counts[0], counts[1], cells.links
    if not sources:
        for i in range(count):
            for n in range(SUM_COUNT):
                tree.sums[i, n] = 0.0
        return 0.0
    made = divide(cells, points, sources, count, _MOST_IN_LEAF)
    for slot in range(count):
        for column in range(4):
            tree.bodies[slot, column] = points[cells.order[slot], column]
    moments.find_moments(tree.moments, links, tree.bodies)
    cell = found = 0
    while cell < made:
        if links[cell, STOP] - links[cell, FIRST] <= MOST_IN_GROUP:
            groups[found], found, cell = cell, found + 1, links[cell, NEXT]
        else:
            cell += 1
    pieces = max(found // _GROUPS_IN_A_PIECE, min(found, _PIECES_FOR_A_THREAD * solver.threads))
    given = tree, groups[:found], solver.walk_address
    parallel_for(_walk_piece, given, pieces, solver.pool, solver.threads)
    return 0.0


@Kernel
def solve(solver: TreeSum) -> None:
    """For the `points` and `counts` of its workspace."""
    call_at(solver.solve_address, 0.0, (solver,))


@operation
def _take_sums(quantity: Any, slot: int, sums: Array) -> None:
    raise NotImplementedError


@implements(_take_sums, Potential)
def _take_potential(quantity: Any, slot: int, sums: Array) -> None:
    quantity.sums[0, slot] = -sums[DEPTH]


@implements(_take_sums, StepToAcceleration)
def _take_acceleration(quantity: Any, slot: int, sums: Array) -> None:
    """Cells have no velocities, so free fall stands in for the fly-bys."""
    for axis in range(3):
        quantity.sums[axis, slot] = sums[axis]
    quantity.sums[3, slot] = sums[RATES]


@implements(evaluate, TreeSum)
def _evaluate(gravity: TreeSum, quantity: Any, system: System, first: int, stop: int) -> None:
    points, counts, bodies = gravity.workspace.points, gravity.workspace.counts, system.bodies
    # A frame asks for the potential, and often the forces too, where they have just been found.
    is_known = counts[0] == system.sources and counts[1] == len(system.order)
    counts[0], counts[1] = system.sources, len(system.order)
    for i in range(len(system.order)):
        for k in range(4):
            value = bodies[POSITION + k, i] + bodies[SHIFT + k, i] if k < 3 else bodies[GM, i]
            is_known &= points[i, k] == value
            points[i, k] = value
    if not is_known:
        call_at(gravity.solve_address, 0.0, (gravity,))
    for slot in range(first, stop):
        _take_sums(quantity, slot, gravity.workspace.tree.sums[system.order[slot]])


@implements(cost_of, TreeSum)
def _cost(gravity: TreeSum, system: System, targets: int) -> int:
    return targets * _PAIRS_PER_BODY


@Kernel
def _sum_directly(tree: Tree, sources: int, slots: Indices, exact: Array) -> None:
    targets = new_targets(0.0)
    for first in range(0, len(slots), MOST_IN_GROUP):
        width = min(len(slots) - first, MOST_IN_GROUP)
        for k in range(MOST_IN_GROUP):
            slot = slots[first + min(k, width - 1)]
            for row in range(TARGET_ROWS):
                targets[row, k] = tree.bodies[slot, row] if row < OWN else 0.0
            targets[OWN, k] = slot
        add_other_bodies(tree.bodies, sources, targets, width, tree.softening_squared)
        for k in range(width):
            for axis in range(3):
                exact[first + k, axis] = targets[SUMS + axis, k]


def sampled_error(solver: TreeSum) -> float:
    """The rms of |δa|/|a| in its latest sums, for bodies spread evenly along the Morton curve."""
    tree, (sources, count) = solver.workspace.tree, solver.workspace.counts.tolist()
    if not sources:
        return 0.0
    sampled = min(count, _SAMPLED)
    slots, exact = (2 * np.arange(sampled) + 1) * count // (2 * sampled), np.zeros((sampled, 3))
    _sum_directly.compiled_for(tree, sources, slots, exact)(tree, sources, slots, exact)
    with np.errstate(all="ignore"):
        errors = np.linalg.norm(tree.sums[tree.order[slots], :3] - exact, axis=1)
        sizes = np.linalg.norm(exact, axis=1)
        # A body on which the pulls happen to cancel would stand for all.
        shares = errors / np.maximum(sizes, np.median(sizes) / 100)
        return float(np.sqrt(np.mean(np.where(np.isfinite(shares), shares, 0.0) ** 2)))
