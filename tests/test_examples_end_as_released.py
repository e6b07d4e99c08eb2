"""Every bundled scenario ends where release 1 took it.

data/examples_1.json has the last positions of each one's first bodies, and is never made again. The
chaotic and the long ones are cut short. A tolerance is a hundred times the effect of changing G in
its last bit, and at least 1e-11 of the system's size. In `tidal_tails`, exact derivatives of the
force change some block steps; its tolerance is 1% of release 1's own error, against a finer run.
"""

import json

import numpy as np
import pytest
from systems import ROOT

import nbody

RELEASED = json.loads((ROOT / "tests" / "data" / "examples_1.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_an_example_ends_where_it_did(name):
    released = RELEASED[name]
    run = nbody.simulate(nbody.Scenario(name, released["changes"] | {"output.frames": 2}))
    expected = np.array([position or [np.nan] * 3 for position in released["positions"]])
    found = run.positions[-1, : len(expected)]
    assert found == pytest.approx(expected, rel=0, abs=released["tolerance"], nan_ok=True)
    assert len(run.events) == released["events"]
