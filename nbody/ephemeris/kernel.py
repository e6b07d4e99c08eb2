"""States from one of JPL's .bsp files."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from nbody.arrays import Array
from nbody.entries.sky import in_frame
from nbody.ephemeris.de440 import BARYCENTER, Body
from nbody.keys.dates import J2000_JD, date_text
from nbody.keys.units import AU_DAY, KM_S, LENGTH

_FRAMES = {1: "icrf", 17: "ecliptic"}
_LONGEST_CHAIN = 8


class Unsuitable(Exception):
    """The file cannot give the state asked for."""


def read_state(path: Path, date: float, body: Body) -> Array:
    """Position and velocity: (2, 3)."""
    try:
        from jplephem.daf import DAF
        from jplephem.spk import SPK
    except ImportError:
        raise Unsuitable('needs jplephem: pip install "nbody-hermite[jpl]"') from None
    try:
        with path.open("rb") as file:
            state = _state(SPK(DAF(file)).segments, body, date)
    except OSError as error:
        raise Unsuitable(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, TypeError, ArithmeticError, LookupError, struct.error) as error:
        raise Unsuitable(f"{path} is not a whole .bsp file of the planets ({error})") from None
    if not np.isfinite(state).all():
        raise Unsuitable(f"{path} is damaged")
    return state * AU_DAY.converting(KM_S, LENGTH)


def _state(segments: list[Any], body: Body, date: float) -> Array:
    """In km and km/day. Each segment gives one body from another, which leads to the barycentre."""
    state, number = np.zeros((2, 3)), body.number
    for _ in range(_LONGEST_CHAIN):
        own = [s for s in segments if s.target == number and s.frame in _FRAMES]
        if not own:
            break
        covering = [s for s in own if s.start_second <= date * 86_400 <= s.end_second]
        if not covering:
            first, last = min(s.start_second for s in own), max(s.end_second for s in own)
            span = " to ".join(date_text(second / 86_400) for second in (first, last))
            raise Unsuitable(f"has {body.name} from {span}, but not on {date_text(date)}")
        segment = covering[-1]  # a later one overrules an earlier
        part = np.array(segment.compute_and_differentiate(float(J2000_JD), date))[:, :3]
        state += in_frame(part, _FRAMES[segment.frame], "icrf")
        if (number := segment.center) == BARYCENTER:
            return state
    raise Unsuitable(f"has no state of {body.name}; leave it out of `include`, or use de440s.bsp")
