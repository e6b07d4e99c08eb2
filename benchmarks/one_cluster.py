"""Times a cluster in a process of its own, with this code or with release 1."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.codes import Bodies
from benchmarks.common import ROOT

# A hard binary, among enough stars for threads, calls for all of the code before the clock starts.
# Linux keeps a parent's peak memory in the usage of its child, but not in its status.
_CODE = """
import json, re, sys, time, numpy as np, nbody
keys, threads = json.loads(sys.argv[2])
warm = [{"model": "plummer", "n": 1100, "seed": 1, "binaries": {"share": 0.02}}]
nbody.simulate({**keys, "bodies": warm, "time": {"end": 0.01}, "output": {"frames": 2}})
stars, began = dict(np.load(sys.argv[1])), time.perf_counter()
run = nbody.simulate({**keys, "bodies": [stars]}, sys.argv[3] or None, threads=threads)
seconds = time.perf_counter() - began
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(json.dumps([seconds, float(run.energy_error.max()), peak]))
"""


class Timed(NamedTuple):
    seconds: float
    error: float  # the worst in the energy
    peak_bytes: int


def timed_run(
    stars: Bodies, keys: dict[str, Any], code: Path = ROOT, threads: int = 1, output: str = ""
) -> Timed:
    """`code` is the folder that holds the package."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "stars.npz"), **stars)
        command = sys.executable, "-W", "ignore", "-c", _CODE, path, json.dumps([keys, threads])
        environment = {**os.environ, "PYTHONPATH": str(code)}
        return Timed(
            *json.loads(subprocess.check_output([*command, output], cwd=code, env=environment))
        )
