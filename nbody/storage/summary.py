"""A run in a few plain values, as JSON can hold them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nbody.storage.records import ERRORS, Event, Outcome, Setup

_EVENTS_LISTED = 10
_FRAMES_AT_ONCE = 2**18


def summary_of(
    setup: Setup, arrays: Mapping[str, Any], events: Sequence[Event], outcome: Outcome
) -> dict[str, Any]:
    times, settings = arrays["time"], setup.settings
    return {
        "name": settings.get("name", ""),
        "status": outcome.status,
        "failure": outcome.failure or None,
        "mode": settings["mode"],
        "units": {key: setup.units[key] for key in ("length", "mass", "time")},
        "bodies": len(setup.bodies),
        "frames": len(times),
        "start": float(times[0]) if len(times) else None,
        "end": _last(times),
        "start_date": setup.start_date or None,
        "reference_frame": setup.reference_frame or None,
        "gravity": settings["gravity"].copy(),
        "integrator": settings["integrator"].copy(),
        "steps": outcome.steps,
        "body_steps": outcome.body_steps,
        "threads": outcome.threads,
        "wall_time": outcome.wall_time,
        "force_error": None if np.isnan(outcome.force_error) else outcome.force_error,
        **{error: _largest(arrays[error]) for error in ERRORS},
        **{name: _last(arrays[name]) for name in ("megno", "lyapunov_time")},
        "events": dict(Counter(event.kind for event in events)),
        "first_events": [_plain(event) for event in events[:_EVENTS_LISTED]],
        "stopped_by": _plain(events[-1]) if outcome.status == "stopped" and events else None,
        "warnings": list(outcome.warnings),
        "nbody_version": outcome.nbody_version,
    }


def _plain(event: Event) -> dict[str, Any]:
    """Without what the mode does not record, since JSON has no NaN."""
    fields = list(event._asdict().items())[: None if event.action else 4]
    return {key: list(value) if isinstance(value, tuple) else value for key, value in fields}


def _last(values: Any) -> float | None:
    return float(values[-1]) if len(values) and np.isfinite(values[-1]) else None


def _largest(values: Any) -> float | None:
    """None for an error that does not apply to this run."""
    starts = range(0, len(values), _FRAMES_AT_ONCE)
    blocks = [np.fmax.reduce(values[start : start + _FRAMES_AT_ONCE]) for start in starts]
    largest = np.fmax.reduce(blocks or [0])
    return None if np.isnan(largest) else float(largest)


def mutual_gravity(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Of a run's settings or summary: G and the rest, or nothing if `gravity` is a mere field."""
    gravity = settings["gravity"]
    return gravity if isinstance(gravity, Mapping) else {}
