"""Turns what the kernel has detected into events, once they are certain, and acts on them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, takewhile

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Flags
from nbody.events.search.pair import TOUCHING
from nbody.events.search.rules import ANY_PAIR
from nbody.modes.nbody import collisions
from nbody.modes.nbody.collisions import Moment, Pair
from nbody.modes.nbody.detection import DETECTION
from nbody.modes.nbody.segment import Plan, Segment
from nbody.storage.records import MOST_EVENTS, Event

# Two segments differ by the error of a step where they meet, so an event there could be seen by
# both, or by neither. The first takes one that is within this share of a step, and in which time
# the body moves by no more than this share of its distance.
_SEAM_STEPS = 0.02
_SEAM_DISTANCES = 1e-3


class EventLog:
    def __init__(self, plan: Plan, earlier: Sequence[Event]) -> None:
        self.events: list[Event] = []
        self.hops = 0
        self.is_cut_short = False  # there were too many events to keep
        self.pending = np.zeros(
            0, DETECTION
        )  # in the segment's time; a halt may yet come before them
        self.seam = 0.0  # how far into this segment the one before may have reported
        self._plan, self._earlier = plan, list(earlier)
        self._acts = np.array([rule.action != "log" for rule in plan.rules], bool)

    def begin(self, segment: Segment, outside: NDArray[np.void]) -> None:
        """`outside` had escaped when the segment before ended. Any others that are, escape now."""
        found = segment.escaped(0.0, segment.bodies.positions, segment.bodies.velocities)
        if len(found):
            keys = [
                array["rule"] * len(segment.everyone) + array["first"] for array in (found, outside)
            ]
            known = {
                e.bodies[0] for e in self._earlier if e.kind == "escape" and e.action != "remove"
            }
            is_known = [segment.everyone.names[body] in known for body in found["first"]]
            found = found[~(np.isin(*keys) | is_known)]
        self.pending = found
        if self._acts[found["rule"]].any():
            segment.clock["halt"] = 0

    def collect(self, segment: Segment, until: float) -> None:
        """Keep the events that only log, up to that time of the segment."""
        if len(found := segment.detections()):
            self.pending = np.concatenate([self.pending, found])
        if len(self.pending):
            self._release(segment, self.pending["time"] <= until)

    def _release(self, segment: Segment, is_due: Flags) -> None:
        is_due = is_due & ~self._acts[self.pending["rule"]]
        due, self.pending = self.pending[is_due], self.pending[~is_due]
        due = np.sort(due, order=["time", "rule", "first", "second"])
        self._keep(
            self._new(self._events(due[: MOST_EVENTS + 1 - len(self.events)], segment), segment)
        )

    def _new(self, events: list[Event], segment: Segment) -> list[Event]:
        """Without those that the segment before has reported."""
        began = self._plan.time(segment.began)
        if self._earlier and not segment.began:
            self.seam = self.seam or _SEAM_STEPS * float(segment.clock["step"])

        def is_near(event: Event) -> bool:
            return bool(abs(event.time - began) <= 2 * self.seam)

        if not (self.seam and events and is_near(events[0])):
            return events
        seen = defaultdict(list)
        for event in takewhile(is_near, chain(reversed(self.events), reversed(self._earlier))):
            seen[event.kind, frozenset(event.bodies)].append(event)
        return [
            event
            for event in events
            if not (
                is_near(event)
                and any(
                    _is_same(event, other) for other in seen[event.kind, frozenset(event.bodies)]
                )
            )
        ]

    def _keep(self, events: list[Event]) -> None:
        """Those that change the bodies are kept however many there are."""
        for event in events:
            if len(self.events) < MOST_EVENTS or event.action not in ("log", "bounce"):
                self.events.append(event)
            else:
                self.is_cut_short = True

    def act(self, segment: Segment, moment: Moment) -> bool:
        """At the segment's halt. Returns whether the run stops."""
        touching, others = self._due_at_halt(segment)
        pairs = collisions.contacts(moment, touching)
        stops = [event for event in others if event.action == "stop"]
        if self._plan.settings.collisions.outcome == "stop":
            stops += [moment.collision(*pair, "stop") for pair in pairs]
        if stops:
            self._keep(stops)
            return True
        if pairs:
            self._collide(segment, moment, pairs)
        index_of = {name: index for index, name in enumerate(moment.names)} if others else {}
        for event in others:
            if moment.is_present(body := index_of[event.bodies[0]]):
                self._keep([event])
                moment.remove(body)
        return bool(np.isnan(moment.positions[:, 0]).all())

    def _due_at_halt(self, segment: Segment) -> tuple[list[Pair], list[Event]]:
        """The pairs that touch, and the other events that act. Those that only log are kept."""
        halt, step = float(segment.clock["halt"]), float(segment.clock["step"])
        self.collect(segment, halt)
        late, pending = self.pending["time"] - halt, self.pending
        moved = np.where(late <= _SEAM_STEPS * step, late * pending["speed"], np.inf)
        is_now = self._acts[pending["rule"]] & (moved <= TOUCHING * pending["distance"])
        due = np.sort(pending[is_now], order=["rule", "first", "second"])
        due["time"] = halt
        rules = self._plan.rules
        is_contact = np.array([rules[rule].kind == "collision" for rule in due["rule"]], bool)
        changed = [*due["first"], *due["second"][is_contact]]
        goes_on = ~np.isin(pending["first"], changed) & ~np.isin(pending["second"], changed)
        is_at_seam = moved <= _SEAM_DISTANCES * pending["distance"]
        self._release(segment, (goes_on | (moved <= 0)) & is_at_seam)
        closest = self._events(self._closest_passes(due[is_contact]), segment)
        self._keep([event for event in closest if event.action == "log"])
        others = self._new(self._events(due[~is_contact], segment), segment)
        others += [event for event in closest if event.action != "log"]
        self.seam = _SEAM_STEPS * step
        return due[is_contact][["first", "second"]].tolist(), others

    def _collide(self, segment: Segment, moment: Moment, pairs: list[Pair]) -> None:
        settings = self._plan.settings.collisions
        if settings.outcome == "merge":
            self._keep(collisions.merge(moment, pairs))
            return
        restitution = 1.0 if settings.restitution is None else settings.restitution
        bounces, hops = collisions.bounce(
            moment, pairs, restitution, self._plan.direction, segment.accelerations
        )
        self._keep(bounces)
        self.hops += hops

    def _closest_passes(self, contacts: NDArray[np.void]) -> NDArray[np.void]:
        """A pair that touches has come as close as it will."""
        found = [contacts[:0]]
        swapped = contacts.copy()
        swapped["first"], swapped["second"] = contacts["second"], contacts["first"]
        for name in "positions", "velocities":
            swapped[name] = contacts[name][:, ::-1]
        for number, rule in enumerate(self._plan.rules):
            if rule.kind in ("approach", "pericenter"):
                is_any = rule.center == ANY_PAIR
                own = contacts.copy() if is_any else np.concatenate([contacts, swapped])
                has_other = rule.covers[own["second"]] if is_any else own["second"] == rule.center
                own["rule"] = number
                found.append(
                    own[rule.covers[own["first"]] & has_other & (own["distance"] <= rule.distance)]
                )
        return np.concatenate(found)

    def _events(self, detections: NDArray[np.void], segment: Segment) -> list[Event]:
        names, events = segment.everyone.names, []
        times = self._plan.time(segment.began + detections["time"]).tolist()
        fields = (detections[name].tolist() for name in (DETECTION.names or ())[1:])
        for time, number, first, second, distance, speed, x, v in zip(times, *fields, strict=True):
            rule = self._plan.rules[number]
            if rule.center == ANY_PAIR and self._rank(segment, number, second) < self._rank(
                segment, number, first
            ):
                first, second, x, v = second, first, x[::-1], v[::-1]
            bodies = (names[first], names[second]) if second < len(names) else (names[first],)
            events.append(
                Event(
                    time, rule.kind, bodies, tuple(x[0]), rule.action, tuple(v[0]), distance, speed
                )
            )
        return events

    def _rank(self, segment: Segment, number: int, body: int) -> tuple[float, int]:
        """Of two, the lower is named first: the one to be removed, or else as they are listed."""
        rule, name = self._plan.rules[number], segment.everyone.names[body]
        if rule.action == "remove":
            return segment.everyone.masses[body], -body
        return rule.listed.index(name) if name in rule.listed else np.inf, body


def _is_same(event: Event, other: Event) -> bool:
    """Of two of one kind: at nearly one place, and not after a bounce has turned the body round."""
    is_close = abs(event.time - other.time) * event.speed <= 4 * _SEAM_DISTANCES * event.distance
    return bool(
        is_close and (event.kind != "crossing" or np.dot(event.velocity, other.velocity) >= 0)
    )
