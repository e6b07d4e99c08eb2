"""Bodies from tables, as people and programs save them."""

from pathlib import Path

import numpy as np
import pytest
from systems import outside_data, write

import nbody

CSV = """\
name,mass,x,y,z,vx,vy,vz
Sun,2.5,0,0,0,0,0,0.25
Planet 9,1e-3,1.5,-2,3,4,5,6
"""
BARE = "-1 2.5 0 0 0 0 0 0.25\n-1\t1e-3  1.5 -2 3 4 5 6\n\n"
COLUMNS = ["_", "mass", "x", "y", "z", "vx", "vy", "vz"]


def read(text, **keys):
    return nbody.Scenario({"bodies": [{"file": write("t.txt", text), **keys}]})


def assert_right(scenario):
    assert scenario.masses.tolist() == [2.5, 0.001]
    assert scenario.positions.tolist() == [[0, 0, 0], [1.5, -2, 3]]
    assert scenario.velocities.tolist() == [[0, 0, 0.25], [4, 5, 6]]


FORMS = {
    "csv": CSV,
    "tabs": CSV.replace(",", "\t"),
    "padded": CSV.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "spaces": CSV.replace("Planet 9", '"Planet 9"').replace(",", "  "),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "title": "Two bodies, 25 December 2026\n\n" + CSV,
    "comments": "# mass x y are in code units\n" + CSV.replace("\nPlanet", "\n# gap\n,,,\nPlanet"),
    "code fence": f"```csv\n{CSV}```\n",
    "commented header": "# " + CSV.replace("vz\n", "vz\n# x y z in pc\n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "other headings": CSV.replace("name,mass,x,y,z,vx,vy,vz", "Body,M,X0,pos_y,rz,V_x,vel y,VZ"),
    "fortran": CSV.replace("1e-3", "0.1D-02").replace("-2", "−2"),
    "index": "".join(f"{i},{s}\n" for i, s in zip(["", 0, 1], CSV.splitlines(), strict=True)),
    "reordered": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CSV.splitlines()),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_with_a_header(form):
    scenario = read(FORMS[form])
    assert_right(scenario)
    assert scenario.names == ["Sun", "Planet 9"]


@pytest.mark.parametrize(
    "above", ["", "# a comment\n", "2\n", "Two stars, N = 2\n", "a b c d e f g h\n"]
)
def test_columns_in_place_of_a_header(above):
    assert_right(read(above + BARE, columns=COLUMNS))


def test_names_that_look_like_comments_or_numbers():
    assert read(CSV.replace("Sun", '"#1"').replace("Planet 9", "007")).names == ["#1", "007"]
    with pytest.warns(nbody.ScenarioWarning, match="t.txt:2: is skipped as a comment"):
        assert read(CSV.replace("Sun", "#1")).names == ["Planet 9"]


def test_numbers_survive_to_the_bit():
    values = np.random.default_rng(0).lognormal(0, 20, (50, 7))
    np.savetxt("t.txt", values, header="m x y z vx vy vz")
    scenario = nbody.Scenario({"bodies": [{"file": "t.txt"}]})
    found = np.column_stack([scenario.masses, scenario.positions, scenario.velocities])
    assert np.array_equal(found, values)


def test_a_flat_table_at_rest_can_be_placed_and_set_moving():
    scenario = read("m,x,y\n1,2,3\n", position=[10, 0, 1], velocity=[0, 7])
    assert scenario.positions.tolist() == [[12, 3, 1]]
    assert scenario.velocities.tolist() == [[0, 7, 0]]


def test_gm_is_divided_by_g():
    bodies = [{"file": write("t.txt", "gm,x,y\n6,0,0\n")}]
    assert nbody.Scenario({"bodies": bodies, "gravity": {"G": 2}}).masses.tolist() == [3]


def test_the_path_is_relative_to_the_scenario():
    Path("project").mkdir()
    write("project/stars.csv", CSV)
    assert_right(nbody.Scenario(write("project/s.yaml", "bodies: [{file: stars.csv}]")))


def test_an_extra_column_is_ignored_aloud():
    with pytest.warns(nbody.ScenarioWarning, match="ignoring the columns 'colour'"):
        assert_right(read(CSV.replace("\n", ",red\n").replace("vz,red", "vz,colour")))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (BARE, 1, "no header"),
        (CSV.replace(",6", ""), 3, "7 values for 8 columns"),
        (CSV.replace("2.5", "2,5"), 2, "9 values for 8 columns"),
        (CSV.replace("1.5", ""), 3, "x: is empty"),
        (CSV.replace("1.5", "nan"), 3, "finite"),
        (CSV.replace("1.5", "1.5 au"), 3, "must be a number"),
        (CSV.replace("2.5", "-2.5"), 2, "mass: must be zero or more"),
        (CSV.replace("Planet 9", "Sun"), 3, "'Sun' is given twice"),
        (CSV.replace("1.5,-2,3", "0,0,0"), 3, "same position"),
        (CSV.replace("vx,vy,vz", "u,v,w"), 1, "unknown columns 'u', 'v', 'w'"),
        (CSV.replace("mass", "weight"), 1, "no column for mass"),
        (CSV.replace("vz", "vx"), 1, "two columns for vx"),
        (CSV.replace("mass", "mass [kg]"), 1, "set `units`"),
        ("m;x;y\n1,000;0;0\n", 2, "has a comma"),
        ("m;x;y\n1.000;0,5;0\n", 2, "has a comma"),
        (CSV + "Total,2.501,1.5,-2,3.5,4,5,6.25", 4, "looks like a sum"),
        ("# " + CSV.replace("2.5,0,0,0,0,0,0.25", "1,,,,,,"), 2, "x: is empty"),
        ("# m x y vx vy vz z radius\n0 1 2 3 4 5 6\n", 2, "7 values for 8 columns"),
        ("m,x,y\n", 1, "no rows"),
    ],
)
@pytest.mark.filterwarnings("ignore::nbody.ScenarioWarning")
def test_faults_are_placed_in_the_table(text, line, message):
    with pytest.raises(nbody.ScenarioError, match=message) as caught:
        read(text)
    assert (caught.value.file, caught.value.line) == ("t.txt", line)


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (BARE.replace("2.5", "2.5x"), COLUMNS, "t.txt:1: mass"),
        ("1 nan nan nan nan nan nan nan\n" + BARE, COLUMNS, "t.txt:1: mass"),
        ("Sun 1 - - - - - -\n" + BARE, COLUMNS, "t.txt:1: x"),
        ("1.0-0.5-0.2-0.1\n" + BARE, COLUMNS, "t.txt:1: has 1 values"),
        ("Sun,1,,\nEarth,2,3,4\n", ["name", "mass", "x", "y"], "t.txt:1: x: is empty"),
        (BARE, COLUMNS[1:], "8 values for 7 columns"),
        (BARE, ["_", "mas", "x", "y"], "did you mean 'mass'"),
        (BARE, ["mass", "x", "y", "vx"], "no column for vy"),
    ],
)
def test_faults_with_columns(text, columns, message):
    with pytest.raises(nbody.ScenarioError, match=message):
        read(text, columns=columns)


def test_a_missing_table_is_placed_in_the_scenario():
    with pytest.raises(
        nbody.ScenarioError, match=r"s.yaml:2: bodies\[0\].file: cannot read no.csv"
    ):
        nbody.Scenario(write("s.yaml", "bodies:\n  - {file: no.csv}"))


def test_the_de440_table_is_the_bundled_solar_system():
    table = nbody.Scenario({"bodies": [{"file": outside_data("de440/de440_j2000_plus000y.csv")}]})
    bundled = nbody.Scenario("solar_system")
    assert table.names == bundled.names
    for field in "masses", "positions", "velocities":
        assert np.array_equal(getattr(table, field), getattr(bundled, field))
