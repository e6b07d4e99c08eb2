"""A smooth curve through a body's frames, where they are close enough to define one."""

from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Array, Flags

# How far a chord may differ from what the velocities at its ends imply, as a share of the path.
# On a circle this allows a turn of about a radian between frames.
_MISMATCH = 0.1
_MOST_TURN = 1.2
# Of a track's extent. A body may turn back within so short a path, as from rest.
_CUSP = 0.02
_TURN_PER_POINT = 0.05
_MOST_POINTS = 400_000
# A path that is this small a share of a picture cannot be seen to be wrong.
UNSEEN = 1e-3


class States(NamedTuple):
    positions: Array
    velocities: Array

    def at(self, part: Any) -> "States":
        return States(self.positions[part], self.velocities[part])


class Cubic:
    """From one frame to the next, on a cubic with the right position and velocity at both ends."""

    def __init__(self, before: States, after: States, duration: Any) -> None:
        self._start, self._chord = before.positions, after.positions - before.positions
        self._leaving, self._arriving = duration * before.velocities, duration * after.velocities
        self._length = (_size(self._leaving) + _size(self._arriving)) / 2

    def is_traced(self, extent: float = 0.0) -> Flags:
        """Joining frames that are too far apart would draw a path that the body never took.

        Given the extent of the whole track, it lets pass what is too small to see.
        """
        mismatch = _size(self._chord - (self._leaving + self._arriving) / 2)
        # Half an orbit on, or any number more, the velocities cancel and so seem to match.
        is_gentle = (self.turn() <= _MOST_TURN) | (self._length <= _CUSP * extent)
        is_matched = mismatch <= np.maximum(_MISMATCH * self._length, UNSEEN * extent)
        return np.asarray(is_gentle & is_matched)

    def turn(self) -> Array:
        """Roughly, in radians."""
        return np.nan_to_num(_size(self._arriving - self._leaving) / (self._length + 1e-300))

    def at(self, share: Any, which: Any = ...) -> Array:
        chord = self._chord[which]
        bulge = (1 - share) * (self._leaving[which] - chord) - share * (
            self._arriving[which] - chord
        )
        return np.asarray(self._start[which] + share * chord + share * (1 - share) * bulge)


def _size(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))


class Track(NamedTuple):
    """Its places are frame numbers, with fractions, so they rise even if time runs backward."""

    places: Array
    curve: Array  # NaN in its gaps
    frames: Array  # the position in each
    is_traced: Flags  # for each interval

    @property
    def is_loose(self) -> Flags:
        """The frames that the curve leaves out."""
        return np.asarray(~(np.append(self.is_traced, False) | np.append(False, self.is_traced)))

    def at(self, places: Any) -> Array:
        points = [np.interp(places, self.places, values) for values in self.curve.T]
        return np.stack(points, axis=-1)

    def pieces(self, edges: Array) -> list[Array]:
        """The curve from each of those places to the next."""
        ends, cuts = self.at(edges), np.searchsorted(self.places, edges)
        return [
            np.concatenate(
                [ends[k : k + 1], self.curve[cuts[k] : cuts[k + 1]], ends[k + 1 : k + 2]]
            )
            for k in range(len(edges) - 1)
        ]


def trace(times: Array, states: States) -> Track:
    positions = states.positions
    leaps = Cubic(states.at(np.s_[:-1]), states.at(np.s_[1:]), np.diff(times)[:, None])
    known = positions[np.isfinite(positions[:, 0])]
    is_traced = leaps.is_traced(np.ptp(known, axis=0).max() if len(known) else 0.0)
    most = max(_MOST_POINTS // len(times), 1)
    # A gap has its first frame and a NaN.
    counts = np.where(is_traced, np.clip(np.ceil(leaps.turn() / _TURN_PER_POINT), 1, most), 2)
    which = np.repeat(np.arange(len(counts)), counts.astype(int))
    share = (np.arange(len(which)) - (counts.cumsum() - counts)[which]) / counts[which]
    inner = np.where(is_traced[which, None], leaps.at(share[:, None], which), np.nan)
    curve = np.where(share[:, None] == 0, positions[which], inner)
    places = np.append(which + share, len(counts))
    return Track(places, np.vstack([curve, positions[-1:]]), positions, is_traced)


def with_corners(positions: Array, places: Array, corners: Array, is_traced: bool) -> Track:
    """Straight from frame to frame, by way of the corners between them."""
    count = len(positions)
    if not is_traced:
        places, corners = np.arange(0.5, count - 1, dtype=float), np.full((count - 1, 3), np.nan)
    places = np.append(np.arange(count), places)
    order = np.argsort(places, kind="stable")
    curve = np.vstack([positions, corners])[order]
    return Track(places[order], curve, positions, np.full(count - 1, is_traced))
