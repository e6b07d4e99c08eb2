"""Short runs from the start, and the step that they show each method to need."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from nbody.errors import IntegrationError
from nbody.modes.actions import ActionError
from nbody.modes.engine import Engine
from nbody.modes.nbody.options import Option, with_integrator
from nbody.scenario.resolve import Resolved
from nbody.scenario.schedule import Schedule
from nbody.simulation.accuracy.misses import LARGEST, Errors, errors_of, growth_of
from nbody.simulation.runner import Runner
from nbody.simulation.verification import verify
from nbody.storage.recorder import MemoryRecorder, Progress
from nbody.storage.records import Frames, Outcome, Setup
from nbody.storage.run import RunData

# Work is in about a nanosecond each. A trial takes this much or this share of the run, with its
# own finer run.
_TRIAL_WORK, _TRIAL_SHARE = 2.5e7, 0.04
# It is cut short at so many times its work, and made again if it could be so many times longer.
_TOO_LONG, _MISJUDGED, _MOST_STARTS = 2, 4, 8
_FEWEST_STEPS = 6
# A prime number of intervals does not keep meeting a periodic orbit at the same phase.
_FRAMES = 212, 54, 14, 6
_FEWEST_FRAMES, _PARTS = 4, 8
# A step is shorter than the trials call for by this factor, and by more if they were short.
_CAUTION, _CAUTION_IF_SHORT = 1.1, 1.2
_LEAST_MARGIN = 1.6  # in the error


def _margin(order: int, is_short: bool) -> float:
    return max((_CAUTION_IF_SHORT if is_short else _CAUTION) ** order, _LEAST_MARGIN)


class Trial(NamedTuple):
    """What is expected of the whole run with that step."""

    option: Option
    step: float
    miss: float  # its error, as a multiple of what is asked for
    work: float  # of its steps
    clearance: float = math.inf  # of the error that was measured, over the least possible
    is_short: bool = False
    floor: float = 0.0  # the miss that round-off or the solver leaves with any step

    def scaled(self, step: float, order: float) -> "Trial":
        gain = (step / self.step) ** order
        return self._replace(
            step=step,
            miss=self.miss * gain,
            work=self.work * self.step / step,
            clearance=self.clearance * gain,
        )

    def aimed(self, measured: float | None = None) -> "Trial":
        """At the step that it calls for, as far as the method's range allows."""
        order = self.option.method.order
        excess = max(self.miss * _margin(order, self.is_short) / max(self.floor, 1), 1 / LARGEST)
        # Terms of higher order make an error rise faster than the order says, and fall no slower.
        slope = min(max(measured or order + 2 * (excess < 1), order), order + 4)
        return self.scaled(self.option.rounded(self.step * excess ** (-1 / slope)), slope)


def forecast(trials: Sequence[Trial]) -> Trial:
    """From the trials of one method, of which the latest two show how fast its error falls."""
    earlier, latest = trials[-2:][0], trials[-1]
    if latest.floor > 1 and latest.clearance < 3:
        return latest._replace(miss=latest.floor)
    if earlier.step == latest.step or not (earlier.miss and latest.miss):
        return latest.aimed()
    slope = math.log(earlier.miss / latest.miss) / math.log(earlier.step / latest.step)
    if slope < latest.option.method.order / 4 and min(earlier.miss, latest.miss) > 1:
        return latest._replace(clearance=1.0)  # the error is not the step's
    return latest.aimed(slope)


def trial_of(
    option: Option, step: float, engine: Engine, errors: Sequence[Errors], span: float, work: float
) -> Trial:
    miss, worst = max(((each.at(span), each) for each in errors), key=lambda pair: pair[0])
    is_lost = worst.sound < len(worst.sizes) or not worst.floor
    clearance = math.inf if is_lost else float(worst.sizes[-1]) / worst.floor
    longer = span / worst.elapsed[-1] if worst.elapsed[-1] else 1.0
    floor = float(worst.floor * longer ** worst.powers[0])
    if (of_paths := path_miss(option, step, engine, longer)) > miss:
        miss, clearance = of_paths, math.inf
    return Trial(option, step, miss, work, clearance, bool(longer > 1), floor)


def path_miss(option: Option, step: float, engine: Engine, longer: float = 1.0) -> float:
    """An energy shows neither a light body nor a phase, but that is no reason to lose them. So the
    running estimate of a run so many times longer counts too, down to the method's usual step."""
    if engine.settings.accuracy.position:
        return 0.0
    order = option.method.order
    most = (step / option.usual) ** order / _margin(order, longer > 1)
    return float(min(engine.path_miss * longer ** growth_of(engine)["position"][1], most))


class Trials:
    def __init__(
        self, scenario: Resolved, schedule: Schedule, runner: Runner, turns: float
    ) -> None:
        self._scenario, self._schedule, self._runner = scenario, schedule, runner
        self.turns = turns  # as the latest adaptive trial shows them
        self.spent = 0.0
        self._share = 0.0  # of the run. All are as long as the first, so that they compare fairly

    def expected_work(self, option: Option, step: float) -> float:
        """Of the steps of the whole run."""
        steps = option.steps(step, self._schedule.span, self.turns)
        return option.prices.of(steps, steps * option.method.cost.evaluations)

    def learn(self, option: Option, step: float, engine: Engine, share: float) -> float:
        """The same, from an engine that has done that share of it."""
        work = self._work(option, engine) / share
        if option.key == "eta":
            self.turns *= work / self.expected_work(option, step)
        return work

    def price(self, option: Option, step: float) -> float:
        """Of one more trial."""
        return self._with_finer(option, self._share * self.expected_work(option, step))

    def _with_finer(self, option: Option, work: float) -> float:
        extra = option.prices.start + self._frames(option) * option.prices.frame
        if self._scenario.settings.accuracy.position:
            return (1 + option.method.refinement) * work + 2 * extra
        return work + extra

    def _allowance(self, work: float) -> float:
        """For the steps of one trial, without those of its finer run."""
        runs = 3 if self._scenario.settings.accuracy.position else 1
        return max(_TRIAL_WORK, _TRIAL_SHARE * work) / runs

    def _frames(self, option: Option) -> int:
        most = self._allowance(0) / 3 / option.prices.frame
        return next((count for count in _FRAMES if count <= most), _FRAMES[-1])

    def _fair_share(self, option: Option, step: float) -> float:
        work = self.expected_work(option, step)
        steps = option.steps(step, self._schedule.span, self.turns)
        share = max(self._allowance(work) / work, _FEWEST_STEPS / steps)
        return 1.0 if share > 0.6 else share

    def run(self, option: Option, step: float) -> Trial | None:
        """None if the integration fails."""
        scenario, span = with_integrator(self._scenario, option.keys(step)), self._schedule.span
        share, is_open = self._share or self._fair_share(option, step), not self._share
        try:
            for _ in range(_MOST_STARTS):
                engine, schedule, run, recorder = self._begun(scenario, option, step, share)
                reached = max(abs(run.times[-1] - schedule.start), engine.elapsed) / span
                is_whole = engine.is_stopped or (len(run.times) == schedule.frames and share == 1)
                work = self.learn(option, step, engine, 1.0 if is_whole else reached)
                fair = self._fair_share(option, step)
                if len(run.times) < _FEWEST_FRAMES and not is_whole:
                    share, is_open = reached / 2, False  # cut short before there was much to see
                elif is_open and not is_whole and fair > _MISJUDGED * share:
                    share = min(fair, 30 * share)
                else:
                    break
                self.spent += self._work(option, engine) + option.prices.start
            found = None
            if scenario.settings.accuracy.position:
                found = verify(scenario, engine, schedule, run, recorder, self._runner, "choosing")
        except (IntegrationError, ActionError):
            return None
        self.spent += self._with_finer(option, self._work(option, engine))
        errors = errors_of(run, found, engine)
        self._share = 1.0 if is_whole else errors[0].elapsed[-1] / span
        span = errors[0].elapsed[-1] if is_whole else span
        return trial_of(option, step, engine, errors, span, work)

    @staticmethod
    def _work(option: Option, engine: Engine) -> float:
        steps = engine.body_steps / len(engine.bodies)
        return option.prices.of(max(steps, 1), max(engine.evaluations, 1))

    def _begun(
        self, scenario: Resolved, option: Option, step: float, share: float
    ) -> tuple[Engine, Schedule, RunData, MemoryRecorder]:
        """That share of the run, or less if it takes far more work than was expected."""
        whole, expected = self._schedule, self.expected_work(option, step)
        end = whole.start + whole.direction * share * whole.span
        end = whole.end if share == 1 or end == whole.start else end
        schedule = Schedule(whole.start, end, self._frames(option))
        engine = self._runner.start(scenario, schedule)
        recorder = MemoryRecorder(Setup({}, scenario.bodies, {}), schedule.frames)
        most = _TOO_LONG * max(self._allowance(expected), share * expected)
        for frames in self._frames_within(most, engine, schedule, option):
            recorder.append(frames)
        run = recorder.finish(Progress(engine.events, Outcome(), None))
        return engine, schedule, run, recorder

    def _frames_within(
        self, most: float, engine: Engine, schedule: Schedule, option: Option
    ) -> Iterator[Frames]:
        """In a few parts, since one slice of an engine's work may be more than a trial's."""
        size = schedule.frames // _PARTS + 2
        for first in range(0, schedule.frames, size):
            part = schedule.first(min(first + size, schedule.frames))
            with closing(self._runner.work(engine, part, first, "choosing")) as slices:
                for frames in slices:
                    yield from [frames] if frames else ()
                    if (
                        engine.elapsed
                        and self._work(option, engine) > most
                        and not engine.is_stopped
                    ):
                        return
