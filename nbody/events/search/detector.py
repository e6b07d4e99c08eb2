"""The part of the loop that has each step traced, and hands the paths to their readers."""

from typing import Any, NamedTuple

import numpy as np

from nbody.arrays import Flags, Indices
from nbody.core.dense_output import Paths, begin_path
from nbody.core.parts import Call, Part, run
from nbody.core.system import STEP, STEP_BEGAN, System
from nbody.events.search.log import RULE_NUMBER, TIME, Log


class Sought(NamedTuple):
    """What an event that has its own search is given to build it from."""

    number: int  # by which it logs events
    rows: Indices  # the columns of its bodies
    rising: bool
    falling: bool
    start: float  # the scenario's time when the clock reads zero
    goes_on: bool  # from another segment
    system: System
    paths: Paths


class Detector(Part):
    paths: Paths
    log: Log
    halts: Flags  # by rule: the event changes the bodies, or ends the run
    before: list[Call]  # (system, paths), while those are still of the steps that have ended
    trace: list[Call]  # (system, paths)
    searches: list[Call]  # (system, paths, log)

    def saved(self) -> tuple[Any, ...]:
        return self.paths, self.before, self.searches


def detect(detector: Detector, system: System) -> None:
    clock, paths, log, bodies = system.clock[0], detector.paths, detector.log, system.bodies
    run(detector.before, system, paths)
    end = clock.time + (clock.step + clock.time_carry)
    for slot in range(clock.unsearched):
        i = system.order[slot]
        own_end = end if system.is_in_step else bodies[STEP_BEGAN, i] + bodies[STEP, i]
        begin_path(paths, i, clock.time, own_end)
    run(detector.trace, system, paths)
    logged = log.used[0]
    run(detector.searches, system, paths, log)
    if log.used[0] > log.table.shape[1]:
        log.used[0] = logged
        return
    for column in range(logged, log.used[0]):
        if detector.halts[np.int64(log.table[RULE_NUMBER, column])]:
            clock.halt = min(clock.halt, log.table[TIME, column])
    clock.unsearched = 0
