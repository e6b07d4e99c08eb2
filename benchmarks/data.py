"""Other people's files, which are not part of this repository."""

import os
from pathlib import Path

import numpy as np


def data_file(name: str) -> Path:
    path = Path(os.environ.get("NBODY_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (path / name).exists():
        raise FileNotFoundError(f"needs {name}; set NBODY_TEST_DATA to the folder that holds it")
    return path / name


def nbabel(name: str) -> dict[str, np.ndarray]:
    """One of the NBabel project's Plummer spheres."""
    table = np.loadtxt(data_file(f"nbabel/{name}"))
    return {"mass": table[:, 1], "position": table[:, 2:5], "velocity": table[:, 5:]}
