"""The 3-D view, in a real browser with no network."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from systems import kepler

import nbody

NAMES = ["_é $x$ &amp; %{y}", "</script><b>Planet</b>"]
TITLE = "<script>window.ran = 1</script> $title"
CAMERA = "stage._fullLayout.scene._scene.getCamera().eye"
QUIET = ["background-networking", "component-update", "sync", "quic"]


@pytest.fixture
def page():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    if not (program := next(filter(None, found), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    # Without a graphics card, WebGL has to be asked for.
    flags = ["--enable-unsafe-swiftshader", *(f"--disable-{each}" for each in QUIET)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(offline=True, viewport={"width": 700, "height": 500})
        page.set_default_timeout(60_000)
        yield page
        browser.close()


def test_it_opens_offline_and_scrubs_rotates_and_plays(cli, page):
    changes = {"bodies.0.name": NAMES[0], "bodies.1.name": NAMES[1], "name": TITLE}
    # Far from the origin, where single precision could not tell the orbit from a point.
    changes |= {"bodies.0.position": [1e8, 0], "bodies.1.position": [1e8 + 1, 0]}
    nbody.simulate(nbody.Scenario(kepler(0, 6, output={"frames": 14}), changes), "run.h5")
    assert cli("view", "run.h5").stdout == "wrote run.html\n"
    address, errors, requests = Path("run.html").resolve().as_uri(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    page.get_by_text("t = 6.00").wait_for()

    assert (page.title(), page.text_content("h1")) == (TITLE, TITLE)
    assert page.locator(".legendtext").all_text_contents() == NAMES
    assert page.evaluate("window.ran") is None

    at_the_end = page.locator("#stage").screenshot()
    page.get_by_label("Time").fill("200")
    page.get_by_text("t = 2.00").wait_for()
    x, y = page.evaluate("(t => [t.x[0], t.y[0]])(stage.data.filter(t => t.showlegend)[1])")
    assert page.evaluate("stage.layout.scene.xaxis.title.text") == "x -100000000"
    assert [x, y] == pytest.approx([np.cos(2), np.sin(2)], abs=1e-3)
    assert page.locator("#stage").screenshot() != at_the_end

    first = page.evaluate(CAMERA)
    has_turned = f"(eye => Math.hypot(eye.x - {first['x']}, eye.y - {first['y']}) > 0.3)({CAMERA})"
    # How far a drag turns it depends on how fast the pictures are drawn.
    for _ in range(20):
        page.mouse.move(300, 250)
        page.mouse.down()
        page.mouse.move(400, 250, steps=3)
        page.mouse.up()
        if page.evaluate(has_turned):
            break
    page.wait_for_function(has_turned)

    page.get_by_label("Speed").select_option("4")
    page.get_by_role("button", name="Play").click()
    page.get_by_text("t = 6.00").wait_for()
    assert page.text_content("#play") == "Play"
    assert page.evaluate(has_turned)
    assert (errors, requests) == ([], [address])
