"""A smooth curve through a body's frames, where they are close enough to define one."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# How far a chord may differ from what the velocities at its ends imply, as a share of the path.
# On a circle this allows a turn of about a radian between frames.
_MISMATCH = 0.1
_POINTS = 20_000
_MOST_POINTS_PER_INTERVAL = 12


def trace(times: Array, positions: Array, velocities: Array) -> tuple[Array, Array]:
    """Points along the curve, with NaN in its gaps; and the frames that it leaves out.

    Joining frames that are too far apart would draw a path that the body never took.
    """
    h = np.diff(times)[:, None]
    start, chord = positions[:-1], np.diff(positions, axis=0)
    leaving, arriving = h * velocities[:-1], h * velocities[1:]
    mismatch = np.linalg.norm(chord - (leaving + arriving) / 2, axis=1)
    length = (np.linalg.norm(leaving, axis=1) + np.linalg.norm(arriving, axis=1)) / 2
    is_joined = mismatch <= _MISMATCH * length

    # The cubic with the right position and velocity at both ends.
    points = int(np.clip(_POINTS // len(times), 2, _MOST_POINTS_PER_INTERVAL))
    s = np.linspace(0, 1, points)[:, None, None]
    curve = start + s * chord + s * (1 - s) * ((1 - s) * (leaving - chord) - s * (arriving - chord))
    curve[:, ~is_joined] = np.nan
    is_on_curve = np.append(is_joined, False) | np.append(False, is_joined)
    return curve.transpose(1, 0, 2).reshape(-1, 3), positions[~is_on_curve]
