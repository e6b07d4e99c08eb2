"""Peak memory against N.

Kernels cannot allocate, so tracing Python and NumPy sees it all.
"""

import tracemalloc
from collections.abc import Iterator

import nbody
from benchmarks.common import Row, random_bodies


def peak_bytes(count: int) -> int:
    scenario = {"bodies": [random_bodies(count)], "time": {"end": 1e-4}, "output": {"frames": 2}}
    tracemalloc.start()
    nbody.simulate(scenario)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure() -> Iterator[Row]:
    peak_bytes(256)  # loads the compiled code
    small, large = peak_bytes(4096), peak_bytes(32_768)
    yield Row(
        "Peak memory, N = 4,096 and 32,768",
        f"{small / 1e6:.1f} and {large / 1e6:.1f} MB",
        ratio=f"{large / small:.1f}× for 8× the bodies",
    )
