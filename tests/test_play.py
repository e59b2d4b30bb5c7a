"""The page for driving by hand, in a real browser."""

import io
import re
import shutil
import signal

import numpy as np
import psutil
import pytest
from conftest import script
from PIL import Image
from playwright.sync_api import expect, sync_playwright

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture
def server(exported):
    process = script("eval.py", f"--policy={exported}", "--play", "--port=0", env={"BROWSER": "true"})
    try:
        url = next(match[0] for line in process.stdout if (match := re.search(r"http://[\d.]+:\d+", line)))
        yield process, url
    finally:
        process.kill()
        process.wait()


@pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome on PATH")
def test_the_robot_is_driven_from_the_page(server, tmp_path):
    process, url = server
    assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_page(
            viewport={"width": 800, "height": 560}, device_scale_factor=0.5
        )
        page.set_default_timeout(90_000)
        elsewhere = []
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda r: (elsewhere.append(r.request.url), r.abort()))
        page.goto(url)

        def shows(pattern):
            expect(page.get_by_text("Measured:")).to_have_text(re.compile(pattern), timeout=90_000)

        def field(label):
            return (
                page.get_by_text(label, exact=True).locator("xpath=ancestor::*[.//input][1]").locator("input:visible")
            )

        def choose(label, option):
            field(label).click()
            page.get_by_role("option", name=option).click()

        shows(r"at -?0\.0\d m/s")
        field("Speed, m/s").fill("0.6")
        choose("Gait", "pace")
        shows(r"pace at 0\.[56]")
        field("Body height, m").fill("0.22")
        field("Turn, rad/s").fill("0.8")
        shows(r"turning 0\.[6-9].* Trunk at 0\.2[1-6]")
        page.get_by_role("button", name="Push").click()
        shows("Pushes 1")
        field("Turn, rad/s").fill("0")
        field("Body height, m").fill("0.3")
        choose("Terrain", "stairs 15 cm")
        shows(r"highest (0\.[6-9]|1)")
        page.get_by_role("button", name="Stop").click()
        shows(r"at -?0\.0\d m/s")
        view = np.array(Image.open(io.BytesIO(page.screenshot(path=tmp_path / "page.png"))))[90:, :200, :3]
        assert (view.max(axis=2) < 70).sum() > 20, "the robot's dark parts are not drawn"
        assert not elsewhere
    process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=90)[0]
    assert process.returncode == 130, output
