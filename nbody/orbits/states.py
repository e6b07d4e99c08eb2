"""From elements to a position and a velocity."""

from typing import NamedTuple

import numpy as np

from nbody.arrays import Array
from nbody.orbits.angles import cos_sin, signed, turned
from nbody.orbits.universal import in_plane_at_time

State = tuple[Array, Array]


class Conic(NamedTuple):
    """An orbit but for the place on it. Its fields broadcast against each other."""

    gm: Array  # of both bodies
    q: Array
    e: Array
    i: Array
    node: Array
    peri: Array

    def at_true_anomaly(self, anomaly: Array) -> State:
        return self._in_space(*_in_plane_at_angle(self.e, anomaly))

    def at_mean_anomaly(self, anomaly: Array) -> State:
        """Not for a parabola, on which it is always zero."""
        anomaly = np.where(self.e < 1, signed(anomaly), anomaly)
        solved = in_plane_at_time(self.e, np.radians(anomaly) / np.abs(1 - self.e) ** 1.5)
        # Where it equals the true anomaly, the state can be exact.
        is_true = (self.e == 0) | ((self.e < 1) & (np.abs(anomaly) == 180))
        exact = _in_plane_at_angle(self.e, np.where(is_true, anomaly, 0.0))
        return self._in_space(*np.where(is_true, exact, solved))

    def at_time(self, since_pericenter: Array) -> State:
        rate = np.sqrt(self.gm / self.q) / self.q
        return self._in_space(*in_plane_at_time(self.e, since_pericenter * rate))

    def _in_space(self, x: Array, y: Array, vx: Array, vy: Array) -> State:
        speed = np.sqrt(self.gm / self.q)
        parts = x * self.q, y * self.q, 0.0, vx * speed, vy * speed, 0.0
        flat = np.stack(np.broadcast_arrays(*parts, *self)[:6], axis=-1)
        both = np.stack([flat[..., :3], flat[..., 3:]])
        position, velocity = turned(turned(turned(both, 2, self.peri), 0, self.i), 2, self.node)
        return position, velocity


def _in_plane_at_angle(e: Array, anomaly: Array) -> tuple[Array, Array, Array, Array]:
    """x, y, vx and vy for q = GM = 1."""
    cos, sin = cos_sin(np.broadcast_arrays(anomaly, e)[0])
    # 1 + cos, without the cancellation that would spoil the far end of a long ellipse.
    rise = np.where(cos < 0, sin * sin / (1 + np.abs(cos)), 1 + cos)
    is_far = cos < -0.5
    r = (1 + e) / np.where(is_far, 1 - e + e * rise, 1 + e * cos)
    h = np.sqrt(1 + e)
    return r * cos, r * sin, -sin / h, np.where(is_far, e - 1 + rise, e + cos) / h
