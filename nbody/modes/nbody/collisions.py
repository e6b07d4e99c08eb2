"""What happens to bodies that touch. Each function changes a `Moment` in place."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from nbody.arrays import Array
from nbody.bodies import Bodies
from nbody.events.search.pair import TOUCHING
from nbody.storage.records import Event, merged_radius

Pair: TypeAlias = tuple[int, int]

# Bodies that are pressed together would bounce infinitely often. They part by at least this share
# of the smaller radius instead; a point by this share of that share of the other's.
_HOP = 1e-4
# And any that touch part at this share of their speed, so that round-off does not count as closing.
_PARTING = 1e-12
_MOST_PASSES = 10_000


@dataclass
class Moment:
    """Every body of the run at one time, to be changed."""

    time: float
    names: tuple[str, ...]
    masses: Array
    positions: Array
    velocities: Array
    radii: Array

    @classmethod
    def of(cls, bodies: Bodies, time: float) -> Self:
        arrays = bodies.masses, bodies.positions, bodies.velocities, bodies.radii
        return cls(time, bodies.names, *(array.copy() for array in arrays))

    def bodies(self) -> Bodies:
        bodies = Bodies(self.names, self.masses, self.positions, self.velocities)
        return replace(bodies, traits={"radius": self.radii})

    def is_present(self, body: int) -> bool:
        return not np.isnan(self.positions[body, 0])

    def remove(self, body: int) -> None:
        self.masses[body] = self.radii[body] = 0
        self.positions[body] = self.velocities[body] = np.nan

    def collision(self, first: int, second: int, action: str) -> Event:
        x, v = self.positions, self.velocities
        return Event(
            self.time,
            "collision",
            (self.names[first], self.names[second]),
            tuple(x[first].tolist()),
            action,
            tuple(v[first].tolist()),
            float(np.linalg.norm(x[first] - x[second])),
            float(np.linalg.norm(v[first] - v[second])),
        )


def contacts(moment: Moment, known: Iterable[Pair], bodies: Iterable[int] = ()) -> list[Pair]:
    """The known pairs, and all that touch them or the `bodies`, directly or through others."""
    pairs = {(min(pair), max(pair)) for pair in known}
    seen = {body for pair in pairs for body in pair} | set(bodies)
    waiting = sorted(seen)
    while waiting:
        body = waiting.pop()
        reach = (moment.radii + moment.radii[body]) * (1 + TOUCHING)
        is_touching = np.linalg.norm(moment.positions - moment.positions[body], axis=1) < reach
        for other in np.flatnonzero(is_touching).tolist():
            if other != body:
                pairs.add((min(body, other), max(body, other)))
            if other not in seen:
                seen.add(other)
                waiting.append(other)
    return sorted(pairs)


def _groups(pairs: list[Pair]) -> list[list[int]]:
    group_of: dict[int, list[int]] = {}
    for pair in pairs:
        small, large = sorted((group_of.setdefault(body, [body]) for body in pair), key=len)
        if small is not large:
            large += small
            group_of.update(dict.fromkeys(small, large))
    return sorted({id(group): sorted(group) for group in group_of.values()}.values())


def _shares(masses: Array) -> Array:
    """Massless bodies count as equals."""
    return masses / masses.sum() if masses.any() else np.full(len(masses), 1 / len(masses))


def merge(moment: Moment, pairs: list[Pair]) -> list[Event]:
    """The heaviest of each group takes its mass, momentum and volume; the first, of equals."""
    events = []
    while pairs:
        survivors = []
        for group in _groups(pairs):
            survivor = group[int(moment.masses[group].argmax())]
            others = [body for body in group if body != survivor]
            events += [moment.collision(survivor, other, "merge") for other in others]
            shares = _shares(moment.masses[group])[:, None]
            for array in moment.positions, moment.velocities:
                array[survivor] += (shares * (array[group] - array[survivor])).sum(0)
            for other in others:
                moment.masses[survivor] += moment.masses[other]
                moment.radii[survivor] = merged_radius(*moment.radii[[survivor, other]])
                moment.remove(other)
            survivors.append(survivor)
        # Having grown, they may reach others.
        pairs = contacts(moment, (), survivors)
    return events


def bounce(
    moment: Moment,
    pairs: list[Pair],
    restitution: float,
    direction: float,
    accelerations: Callable[[list[int]], Array],
) -> tuple[list[Event], int]:
    """Pair by pair, until none is closing. Also returns how many were only kept apart by a hop."""
    v, events, hops = moment.velocities, dict[Pair, Event](), set()
    lines = [_line(moment, pair, accelerations(list(pair))) for pair in pairs]
    for _ in range(_MOST_PASSES):
        is_settled = True
        for pair, (normal, shares, hop, noise) in zip(pairs, lines, strict=True):
            closing = -direction * float((v[pair[0]] - v[pair[1]]) @ normal)
            if closing > -max(hop, noise) / 2:
                is_settled = False
                if restitution * closing < hop:
                    hops.add(pair)
                if closing > 2 * max(hop, noise) or (closing > noise and pair not in hops):
                    events.setdefault(pair, moment.collision(*pair, "bounce"))
                change = direction * (closing + max(restitution * closing, hop, noise)) * normal
                v[pair[0]] += shares[1] * change
                v[pair[1]] -= shares[0] * change
        if is_settled:
            break
    return list(events.values()), len(hops)


def _line(moment: Moment, pair: Pair, accelerations: Array) -> tuple[Array, Array, float, float]:
    """The line of centres, the shares of the mass, and two least speeds at which to part."""
    both = list(pair)
    x, v, a = (
        np.subtract(*array)
        for array in (moment.positions[both], moment.velocities[both], accelerations)
    )
    distance = float(np.linalg.norm(x))
    normal = x / distance if distance else np.array([1.0, 0.0, 0.0])
    sliding = float(v @ v - (v @ normal) ** 2) / (distance or 1.0)
    pressing = max(-float(a @ normal) - sliding, 0.0)
    size = moment.radii[both].min() or _HOP * moment.radii[both].max()
    hop = float(np.sqrt(2 * pressing * _HOP * size))
    noise = _PARTING * float(np.abs(moment.velocities[both]).max())
    return normal, _shares(moment.masses[both]), hop, noise
