"""When groups form, and when they are released. Both happen as all their members finish a step."""

import math
from typing import Any

from nbody.core.jit import helper, inline
from nbody.core.parts import Call, Part, run
from nbody.core.simd import ONE_LANE, Pack, Table, dot, norm, vector
from nbody.core.system import POSITION, VELOCITY, WANTED_STEP, System
from nbody.methods.hermite.groups.binary import apsides
from nbody.methods.hermite.groups.folding import (
    fold,
    make_trial_present,
    measure_offsets,
    park,
    unfold,
)
from nbody.methods.hermite.groups.motion import fastest_rate
from nbody.methods.hermite.groups.subsystems import (
    KIND,
    MOST_MEMBERS,
    MOST_PERTURBERS,
    OFFSET,
    OWN_GM,
    RADIUS,
    REACH,
    SINGLE,
    STEP,
    STEPPED,
    TRIAL,
    WAIT,
    WIDEST,
    Subsystems,
    apart,
    is_active,
    note_slots,
)
from nbody.methods.hermite.groups.survey import Findings, nearest_source, predicted, survey

# Tides of the strongest perturber. A group that forms is well clear of being released.
_FORMS_BELOW = 5e-3
_BREAKS_ABOVE = 1.5e-2
_CANNOT_WAIT = 5e-2  # for that perturber to finish its step, and so be able to join at once
# Multiples of the apocentre of the pair that it forms around.
_JOINS_WITHIN = 8.0
_LARGEST = 16.0
# A binary is left to the search for collisions once its pericentre is within this share of contact.
_CLEARANCE = 0.02
_HEAD_ON = 1e-14  # of the apocentre. Points that collide fail, as they do without groups
_STRAIN_TO_FORM = 0.5
_ROOM_TO_FORM = 0.75  # of the list of perturbers
# Steps of a body between its looks for a partner: a look costs about as much as a step.
_STEPS_BETWEEN_LOOKS = 64
# After a survey it waits at least this many times as long as the survey took.
_WAIT_PER_SURVEY = 16


class Membership(Part):
    subsystems: Subsystems
    weigh: list[Call]  # (system): find the candidate's `strain` and `push`, if there are forces


@inline
def _measure(table: Table, group: Any) -> tuple[float, float]:
    """Set its `size`. Returns the largest radius, and how far from contact its members stay."""
    radius, contact, group.size = 0.0, 0.0, 0.0
    for k in range(group.count):
        own = table[RADIUS, group.members[k]]
        radius, contact = max(radius, own), contact + own
        for other in range(k):
            group.size = max(group.size, norm(apart(table, OFFSET, group, k, other)))
    closest = 0.0  # nothing bounds it among three
    if group.count == 2:
        x, v = apart(table, OFFSET, group, 1, 0), apart(table, OFFSET + 3, group, 1, 0)
        closest, group.size = apsides(x, v, group.gm)
        if closest < _HEAD_ON * group.size:
            return radius, 0.0
    return radius, closest - (1 + _CLEARANCE) * contact if contact else math.inf


@helper
def _examine(subsystems: Subsystems, group: Any, x: Pack, v: Pack, step: float) -> Findings:
    """Of a group or a candidate, whose centre has that state and wants that step."""
    table = subsystems.table
    radius, gap = _measure(table, group)
    is_compact = group.size < (math.inf if group.count == 2 else _LARGEST * group.scale)
    if not (is_compact and gap > 0 and group.size < table[WIDEST, group.members[0]]):
        return Findings(False, -1, math.inf, 0.0, step)
    if group.count > 2:
        # So that its size holds for the step.
        speed2 = group.gm / group.size
        for i in group.members[: group.count]:
            speed2 = max(speed2, dot(vector(table, OFFSET + 3, i), vector(table, OFFSET + 3, i)))
        step = min(step, 0.5 * group.size / math.sqrt(speed2))
    group.reach = group.size + radius
    is_possible, intruder, distance, tide, step = survey(subsystems, group, x, v, step)
    # A tide moves the pericentre at a few times that share of the orbital speed, at most.
    drift = 10 * group.tide * math.sqrt(group.gm / group.size)
    step = min(step, (gap + 0.5 * _CLEARANCE * radius) / drift)
    return Findings(is_possible, intruder, distance, tide, step)


@inline
def _may_join(subsystems: Subsystems, i: int, j: int) -> bool:
    table = subsystems.table
    return bool(subsystems.group_of[j] == SINGLE and table[KIND, j] == table[KIND, i])


@inline
def _add_member(group: Any, i: int) -> None:
    k = group.count
    while k and group.members[k - 1] > i:
        group.members[k], k = group.members[k - 1], k - 1
    group.members[k] = i
    group.count += 1


@inline
def _want(subsystems: Subsystems, group: Any, step: float) -> None:
    """Steps that are equal, or no shorter than this, come out equal."""
    for i in group.members[: group.count]:
        subsystems.bodies[WANTED_STEP, i] = step


@inline
def _copy_state(table: Table, group: Any, source: int, target: int) -> None:
    for i in group.members[: group.count]:
        for row in range(6):
            table[target + row, i] = table[source + row, i]


@inline
def _try_to_form(membership: Membership, system: System, i: int, active: int) -> int:
    """Around a body and its nearest source. Returns the steps to wait before it tries again."""
    subsystems = membership.subsystems
    bodies, j = subsystems.bodies, nearest_source(subsystems, i)
    if j < 0 or not _may_join(subsystems, i, j):
        return _STEPS_BETWEEN_LOOKS
    table, group = subsystems.table, subsystems.groups[subsystems.counts[0].groups]
    x, v = predicted(subsystems, j, ONE_LANE)
    x, v = x - vector(bodies, POSITION, i), v - vector(bodies, VELOCITY, i)
    group.scale = apsides(x, v, table[OWN_GM, i] + table[OWN_GM, j])[1]
    if not 0 < group.scale < math.inf:
        return _STEPS_BETWEEN_LOOKS
    group.count, group.members[0] = 1, i
    for _ in range(MOST_MEMBERS - 1):
        if not is_active(subsystems, j, active):
            return 1
        _add_member(group, j)
        measure_offsets(subsystems, group)
        leader, step = group.members[0], math.inf
        for member in group.members[: group.count]:
            step = min(step, bodies[WANTED_STEP, member], table[STEP, member])
        x = vector(bodies, POSITION, leader) - vector(table, OFFSET, leader)
        v = vector(bodies, VELOCITY, leader) - vector(table, OFFSET + 3, leader)
        found = _examine(subsystems, group, x, v, step)
        is_clear = found.tide < _FORMS_BELOW
        if (is_clear and not found.is_possible) or group.listed > _ROOM_TO_FORM * MOST_PERTURBERS:
            break
        if is_clear:
            subsystems.clock[0].needs_code = True
            if not subsystems.has_code[0]:
                return 1
            _copy_state(table, group, OFFSET, TRIAL)
            run(membership.weigh, system)
            if not group.strain < _STRAIN_TO_FORM:
                break
            group.time, group.rate = subsystems.clock[0].time, fastest_rate(table, OFFSET, group)
            group.has_trial, group.span, group.trial_span = True, 0.0, 0.0
            _want(subsystems, group, min(found.step, 1 / group.push))
            fold(subsystems)
            break
        j = found.intruder
        if not (found.distance < _JOINS_WITHIN * group.scale and _may_join(subsystems, i, j)):
            break
    # A survey is a pass over all bodies, where a step is one over the sources.
    return max(_STEPS_BETWEEN_LOOKS, _WAIT_PER_SURVEY * len(subsystems.order) // subsystems.sources)


@inline
def _keep_or_release(subsystems: Subsystems, number: int, active: int) -> None:
    bodies, group = subsystems.bodies, subsystems.groups[number]
    leader = group.members[0]
    x, v = vector(bodies, POSITION, leader), vector(bodies, VELOCITY, leader)
    found = _examine(subsystems, group, x, v, bodies[WANTED_STEP, leader])
    may_wait = found.tide < _CANNOT_WAIT and not is_active(
        subsystems, max(found.intruder, 0), active
    )
    if found.is_possible and group.strain < 1 and (found.tide < _BREAKS_ABOVE or may_wait):
        subsystems.table[REACH, leader] = group.reach
        step = min(found.step, 1 / group.push)
        if subsystems.table[STEP, leader] == math.inf:
            # No earlier step has shown a body how much of the tide it has to follow.
            for i in group.perturbers[: group.listed]:
                step = min(step, subsystems.first_step / group.rate)
                bodies[WANTED_STEP, i] = min(bodies[WANTED_STEP, i], step)
        _want(subsystems, group, step)
        park(subsystems, group)
        return
    _want(subsystems, group, min(found.step, subsystems.first_step / group.rate))
    for i in group.members[: group.count]:
        subsystems.table[WAIT, i] = 0
    unfold(subsystems, number)


def review(membership: Membership, system: System) -> None:
    """After a step or at the start. It lists in `fresh` the columns that it has changed."""
    subsystems = membership.subsystems
    table, clock = subsystems.table, subsystems.clock[0]
    active, subsystems.counts[0].fresh, clock.trial, clock.stage = clock.active, 0, 0.0, 0.0
    note_slots(subsystems, active)
    for i in subsystems.order[:active]:
        table[STEP, i] = (clock.time - table[STEPPED, i]) or math.inf
        table[STEPPED, i], table[WAIT, i] = clock.time, table[WAIT, i] - 1
        # A look for a partner, new derivatives and the report of a collapse all read the trial.
        make_trial_present(subsystems.bodies, i)
    for number in range(subsystems.counts[0].groups - 1, -1, -1):
        group = subsystems.groups[number]
        if group.has_trial:
            _copy_state(table, group, TRIAL, OFFSET)
            group.time, group.span = clock.time, group.trial_span
            if is_active(subsystems, group.members[0], active):
                _keep_or_release(subsystems, number, active)
    for i in subsystems.order[:active]:
        if table[WAIT, i] <= 0 and subsystems.group_of[i] == SINGLE:
            table[WAIT, i] = _try_to_form(membership, system, i, active)
