"""The buffer in which the loop leaves frames for Python."""

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Array
from nbody.core.jit import inline
from nbody.core.parts import Part
from nbody.core.system import KICK, POSITION, SHIFT, VELOCITY, System


class FrameBuffer(Part):
    times: Array  # on the system's clock
    progress: NDArray[np.int64]  # how many frames are filled, and how many are wanted
    # [term, frame, body, axis]. Adding the two terms is left to the reader, who may first move
    # the origin.
    positions: Array
    velocities: Array
    potentials: Array  # [frame, body]


FILLED, WANTED = 0, 1
_BYTES_PER_BODY = 13 * 8
_BUFFER_BYTES = 2**22


def frames_per_batch(bodies: int, frames: int) -> int:
    """All of them, or fewer if they would take over a few megabytes."""
    return max(1, min(frames, _BUFFER_BYTES // (bodies * _BYTES_PER_BODY)))


def frame_buffer(bodies: int, frames: int) -> FrameBuffer:
    frames = frames_per_batch(bodies, frames)
    return FrameBuffer(
        np.zeros(frames),
        np.zeros(2, np.int64),
        np.zeros((2, frames, bodies, 3)),
        np.zeros((2, frames, bodies, 3)),
        np.zeros((frames, bodies)),
    )


@inline
def record_trial(frames: FrameBuffer, potentials: Array, system: System) -> None:
    """Write the frame after the filled ones, from a trial that every body took."""
    frame, bodies = frames.progress[FILLED], system.bodies
    for slot in range(len(system.order)):
        i = system.order[slot]
        frames.potentials[frame, i] = potentials[0, slot]
        for axis in range(3):
            frames.positions[0, frame, i, axis] = bodies[POSITION + axis, i]
            frames.positions[1, frame, i, axis] = bodies[SHIFT + axis, i]
            frames.velocities[0, frame, i, axis] = bodies[VELOCITY + axis, i]
            frames.velocities[1, frame, i, axis] = bodies[KICK + axis, i]
