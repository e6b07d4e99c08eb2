"""Each cell's mass, barycentre and second moments, and how near it may be taken as those."""

import math

from nbody.arrays import Array, Indices
from nbody.core.jit import helper, inline
from nbody.core.morton import FIRST, NEXT, STOP

# Columns of a body, and the first of a cell.
X, Y, Z, GM = range(4)
# The rest of a cell: Σ Gm δxᵢ δxⱼ about its barycentre.
XX, YY, ZZ, XY, XZ, YZ = range(4, 10)
SIZE_SQUARED = 10  # to its farthest body
# What the quadrupole leaves out is about Σ Gm δx³/d⁵. This is the d² at which that is 1.
ROUGHNESS = 11
CELL_COLUMNS = 12


@inline
def _merge(cell: Array, parts: Array, first: int, stop: int, stride: int) -> None:
    """The mass, barycentre and moments of those rows, each taken as a point."""
    gm = x = y = z = xx = yy = zz = xy = xz = yz = 0.0
    # From one of them, so that points that coincide have a size of exactly zero.
    x0, y0, z0 = parts[first, X], parts[first, Y], parts[first, Z]
    for k in range(first, stop, stride):
        m = parts[k, GM]
        gm += m
        x, y, z = x + m * (parts[k, X] - x0), y + m * (parts[k, Y] - y0), z + m * (parts[k, Z] - z0)
    x, y, z = x0 + x / gm, y0 + y / gm, z0 + z / gm
    for k in range(first, stop, stride):
        m, dx, dy, dz = parts[k, GM], parts[k, X] - x, parts[k, Y] - y, parts[k, Z] - z
        xx, yy, zz = xx + m * dx * dx, yy + m * dy * dy, zz + m * dz * dz
        xy, xz, yz = xy + m * dx * dy, xz + m * dx * dz, yz + m * dy * dz
    cell[X], cell[Y], cell[Z], cell[GM] = x, y, z, gm
    cell[XX], cell[YY], cell[ZZ], cell[XY], cell[XZ], cell[YZ] = xx, yy, zz, xy, xz, yz


@helper
def find_moments(moments: Array, links: Indices, bodies: Array) -> None:
    """Of the first tree in `links`. `bodies` are in Morton order."""
    for number in range(links[0, NEXT] - 1, -1, -1):
        cell, first, stop = moments[number], links[number, FIRST], links[number, STOP]
        left = number + 1
        if links[number, NEXT] == left:
            _merge(cell, bodies, first, stop, 1)
        else:
            right = links[left, NEXT]
            _merge(cell, moments, left, right + 1, right - left)
            for column in range(XX, YZ + 1):
                cell[column] += moments[left, column] + moments[right, column]
        own, x, y, z, size_squared = bodies[first:stop], cell[X], cell[Y], cell[Z], 0.0
        for k in range(len(own)):
            dx, dy, dz = own[k, X] - x, own[k, Y] - y, own[k, Z] - z
            size_squared = max(size_squared, dx * dx + dy * dy + dz * dz)
        cell[SIZE_SQUARED] = size_squared
        cell[ROUGHNESS] = ((cell[XX] + cell[YY] + cell[ZZ]) * math.sqrt(size_squared)) ** 0.4
