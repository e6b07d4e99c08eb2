"""Tells whether rows on the disk are of this very sweep, in this or any later version."""

import hashlib
import json
from contextlib import suppress
from dataclasses import is_dataclass
from types import CodeType
from typing import Any

import numpy as np

from nbody.scenario.resolve import Resolved
from nbody.scenario.sweep import Sweep
from nbody.sweeps.member import Job

_LABELS = "name", "description", "view"


def _described(value: Any) -> Any:
    """For what JSON cannot hold, in a form that is the same in every process."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return hashlib.sha256(value.tobytes()).hexdigest(), str(getattr(value, "unit", ""))
    if isinstance(value, CodeType):
        return value.co_code.hex(), value.co_names, value.co_consts
    if code := getattr(function := getattr(value, "py_func", value), "__code__", None):
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        used = [*cells, *(function.__globals__.get(name) for name in code.co_names)]
        return code, function.__defaults__, [item for item in used if item is not value]
    if is_dataclass(value):
        return vars(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return type(value).__name__ if " at 0x" in repr(value) else repr(value)


def fingerprint_of(scenario: Resolved, plan: Sweep, job: Job) -> str:
    """Of the keys as written, the code of custom forces, and the files that members read."""
    values = {k: v for k, v in job.document.values.items() if k not in _LABELS}
    keys = values, plan.model_dump(exclude_defaults=True)
    digest = hashlib.sha256(json.dumps(keys, default=_described).encode())
    assert job.document.file
    files = set(scenario.document.tables)
    if any(key.endswith("file") for key in plan.varied):
        changes = (item for member in range(plan.count) for item in plan.changes(member).items())
        files |= {job.document.file.parent / str(v) for key, v in changes if key.endswith("file")}
    for path in sorted(path.absolute() for path in files):
        with suppress(OSError, ValueError), path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
