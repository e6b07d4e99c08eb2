"""Which points a picture must have in view, so that what leaves does not shrink the rest."""

from collections.abc import Sequence

import numpy as np

from nbody.arrays import Array
from nbody.orbits.hierarchy import barycenter
from nbody.plotting.reference import states_of
from nbody.plotting.subject import Subject
from nbody.plotting.tracks import Track

_SHARE_IN_VIEW = 0.99
# A cloud's view reaches at most this many times as far as three quarters of it.
_REACH = 3.5
_LARGEST_SAMPLE = 50_000
# In sizes of the system: how far an escaper is followed, and how far it must go to be cut off.
_FOLLOWED, _FAR = 1.5, 3.0


def bulk_of(points: Array) -> Array:
    """A cloud without its stragglers."""
    points = points[:: len(points) // _LARGEST_SAMPLE + 1]
    points = points[np.isfinite(points[:, 0])]
    if not len(points):
        return points
    distance = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    most, nearly_all = np.quantile(distance, [0.75, _SHARE_IN_VIEW], method="higher")
    return np.asarray(points[distance <= min(nearly_all, _REACH * most or np.inf)])


def without_escapes(subject: Subject, bodies: Sequence[int], tracks: Sequence[Track]) -> Array:
    """The tracks' points, but for those of an unbound body far from the rest."""
    points = np.stack([track.frames for track in tracks], axis=1)
    masses = subject.masses_at(0, np.array(bodies))
    staying = np.flatnonzero(np.isfinite(points[-1, :, 0])).tolist()
    is_cut = np.zeros(len(bodies), bool)
    while len(staying) > 1 and subject.mode.bodies_attract:
        middles = [_middle(masses, points[-1:], _but(staying, k))[0] for k in staying]
        far = np.linalg.norm(points[-1, staying] - middles, axis=1)
        # Of two, it is the lighter that leaves, and never the one that the view is about.
        can_leave = [bodies[k] not in subject.reference.center[:2] for k in staying]
        leaver = staying[np.lexsort(np.array([-masses[staying], far, can_leave]))[-1]]
        staying = _but(staying, leaver)
        if not _is_unbound(subject, bodies[leaver], [bodies[k] for k in staying]):
            break
        is_cut |= _cut(points, masses, leaver, staying)
    whole = [track.curve for track, cut in zip(tracks, is_cut, strict=True) if not cut]
    seen = np.vstack([points.reshape(-1, 3), *whole])
    return np.asarray(seen[np.isfinite(seen[:, 0])])


def _but(members: list[int], one: int) -> list[int]:
    return [member for member in members if member != one]


def _middle(masses: Array, points: Array, members: list[int]) -> Array:
    return barycenter(masses[members], points[:, members])


def _is_unbound(subject: Subject, body: int, others: list[int]) -> bool:
    members = [body, *others]
    masses = subject.masses_at(-1, np.array(members))
    last = [states_of(subject.run, subject.frames[-1:], member) for member in members]
    r, v = (
        np.linalg.norm(vectors[0] - barycenter(masses[1:], vectors[1:]))
        for vectors in map(np.concatenate, zip(*last, strict=True))
    )
    return bool(v * v * r > 2 * subject.settings["gravity"]["G"] * masses.sum() > 0)


def _cut(points: Array, masses: Array, leaver: int, staying: list[int]) -> bool:
    """Blanks the leaver's way in and out, and takes the recoil from the rest, if it goes far."""
    middle = _middle(masses, points, staying)
    distance = np.linalg.norm(points[:, leaver] - middle, axis=1)
    if np.isnan(distance).any():
        return False
    change = np.diff(distance)
    first = np.flatnonzero(change >= 0).min(initial=len(change))
    last = max(np.flatnonzero(change <= 0).max(initial=-1) + 1, first)
    spread = np.linalg.norm(points[:, staying] - middle[:, None], axis=2).max()
    size = max(spread, distance[first : last + 1].max(), 3 * distance.min())
    if not 0 < _FAR * size < distance.max():
        return False
    near = np.flatnonzero(distance <= _FOLLOWED * size)
    held = np.clip(np.arange(len(points)), near[0], near[-1])
    points[:, staying] += (middle[held] - middle)[:, None]
    points[distance > _FOLLOWED * size, leaver] = np.nan
    return True
