"""DE440's state at J2000, integrated to a date and kept on disk."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from nbody import cache
from nbody.arrays import Array
from nbody.ephemeris.de440 import BODIES
from nbody.keys.units import AU_DAY, SPEED, SPEED_OF_LIGHT, Units
from nbody.version import __version__

_LIGHT = AU_DAY.converting(Units("light", sizes=(SPEED_OF_LIGHT, 1.0, 1.0)), SPEED)
_SHAPE = 2, len(BODIES), 3


def _scenario(date: float) -> dict[str, Any]:
    return {
        "bodies": [
            {"name": b.name, "mass": b.gm, "position": b.position, "velocity": b.velocity}
            for b in BODIES
        ],
        "forces": [{"kind": "relativity", "source": "Sun", "c": _LIGHT}],
        "integrator": {"method": "hermite8", "eta": 0.15, "steps": "shared"},
        "time": {"end": date},
        "output": {"frames": 2},
    }


@lru_cache(maxsize=64)
def state_on(date: float, integrate: Callable[[Any], tuple[Array, Array]]) -> Array:
    """Positions and velocities: (2, bodies, 3), read-only. `integrate` is the entry's context's."""
    if date == 0:
        state = np.array([[b.position for b in BODIES], [b.velocity for b in BODIES]])
    else:
        scenario = _scenario(date)
        key = hashlib.sha256(f"{__version__}{scenario}".encode()).hexdigest()[:24]
        if data := cache.read(name := f"solar_system/{key}"):
            return np.frombuffer(data, "<f8").reshape(_SHAPE)
        state = np.array(integrate(scenario), "<f8")
        cache.write(name, state.tobytes())
    state.flags.writeable = False
    return state
