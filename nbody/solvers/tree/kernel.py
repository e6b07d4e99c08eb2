"""The tree as a gravity solver. It gives accelerations and potentials, but no jerk."""

import numpy as np

from nbody.arrays import Array, Indices
from nbody.core.evaluation import term
from nbody.core.jit import Kernel, inline
from nbody.core.morton import FIRST, NEXT, STOP, Cells, divide, most_cells, new_cells
from nbody.core.parallel import parallel_for
from nbody.core.parts import Call, Part, run
from nbody.core.quantities import Quantity
from nbody.core.simd import Table, register_lanes
from nbody.core.system import GM, POSITION, SHIFT, System
from nbody.core.threads import POOL, using_threads
from nbody.solvers.tree import moments
from nbody.solvers.tree.terms import (
    DEPTH,
    OWN,
    RATES,
    SUM_COUNT,
    SUMS,
    TARGET_ROWS,
    add_other_bodies,
)
from nbody.solvers.tree.walk import MOST_IN_GROUP, Tree, new_targets, walk_group

_MOST_IN_LEAF = 8
# A thread takes several groups at a time, since neighbours read the same cells; but it is left
# enough pieces that none waits long for the last.
_GROUPS_IN_A_PIECE = 8
_PIECES_FOR_A_THREAD = 16
_BODIES_WORTH_THREADS = 500
_SAMPLED = 1024
_PAIRS_PER_BODY = 1000  # of a direct sum take as long as one body in the tree


# Entries of `counts`, as of the latest sums.
_SOURCES, _POINTS, _GROUPS = range(3)


class _Walks(Part):
    tree: Tree
    groups: Indices
    counts: Indices


class _Builder(Part):
    # [body, x y z Gm], with the sources first. Once they are sorted, the sums take their place.
    points: Array
    cells: Cells
    walks: _Walks
    walk_piece: Call
    threads: int
    pool: int = POOL


class _Term(Part):
    builder: _Builder
    solve: list[Call]
    sums: Table


class TreeSum:
    """It serves every segment of a run, and keeps nothing from one step to the next."""

    work_per_body = _PAIRS_PER_BODY

    def __init__(self, count: int, softening: float, theta: float, threads: int) -> None:
        self.threads, room = threads if count >= _BODIES_WORTH_THREADS else 1, max(count, 1)
        points, bodies = np.zeros((room, SUM_COUNT)), np.zeros((room, 4))
        cells = new_cells(room, scratch=bodies)
        tables = np.zeros((most_cells(room), moments.CELL_COLUMNS)), points
        numbers, lanes = (float(theta), float(softening) ** 2), map(register_lanes, ("f4", "f8"))
        tree = Tree(bodies, cells.order, cells.links, *tables, *numbers, *lanes)
        self._walks = walks = _Walks(tree, np.empty(room, np.int64), np.zeros(3, np.int64))
        self._builder = _Builder(points, cells, walks, Call(_walk_piece, walks, 0, 0), self.threads)

    def _term(self, sums: Table) -> _Term:
        return _Term(self._builder, [Call(_solve, self._builder)], sums)

    def term(self, quantity: Quantity, system: System) -> Call:
        return term(_evaluate, self._term(quantity.sums), system)

    def accelerations(self, gm: Array, positions: Array) -> Array:
        points, count, part = self._builder.points, len(gm), self._term(np.zeros((0, 0)))
        points[:count, :3], points[:count, moments.GM] = positions, gm
        self._walks.counts[:_GROUPS] = np.count_nonzero(gm), count
        kernel = _solve_alone.compiled_for(part)
        with using_threads(self.threads):
            kernel(part)
        return self._walks.tree.sums[:count, :3]

    def force_error(self) -> float:
        return _sampled_error(self._walks.tree, *self._walks.counts[:_GROUPS].tolist())


def _walk_piece(walks: _Walks, piece: int, pieces: int) -> None:
    groups = walks.counts[_GROUPS]
    for k in range(groups * piece // pieces, groups * (piece + 1) // pieces):
        walk_group(walks.tree, walks.groups[k])


def _solve(builder: _Builder) -> None:
    points, cells, tree, counts = (
        builder.points,
        builder.cells,
        builder.walks.tree,
        builder.walks.counts,
    )
    sources, count, links = counts[_SOURCES], counts[_POINTS], cells.links
    if not sources:
        for i in range(count):
            for n in range(SUM_COUNT):
                tree.sums[i, n] = 0.0
        return
    made = divide(cells, points, sources, count, _MOST_IN_LEAF)
    for slot in range(count):
        for column in range(4):
            tree.bodies[slot, column] = points[cells.order[slot], column]
    moments.find_moments(tree.moments, links, tree.bodies)
    cell = found = 0
    while cell < made:
        if links[cell, STOP] - links[cell, FIRST] <= MOST_IN_GROUP:
            builder.walks.groups[found], found, cell = cell, found + 1, links[cell, NEXT]
        else:
            cell += 1
    counts[_GROUPS] = found
    pieces = max(found // _GROUPS_IN_A_PIECE, min(found, _PIECES_FOR_A_THREAD * builder.threads))
    parallel_for(builder.walk_piece, pieces, builder.pool, builder.threads)


@Kernel
def _solve_alone(part: _Term) -> None:
    run(part.solve)


@inline
def _in_trial(bodies: Table, i: int, column: int) -> float:
    return float(
        bodies[POSITION + column, i] + bodies[SHIFT + column, i] if column < 3 else bodies[GM, i]
    )


@inline
def _is_known(walks: _Walks, system: System) -> bool:
    """A frame asks for the potential, and often the forces too, where they have just been found."""
    tree, count = walks.tree, len(system.order)
    if (
        walks.counts[_SOURCES] != system.sources
        or walks.counts[_POINTS] != count
        or not system.sources
    ):
        return False
    for slot in range(count):
        for column in range(4):
            if tree.bodies[slot, column] != _in_trial(system.bodies, tree.order[slot], column):
                return False
    return True


def _evaluate(part: _Term, system: System, first: int, stop: int) -> None:
    points, counts = part.builder.points, part.builder.walks.counts
    if not _is_known(part.builder.walks, system):
        counts[_SOURCES], counts[_POINTS] = system.sources, len(system.order)
        for i in range(len(system.order)):
            for column in range(4):
                points[i, column] = _in_trial(system.bodies, i, column)
        run(part.solve)
    for slot in range(first, stop):
        own = part.builder.walks.tree.sums[system.order[slot]]
        if len(part.sums) == 1:
            part.sums[0, slot] = -own[DEPTH]
        else:
            # Cells have no velocities, so free fall stands in for the fly-bys.
            for row in range(4):
                part.sums[row, slot] = own[row if row < 3 else RATES]


@Kernel
def _sum_directly(tree: Tree, sources: int, slots: Indices, exact: Array) -> None:
    targets, soft = new_targets(0.0), tree.softening_squared
    for first in range(0, len(slots), MOST_IN_GROUP):
        width = min(len(slots) - first, MOST_IN_GROUP)
        for k in range(MOST_IN_GROUP):
            slot = slots[first + min(k, width - 1)]
            for row in range(TARGET_ROWS):
                targets[row, k] = tree.bodies[slot, row] if row < OWN else 0.0
            targets[OWN, k] = slot
        add_other_bodies(tree.bodies, sources, targets, width, soft, tree.double_lanes)
        for k in range(width):
            for axis in range(3):
                exact[first + k, axis] = targets[SUMS + axis, k]


def _sampled_error(tree: Tree, sources: int, count: int) -> float:
    """The rms of |δa|/|a| in its latest sums, for bodies spread evenly along the Morton curve."""
    if not sources:
        return 0.0
    sampled = min(count, _SAMPLED)
    slots, exact = (2 * np.arange(sampled) + 1) * count // (2 * sampled), np.zeros((sampled, 3))
    _sum_directly.compiled_for(tree, sources, slots, exact)(tree, sources, slots, exact)
    with np.errstate(all="ignore"):
        errors = np.linalg.norm(tree.sums[tree.order[slots], :3] - exact, axis=1)
        sizes = np.linalg.norm(exact, axis=1)
        # A body on which the forces happen to cancel would stand for all.
        shares = errors / np.maximum(sizes, np.median(sizes) / 100)
        return float(np.sqrt(np.mean(np.where(np.isfinite(shares), shares, 0.0) ** 2)))
