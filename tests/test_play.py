"""The page for driving by hand, in a real browser."""

import asyncio
import io
import re
import shutil
import signal
import threading

import numpy as np
import psutil
import pytest
from conftest import script
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from mjx_loco import api
from mjx_loco.evaluate.play import Session
from mjx_loco.evaluate.stage import staged

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture
def server(exported, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    process = script("eval.py", f"--policy={exported}", "--play", "--port=0", env={"BROWSER": str(browser)})
    try:
        url = next(match[0] for line in process.stdout if (match := re.search(r"http://[\d.]+:\d+", line)))
        yield process, url
    finally:
        process.kill()
        process.wait()


def forwarded(url):
    """The same page on another port, as through `ssh -L`."""

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def connect(reader, writer):
        from_page, to_page = await asyncio.open_connection("127.0.0.1", int(url.split(":")[2]))
        await asyncio.gather(copy(reader, to_page), copy(from_page, writer), return_exceptions=True)

    loop = asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"


@pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome on PATH")
def test_the_robot_is_driven_from_the_page(server, tmp_path):
    process, url = server
    elsewhere_url = forwarded(url)
    assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_page(
            viewport={"width": 800, "height": 560}, device_scale_factor=0.5
        )
        page.set_default_timeout(90_000)
        elsewhere = []
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda r: (elsewhere.append(r.request.url), r.abort()))
        page.goto(elsewhere_url)

        def shows(pattern):
            expect(page.get_by_text("Measured:")).to_have_text(re.compile(pattern), timeout=90_000)

        def field(label):
            return (
                page.get_by_text(label, exact=True).locator("xpath=ancestor::*[.//input][1]").locator("input:visible")
            )

        def choose(label, option):
            field(label).click()
            page.get_by_role("option", name=option).click()

        shows("standing")
        assert page.title() == "go1 · mjx_loco" and (tmp_path / "opened").read_text().strip() == url
        page.keyboard.down("w")
        page.keyboard.down("q")
        shows(r"at 0\.[6-9]\d m/s, 0\.[3-5]\d m/s to the left")
        page.keyboard.up("w")
        page.keyboard.up("q")
        page.evaluate("navigator.getGamepads = () => [null, {axes: [0, 0, -0.8]}]")
        shows(r"turning 0\.[6-9]")
        page.evaluate("navigator.getGamepads = () => []")
        shows("standing")
        field("Speed, m/s").fill("0.6")
        choose("Gait", "pace")
        shows(r"pace at 0\.[56]")
        field("Body height, m").fill("0.22")
        field("Left turn, rad/s").fill("0.8")
        shows(r"turning 0\.[6-9].* Trunk at 0\.2[1-6]")
        page.get_by_role("button", name="Push").click()
        shows("Pushes 1")
        field("Left turn, rad/s").fill("0")
        field("Body height, m").fill("0.3")
        choose("Terrain", "stairs 15 cm")
        shows("standing")
        field("Speed, m/s").fill("0.6")
        shows(r"highest (0\.[6-9]|1)")
        page.get_by_role("button", name="Stop").click()
        shows("standing")
        view = np.array(Image.open(io.BytesIO(page.screenshot(path=tmp_path / "page.png"))))[90:, :200, :3]
        assert (view.max(axis=2) < 70).sum() > 20, "the robot's dark parts are not drawn"
        assert not elsewhere
    process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=90)[0]
    assert process.returncode == 130, output


def test_a_cloned_policy_has_a_slider_for_its_skill():
    policy = api.load_policy(robot="go1:diffusion").at_skill(1)
    with staged(policy.robot, 0, "Drive") as stage:
        session = Session(policy, stage, None)
        assert session.sliders["skill"].value == 1 and "pace" in session.gait.options
        session.sliders["skill"].value = 0.25
        session.step()
        assert session.recent[-1].command[0, policy.names.index("skill")] == 0.25


def test_after_a_fall_it_says_so_and_stands(policy):
    with staged(policy.robot, 0, "Drive") as stage:
        session = Session(policy, stage, None)
        session.sliders["vx"].value = 1.0
        session.step()
        session.sim.qpos[0, 3:7] = (0, 1, 0, 0)
        for _ in range(3):
            session.step()
        session.report()
        assert "It fell" in session.status.content and session.sliders["vx"].value == 0 and session.falls == 1
        stage.show(session.sim.qpos[0] + 500 * np.eye(19)[0])
        assert stage.grid.position[0] == pytest.approx(500, abs=2)
