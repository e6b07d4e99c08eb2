"""100,000 stars for one unit of time, with the neighbour scheme."""

from collections.abc import Iterator

from benchmarks.common import Row
from benchmarks.neighbors import keys, plummer
from benchmarks.one_cluster import timed_run

STARS, ETA = 100_000, 0.2


def measure() -> Iterator[Row]:
    run = timed_run(plummer(1, n=STARS), keys(neighbors=True, eta=ETA), threads=2)
    yield Row(
        f"A Plummer sphere to t = 1, eta {ETA:g}, two threads",
        f"{run.seconds:.0f} s for {run.error:.1e}, in {run.peak_bytes / 1e6:.0f} MB",
    )
