"""Bodies that are too many for a track and a name each."""

from functools import cached_property

import numpy as np

from nbody.arrays import Array, Indices
from nbody.plotting.style import COLORS, Theme, shortened
from nbody.plotting.subject import Subject
from nbody.plotting.tracks import Cubic

# A body stands out from a cloud if it has this many times the cloud's middle mass.
_HEAVY = 1000
_MOST_GROUPS = 6
_GROUP_COLORS = (1, 0, 5, 2, 3, 4)  # blue and orange first, which differ most
# The share of a cloud that the frames must trace, for it to be shown between them.
_TRACED_SHARE = 0.9


def _families(subject: Subject, bodies: Indices) -> tuple[list[str], Indices]:
    """A model calls its bodies after itself and a number, so the rest of a name is its family."""
    names, numbers = subject.run.names, dict[str, int]()
    stems = (names[body].rstrip("0123456789") for body in bodies.tolist())
    family = np.array([numbers.setdefault(stem, len(numbers)) for stem in stems], np.intp)
    return list(numbers), family


def standing_out(subject: Subject, bodies: Indices) -> Indices:
    """All of a few; or else those that are far heavier than the rest, or have a name apart."""
    if len(bodies) <= len(COLORS):
        return bodies
    if subject.mode.has_scenery:
        return bodies[:0]
    masses, family = subject.masses_at(0, bodies), _families(subject, bodies)[1]
    is_alone = np.bincount(family)[family] == 1
    is_heavy = masses > _HEAVY * np.median(masses)
    chosen = np.zeros(len(bodies), bool)
    for candidates in is_heavy, is_alone:
        if (chosen | candidates).sum() <= len(COLORS):
            chosen |= candidates
    if is_heavy.any() and not chosen.any():
        # Too many to name, so only those that tower over the others among them.
        chosen = masses > _HEAVY * np.median(masses[is_heavy])
    return np.sort(bodies[chosen][np.argsort(-masses[chosen], kind="stable")[: len(COLORS)]])


class PointCloud:
    def __init__(self, subject: Subject, bodies: Indices) -> None:
        self.subject, self.bodies = subject, bodies
        self._cubic: tuple[int, Cubic, Array] | None = None

    def __len__(self) -> int:
        return len(self.bodies)

    @cached_property
    def groups(self) -> dict[str, Indices]:
        """Indices into `bodies`, by family if there are several but few."""
        stems, family = _families(self.subject, self.bodies)
        if not 1 < len(stems) <= _MOST_GROUPS:
            return {"": np.arange(len(self))}
        return {stem or "numbered": np.flatnonzero(family == k) for k, stem in enumerate(stems)}

    def sample(self, members: Indices) -> "PointCloud":
        return PointCloud(self.subject, self.bodies[members])

    def colors(self, theme: Theme) -> list[str]:
        if len(self.groups) == 1:
            return [theme.cloud]
        return [theme.colors[k] for k in _GROUP_COLORS[: len(self.groups)]]

    def labels(self, points: Array | None = None) -> list[str]:
        """With the number in each group; if given their points, of those that are not gone."""
        labels = []
        for stem, members in self.groups.items():
            count = len(members) if points is None else np.isfinite(points[members, 0]).sum()
            name = shortened(stem.rstrip(" _-") or stem, 18)
            labels.append(f"{name} ({count:,})" if stem else f"{count:,} bodies")
        return labels

    def _cubic_from(self, row: int) -> tuple[Cubic, Array]:
        """Also each body's start, where it stays if the frames do not trace it; else NaN."""
        if self._cubic is None or self._cubic[0] != row:
            ends = [self.subject.states_at(row + k, self.bodies) for k in (0, 1)]
            cubic = Cubic(ends[0], ends[1], np.diff(self.subject.times[row : row + 2]))
            self._cubic = (
                row,
                cubic,
                np.where(cubic.is_traced()[:, None], np.nan, ends[0].positions),
            )
        return self._cubic[1:]

    def is_traced(self, row: int) -> bool:
        """From that frame to the next."""
        return not len(self) or np.isnan(self._cubic_from(row)[1][:, 0]).mean() >= _TRACED_SHARE

    def at(self, place: float) -> Array:
        row, share = int(place), place % 1
        if not len(self):
            return np.zeros((0, 3))
        if not share:
            return self.subject.positions_at(row, self.bodies)
        cubic, held = self._cubic_from(row)
        return np.where(np.isnan(held), cubic.at(share), held)
