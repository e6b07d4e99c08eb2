"""`nbody compare`."""

import json
from pathlib import Path

import numpy as np
import pytest
from systems import head_on, kepler, kepler_position, separation, uniform

import nbody

THEORY = {"euler": 1, "symplectic_euler": 1, "leapfrog": 2, "rk4": 4, "yoshida4": 4}
THEORY_FOR_GRAVITY = {**THEORY, "aarseth": 4, "hermite4": 4, "hermite6": 6, "hermite8": 8}


def test_with_no_options_it_measures_every_order():
    result = nbody.compare("figure_eight")
    assert result.orders == pytest.approx(THEORY_FOR_GRAVITY, abs=0.3)
    assert "hermite8" in result.reference
    assert result.reference_error < 1e-12
    assert result.horizon == result.times[-1]


def test_a_row_is_what_a_run_at_that_setting_gives():
    scenario = kepler(mass=0.25)
    result = nbody.compare(scenario, ["rk4", "hermite4:symmetric"])
    assert "analytic" in result.reference
    for row in result.rows[2], result.rows[-1]:
        method, _, variant = row.method.partition(":")
        integrator = {"method": method, row.setting: row.value, "symmetric": bool(variant)}
        run = nbody.simulate(
            {**scenario, "integrator": integrator, "output": {"frames": len(result.times)}}
        )
        miss = separation(run, np.s_[:]) - [kepler_position(0.5, t) for t in run.times]
        # The lighter body takes three quarters of the error in their separation.
        assert row.position_error == pytest.approx(
            0.75 * np.linalg.norm(miss, axis=1).max(), rel=1e-4
        )
        assert (row.energy_error, row.steps) == (run.energy_error.max(), run.summary["steps"])
        assert row.wall_time > 0
    assert result.rows[2].evaluations == pytest.approx(4 * result.rows[2].steps, abs=4)


def test_the_reference_is_as_good_as_it_says():
    # After one period the figure-eight is back at its start, which tells the true error.
    result = nbody.compare("figure_eight", "hermite4")
    row = result.rows[-1]
    run = nbody.simulate(nbody.Scenario("figure_eight", {"integrator.eta": row.value}))
    closure = np.linalg.norm(run.positions[-1] - run.positions[0], axis=1).max()
    assert row.position_errors[-1] == pytest.approx(closure, abs=3 * result.reference_error)


def test_it_says_when_chaos_makes_positions_meaningless():
    result = nbody.compare("burrau", ["hermite6"])
    assert "chaotic" in result.notes[0]
    assert 15 < result.horizon < 70
    assert len(result.rows[-1].position_errors) < len(result.rows[-1].energy_errors)


def test_a_method_that_fails_is_a_row_that_says_why():
    result = nbody.compare(head_on(), "hermite4,leapfrog")
    assert all("collapsed" in row.failure for row in result.rows if row.method == "hermite4")
    assert result.rows[-1].failure is None
    assert "collapsed" in str(result)
    assert "hermite4 (failed)" in [text.get_text() for text in result.plot().legends[0].get_texts()]


def test_a_game_loop_against_the_exact_motion():
    throw = {"velocity": [30, 30], "terminal_velocity": 20, "drag": "linear"}
    assert nbody.compare(uniform(throw)).orders == pytest.approx(THEORY, abs=0.3)
    fall = nbody.compare(uniform({}), "symplectic_euler,leapfrog")
    assert fall.rows[0].position_error == pytest.approx(10 * 5 * fall.rows[0].value / 2)
    assert fall.orders["leapfrog"] is None


def test_the_command_gives_a_table_json_and_a_figure(cli):
    table = cli("compare", "two_body", "--methods", "leapfrog", "-o", "c.png")
    data = json.loads(cli("compare", "two_body", "--methods", "leapfrog", "--json").stdout)
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert data["orders"]["leapfrog"] == pytest.approx(2, abs=0.1)
    for row, line in zip(data["rows"], table.stdout.splitlines()[1:], strict=False):
        assert f"{row['position_error']:.1e}  {row['energy_error']:.1e}" in line


@pytest.mark.parametrize(
    ("scenario", "methods", "message"),
    [
        ("two_body", "RK45", "did you mean 'rk4'"),
        ("two_body", "rk4:block", "choices are fixed"),
        ("skydiver", "hermite4", "not available"),
    ],
)
def test_unknown_methods(cli, scenario, methods, message):
    result = cli("compare", scenario, "--methods", methods)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_comparison_ends_where_a_collision_stops_the_run():
    a, b = ({"radius": 0.1, "position": [x, 0], "velocity": [-x, 0]} for x in (-1, 1))
    result = nbody.compare(uniform(a, b, end=1000, collisions="stop"), "euler")
    assert result.horizon == pytest.approx(0.9)
    assert "changes the run" in result.notes[0]
    assert result.rows[0].position_error == pytest.approx(4.5 * result.rows[0].value, rel=0.02)


def test_a_method_that_loses_the_orbit_is_pointed_out():
    notes = nbody.compare(kepler(0.9, 300), "euler,hermite4").notes
    assert sum("loses the motion with euler." in note for note in notes) == 1
