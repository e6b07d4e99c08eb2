"""Energy, momentum and angular momentum, and how far the integration has let them stray."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from nbody.algebra import cross
from nbody.arrays import Array, in_parts, squared
from nbody.bodies import Bodies
from nbody.modes.nbody.segment import Segment, States
from nbody.modes.nbody.work import has_test_orbits

# Below this fraction of K + |U|, the energy counts as zero and is no scale for its own error.
_ZERO_ENERGY = 1e-5
_NEAR_COLLISION = 1e-6
# The quantities. The last is the energy less the work that forces have done.
_ENERGY, _MOMENTUM, _SPIN, _BALANCE = range(4)
_ALL = slice(None)


class Conserved(NamedTuple):
    """A quantity for each frame and group of bodies: (frames, groups, components)."""

    value: Array
    size: Array  # the sum of its terms' sizes, which cannot cancel: (frames, groups)


@dataclass
class Ledger:
    """What earlier segments leave to the next. Its last group is the total. If any body is
    massless, each body is a group before that.

    Only the drift within a segment is entered, so the errors are net of what happens between them.
    """

    mass: float  # the totals are per unit of this
    drifts: Array  # relative: [quantity, group, component]
    energy_scales: Array  # zero until known

    @classmethod
    def blank(cls, bodies: Bodies) -> Self:
        return cls(float(bodies.masses.sum()) or 1.0, np.zeros((4, 1, 3)), np.zeros(1))

    def restart(self, drifts: Array, energy_scales: Array) -> None:
        """From a checkpoint, which may have only the first quantities."""
        self.drifts, self.energy_scales = np.zeros((4, *drifts.shape[1:])), energy_scales
        self.drifts[: len(drifts)] = drifts

    def make_room(self, segment: Segment) -> None:
        """For bodies that are new, or newly massless."""
        if not segment.bodies.masses.all():
            places = [-1] * (len(segment.everyone) + 1 - len(self.energy_scales))
            if places:
                self.drifts = np.insert(self.drifts, places, 0, axis=1)
                self.energy_scales = np.insert(self.energy_scales, places, 0)


class Conservation:
    """Over one segment, against its first state.

    Massless bodies add nothing to the totals. But where at most one body has mass, the totals
    could show no error at all; then each massless body's own energy and angular momentum per
    unit mass are conserved, and the worst of them is reported.
    """

    def __init__(self, segment: Segment, ledger: Ledger) -> None:
        self.first: list[Conserved] = []
        self._segment, self._ledger = segment, ledger
        ledger.make_room(segment)
        masses, forces = segment.bodies.masses, segment.forces.acting
        self._masses = masses
        on_masses = [each for each in forces if each.acts_on[masses > 0].any()]
        self._has_test_orbits = has_test_orbits(segment.bodies, segment.forces)

        # For each quantity, the groups in which the forces conserve it.
        total = np.array([len(ledger.energy_scales) - 1])
        self._groups = [
            total[: all(each.force.energy for each in on_masses)],
            total[
                : all(each.force.reacts for each in on_masses) and bool(masses.any() or not forces)
            ],
            total[: not on_masses],
            total[: bool(segment.work)],
        ]
        if self._has_test_orbits:
            self._keeps_energy = (masses == 0) & (not segment.forces.changes_masses)
            self._keeps_spin = masses == 0
            for each in forces:
                self._keeps_energy &= ~each.acts_on | bool(each.force.energy)
                self._keeps_spin &= ~each.acts_on
            self._is_worked_on = (masses == 0) & ~self._keeps_energy
            self._groups[_ENERGY] = segment.columns[self._keeps_energy]
            self._groups[_SPIN] = segment.columns[self._keeps_spin]
            self._groups[_BALANCE] = segment.columns[self._is_worked_on]
        # The worst that is left of groups that this segment does not follow.
        self._floors = [
            np.delete(_length(drifts), groups).max(initial=0) if len(groups) < len(drifts) else 0
            for drifts, groups in zip(ledger.drifts, self._groups, strict=True)
        ]

    def _weights(self, part: slice = _ALL) -> Array:
        return self._masses[part] / self._ledger.mass

    def measure(self, states: States) -> tuple[Array, list[Array | None]]:
        """The energy, and the three relative errors: (frames,) each, or None if not conserved."""
        added = self._force_energies(states)
        energy = np.zeros(len(added))
        for part in in_parts(len(self._masses)):
            own = 0.5 * (squared(states.velocities[:, part]) + states.potentials[:, part])
            energy += ((own + added[:, part]) * states.masses[:, part]).sum(1)
        errors = [
            np.maximum(_length(drifts).max(1), floor) if drifts.shape[1] else None
            for drifts, floor in zip(self._drifts(states, added), self._floors, strict=False)
        ]
        of_energy = [each for each in errors[::_BALANCE] if each is not None]
        worst = np.maximum(reduce(np.maximum, of_energy), max(self._floors[::_BALANCE]))
        return energy, [worst, errors[_MOMENTUM], errors[_SPIN]]

    def drifts_until(self, states: States) -> Array:
        """The ledger's, with this segment's up to the last of those states."""
        total, drifts = (
            self._ledger.drifts.copy(),
            self._drifts(states, self._force_energies(states)),
        )
        for entries, groups, own in zip(total, self._groups, drifts, strict=False):
            entries[groups, : own.shape[2]] = own[-1]
        return total

    def _force_energies(self, states: States) -> Array:
        own = states.own_positions, states.own_velocities, states.masses
        return self._segment.forces.energies(*own)

    def _drifts(self, states: States, added: Array) -> list[Array]:
        now, ledger = self._conserved(states, added), self._ledger
        if not self.first:
            self.first = [Conserved(c.value[:1], c.size[:1]) for c in now]
            if self._segment.forces.is_anchored:
                self.first[_ENERGY] = self._with_depth(self.first[_ENERGY], states, added)
            known, scale = ledger.energy_scales[self._groups[0]], _scale_of(self.first[_ENERGY])
            ledger.energy_scales[self._groups[0]] = np.where(known > 0, known, scale)
        scales = [np.maximum(c.size, first.size) for c, first in zip(now, self.first, strict=True)]
        # A fixed potential has no natural zero, so its energy is no scale either.
        if not self._segment.forces.is_anchored:
            scales[0] = ledger.energy_scales[self._groups[0]]
            # In the instant of a near collision, the energy is lost in its terms' round-off.
            scales[0] = np.maximum(scales[0], _NEAR_COLLISION * now[0].size)
        if self._segment.work:
            # Forces may add far more energy than there was at first.
            most = self._worked_on(Conserved(states.work[..., 1:2], states.work[..., 1])).size
            scale = np.maximum(_scale_of(self.first[_BALANCE]), most)
            scales[_BALANCE] = np.maximum(scale, _NEAR_COLLISION * now[_BALANCE].size)
        return [
            (c.value - first.value) / np.where(scale > 0, scale, 1.0)[..., None]
            + earlier[groups, : c.value.shape[2]]
            for c, first, scale, earlier, groups in zip(
                now, self.first, scales, ledger.drifts, self._groups, strict=False
            )
        ]

    def _with_depth(self, first: Conserved, states: States, added: Array) -> Conserved:
        """A body may start at rest where a potential is zero. It is not so twice as far out."""
        x, v, masses = states.own_positions[:1], states.own_velocities[:1], states.masses[:1]
        depth = np.abs(self._segment.forces.energies(2 * x, v, masses) - added[:1])
        if self._has_test_orbits:
            depth = depth[:, self._keeps_energy]
        else:
            depth = (depth * self._weights()).sum()
        return first._replace(size=np.fmax(first.size, np.where(depth < np.inf, depth, 0.0)))

    def _conserved(self, states: States, added: Array) -> list[Conserved]:
        parts = [_ALL] if self._has_test_orbits else in_parts(len(self._masses))
        each = (self._of_part(states, added[:, part], part) for part in parts)
        balance = [self._balance(states)] if self._segment.work else []
        return [*reduce(_added, each), *balance]

    def _of_part(self, states: States, added: Array, part: slice) -> list[Conserved]:
        """The energy, momentum and angular momentum of those bodies."""
        positions, velocities = states.own_positions[:, part], states.own_velocities[:, part]
        speeds = _length(velocities)
        kinetic = 0.5 * speeds**2
        # Between massive bodies, each pair's energy is in both their potentials.
        potential = (1.0 if self._has_test_orbits else 0.5) * states.potentials[:, part]
        energy = Conserved(
            (kinetic + potential + added)[..., None], kinetic - potential + np.abs(added)
        )
        if (
            self._has_test_orbits
            and self._segment.bodies.masses.any()
            and self._segment.forces.is_anchored
        ):
            positions = positions - positions[:, [self._segment.bodies.masses.argmax()]]
        spin = Conserved(cross(positions, velocities), _length(positions) * speeds)
        momentum = self._total(Conserved(velocities, speeds), _MOMENTUM, part)
        if self._has_test_orbits:
            energy = Conserved(*(array[:, self._keeps_energy] for array in energy))
            spin = Conserved(*(array[:, self._keeps_spin] for array in spin))
            return [energy, momentum, spin]
        return [self._total(energy, _ENERGY, part), momentum, self._total(spin, _SPIN, part)]

    def _balance(self, states: States) -> Conserved:
        """A change of mass counts as a force, so this is with the masses that there were."""
        velocities, (done, _, potential) = states.own_velocities, np.moveaxis(states.work, -1, 0)
        if self._segment.work and self._segment.work.is_barycentric:
            mean = np.einsum("b,fbc->fc", self._weights() / self._weights().sum(), velocities)
            velocities = velocities - mean[:, None]
        kinetic, share = 0.5 * squared(velocities), 1.0 if self._has_test_orbits else 0.5
        energy = kinetic + share * potential - done
        return self._worked_on(Conserved(energy[..., None], kinetic - share * potential))

    def _worked_on(self, per_unit_mass: Conserved) -> Conserved:
        if self._has_test_orbits:
            return Conserved(*(array[:, self._is_worked_on] for array in per_unit_mass))
        return self._total(per_unit_mass, _BALANCE)

    def _total(self, per_unit_mass: Conserved, quantity: int, part: slice = _ALL) -> Conserved:
        weights, kept = self._weights(part), np.s_[:, : len(self._groups[quantity])]
        return Conserved(
            np.einsum("b,fbc->fc", weights, per_unit_mass.value)[:, None][kept],
            np.einsum("b,fb->f", weights, per_unit_mass.size)[:, None][kept],
        )


def _added(some: list[Conserved], more: list[Conserved]) -> list[Conserved]:
    return [Conserved(a.value + b.value, a.size + b.size) for a, b in zip(some, more, strict=True)]


def _scale_of(first: Conserved) -> Array:
    energy, size = np.abs(first.value[0, :, 0]), first.size[0]
    return np.where(energy > _ZERO_ENERGY * size, energy, size)


def _length(vectors: Array) -> Array:
    return np.sqrt(squared(vectors))
