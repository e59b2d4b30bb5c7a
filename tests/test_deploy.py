"""The driver: its messages, its state machine, and the two of them against the simulated Go2, on loopback."""

import ast
import hashlib
import itertools
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections import deque

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, script
from cyclonedds.idl import IdlStruct
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mjx_loco_driver import cli, go2, messages
from mjx_loco_driver.controls import Operator
from mjx_loco_driver.interface import Reading, Request
from mjx_loco_driver.machine import Driver
from mjx_loco_driver.policy import Policy

from mjx_loco import api
from mjx_loco.errors import UserError
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.serve import SimulatedGo2
from mjx_loco.motors.log import read_log

DOMAIN = 20 + os.getpid() % 60
PlainRobot = runpy.run_path(str(ROOT / "examples/run_policy.py"))["SimulatedRobot"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return api.export(api.load_policy(robot="go2"), tmp_path_factory.mktemp("go2") / "go2.onnx")


@pytest.fixture(scope="module")
def runner(file):
    return Policy(str(file))


def test_the_driver_imports_nothing_of_the_package():
    nodes = (
        node
        for path in (ROOT / "deploy").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8)))
    )
    names = {getattr(n, "module", None) or n.names[0].name for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)}
    foreign = {name.split(".")[0] for name in names} - sys.stdlib_module_names
    assert foreign == {"cyclonedds", "mjx_loco_driver", "numpy", "onnxruntime"}


def test_types_have_unitrees_hashes():
    kinds = (messages.LowCmd, messages.LowState, messages.Call, messages.Reply)
    for kind in kinds:
        kind.__idl__.populate()
    assert [kind.__idl__.get_type_info().serialize(use_version_2=True)[25:39].hex() for kind in kinds] == [
        "832876ceec9737d69f6ed62a3f63",
        "853a99e23d0daa1610b65c526b40",
        "cba4dc965d393ada76b4de081925",
        "48c997d379c3e18c530b5f8fe946",
    ]


def test_checksums_and_bytes_are_unitrees():
    def sealed(kind, record):
        record["crc"] = messages.record_crc(record)
        wire = kind.holding(record).serialize()
        assert kind.deserialize(wire).record == record and kind.deserialize(wire[:-8]).record is None
        assert IdlStruct.serialize(kind.__idl__.deserialize(wire)) == wire  # as the library itself encodes it
        return int(record["crc"]), hashlib.sha256(wire).hexdigest()[:16]

    assert messages.crc((0x12345678).to_bytes(4, "little")) == 0xDF8A8A2B
    command, state, angles = np.zeros((), messages.LOW_CMD), np.zeros((), messages.LOW_STATE), [0, 0.75, -1.5] * 4
    assert sealed(messages.LowCmd, command) == (0x4B5A4880, "bf96f77a8cd791cc")
    command["head"], command["level_flag"], command["motor_cmd"]["mode"], legs = (
        messages.HEAD,
        0xFF,
        1,
        command["motor_cmd"][:12],
    )
    legs["q"], legs["dq"], legs["tau"], legs["kp"], legs["kd"] = angles, 0.25, np.arange(12) / 8, 20, 0.5
    assert sealed(messages.LowCmd, command) == (0xC042944F, "259cbc9e1e8cbac7")
    state["head"], state["imu_state"]["quaternion"], state["imu_state"]["temperature"] = messages.HEAD, (1, 0, 0, 0), 40
    state["motor_state"]["mode"][:12], state["motor_state"]["q"][:12], state["bms_state"]["soc"] = 1, angles, 90
    state["foot_force"], state["tick"], state["power_v"] = (10, 20, 30, 40), 1000, 28.5
    assert sealed(messages.LowState, state) == (0xFFD69206, "a31dc06e78f5c938")


class Bench:
    """The state machine on plain MuJoCo, in simulated time."""

    def __init__(self, runner, clock=0.0):
        self.robot, self.said, self.sent, self.clock = PlainRobot(runner), [], [], clock
        self.driver, self.command = Driver(runner, go2.FOLDED, self.said.append), runner.command(vx=0.4)

    def run(self, seconds, action=None, spoil=lambda reading: reading, remote=True):
        for step in range(round(seconds / 0.02)):
            reading, request = self.robot.read(), Request((action,) * (step == 0)) if remote else None
            self.sent.append(
                self.driver.step(
                    self.robot.now(), spoil(reading._replace(stamp=reading.stamp + self.clock)), request, self.command
                )
            )
            self.robot.drive(self.sent[-1], 0.02)
        return self

    def walking(self):
        return self.run(1.1, "up").run(1.6, "up").run(1.5, "policy")


def test_it_rises_walks_and_lies_down_smoothly_whatever_the_robots_clock(runner):
    bench = Bench(runner, clock=1.7e9).run(0.1, "policy")
    assert bench.driver.mode == "damping" and (bench.sent[-1].kd == 3).all() and not bench.sent[-1].kp.any()
    bench.run(1.1, "up").run(1.6, "up").run(0.1, "policy")
    assert np.abs(np.diff([joints.target for joints in bench.sent[6:]], axis=0)).max() < 0.05
    assert bench.run(3).robot.data.qpos[0] > 0.7 and bench.robot.data.qpos[2] > 0.25
    assert bench.run(3.7, "down").robot.data.qpos[2] < 0.15
    assert [line.split(":")[0].strip(".") for line in bench.said] == [
        "Folded",
        "Standing",
        "Policy",
        "Stopping",
        "Lying",
        "Damping",
    ]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda r: r._replace(joint_pos=np.zeros(12)), "every joint reads zero"),
        (lambda r: r._replace(joint_pos=np.degrees(r.joint_pos)), "must be in rad"),
        (lambda r: r._replace(gravity=9.81 * r.gravity), "not a unit vector"),
        (lambda r: r._replace(gravity=np.array([0.9, 0, -0.43])), "tilted"),
        (lambda r: r._replace(joint_vel=np.full(12, 1e3)), "speed reads higher"),
        (lambda r: r._replace(gyro=r.gyro * np.nan), "not finite"),
        (lambda r: None, "no new state"),
        (lambda r: r._replace(stamp=0.0), "no new state"),
        (lambda r: r._replace(stamp=2.6 + r.stamp / 2), "late"),
        (lambda r: Reading(r.stamp, np.zeros(3), np.array([0, 0, -1]), go2.FOLDED, np.zeros(12)), "frozen"),
    ],
)
def test_a_fault_ends_in_damping_until_the_operator_asks_again(runner, spoil, cause):
    bench = Bench(runner).walking().run(0.4, spoil=spoil)
    assert bench.driver.mode == "damping" and cause in bench.driver.cause
    assert not bench.run(0.2).sent[-1].kp.any()
    assert Bench(runner).run(0.4, spoil=spoil).run(0.1, "up", spoil).driver.mode == "damping"


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"spoil": lambda r: r._replace(temperature=85)}, "85 °C"),
        ({"spoil": lambda r: r._replace(battery=5)}, "battery"),
        ({"remote": False}, "remote is lost"),
    ],
)
def test_a_warning_lays_the_robot_down(runner, how, cause):
    bench = Bench(runner).walking().run(4, **how)
    assert bench.said[-3:] == [f"{mode}: {bench.driver.cause}." for mode in ("Stopping", "Lying", "Damping")]
    assert cause in bench.driver.cause and bench.robot.data.qpos[2] < 0.15


def numbers(size, bound):
    return arrays(float, size, elements=st.floats(-bound, bound)) | arrays(float, size)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.sampled_from(["damping", "folded", "standing", "policy", "stopping", "lying"]), st.data())
def test_no_input_passes_a_joints_limit_or_a_motors(runner, mode, data):
    driver, now = Driver(runner, go2.FOLDED, lambda _: None), 0.0
    driver.mode, low, high = mode, *driver.limits.T
    for _ in range(5):
        now += data.draw(st.sampled_from([0.02, 0.02, 0.5]))
        pose = (low + high) / 2 + data.draw(numbers(12, 1.1)) * (high - low) / 2
        gravity = data.draw(st.just(np.array([0, 0, -1.0])) | numbers(3, 1))
        reading = Reading(
            now + data.draw(st.just(0.0) | st.floats()),
            data.draw(numbers(3, 30)),
            gravity,
            pose,
            data.draw(numbers(12, 59)),
        )
        request = Request((data.draw(st.sampled_from(["", "", "up", "policy", "down"])),))
        target, kp, kd = driver.step(now, reading, request, data.draw(numbers(len(runner.ranges), 3)))
        assert (low <= target).all() and (target <= high).all() and (kp >= 0).all() and (kd > 0).all()
        if trusted := driver.watchdog.reading:
            assert (
                np.abs(kp * (target - trusted.joint_pos) - kd * trusted.joint_vel) <= 1.000001 * driver.torque_limits
            ).all()


def test_a_rehearsal_changes_nothing(runner):
    def walk(rehearsed):
        bench = Bench(runner).walking()
        for _ in range(20):
            for late in (0.0, 1.0) * rehearsed:  # the second finds its state stale, and damps
                bench.driver.rehearse(bench.robot.now() + late, -bench.command)
            bench.run(0.02)
        return bench.said, np.array(bench.sent).tolist()

    assert walk(True) == walk(False)


def test_sticks_give_velocity_and_buttons_gait_and_height(runner):
    operator = Operator(runner, 1.0, lambda _: None)
    command = operator.command(Request(("gait", "lower"), (0.5, -3, 0.05)))
    np.testing.assert_allclose(command, runner.command(operator.gaits[0], vx=0.5, vy=-0.5, body_height=0.3))


def test_a_policy_for_another_robot_is_refused(exported, capfd):
    assert cli.main([str(exported), "--interface=lo", f"--domain={DOMAIN}"]) == 2
    assert "made for the robot 'go1'" in capfd.readouterr().err


def test_the_simulated_robot_is_never_on_a_real_ones_domain():
    with pytest.raises(UserError, match="Real robots are on 0"):
        SimulatedGo2(api.load_policy(robot="go2").robot, 0, Crossing())


class Faulty(SimulatedGo2):
    """In real time, on a thread, with a link that can be spoilt."""

    def __init__(self, domain):
        super().__init__(api.load_policy(robot="go2").robot, domain, Crossing())
        self.link, self.running, self.past = lambda past: past[-1], True, deque(maxlen=200)
        self.thread = threading.Thread(target=self.run)
        self.thread.start()

    def run(self):
        began = time.monotonic()
        for step in itertools.takewhile(lambda _: self.running, itertools.count()):
            self.step()
            time.sleep(max(began + 0.002 * step - time.monotonic(), 0))

    def publish(self, state):
        self.past.append(np.frombuffer(bytearray(state.tobytes()), messages.LOW_STATE).reshape(()))
        if (sent := self.link(self.past)) is not None:
            super().publish(sent)

    def press(self, *buttons, then=0.0):
        self.hold(*buttons)
        time.sleep(0.15)
        self.hold()
        time.sleep(then + 0.05)


@pytest.fixture
def linked(file, tmp_path, domains=itertools.count(DOMAIN)):  # noqa: B008
    domain, started = next(domains), []
    robot = Faulty(domain)

    def start(*flags):
        log = f"--log={tmp_path / f'{len(started)}.csv'}"
        started.append(
            script("deploy/run.py", file, "--interface=lo", f"--domain={domain}", log, *flags, stdin=subprocess.PIPE)
        )
        return started[-1]

    yield robot, start
    for process in started:
        process.kill()
        process.wait()
    robot.running = False
    robot.thread.join()


def hears(process, words):
    timer = threading.Timer(30, process.kill)
    timer.start()
    line = process.stdout.readline()
    timer.cancel()
    assert words in line


def test_a_dry_run_sends_nothing(linked):
    robot, start = linked
    process = start("--dry_run")
    gravity = next(line for line in process.stdout if line.startswith("gravity"))
    assert float(gravity.split()[-1]) == pytest.approx(-1, abs=0.05)
    assert not robot.released and not robot._commands.get_subscription_matched_status().total_count


def test_the_remote_drives_it_and_a_signal_lays_it_down(linked, file, tmp_path):
    robot, start = linked
    hears(process := start(), "Ready")
    second = start()
    assert second.wait(30) == 2 and "Another program is sending" in second.stdout.read()
    robot.link = lambda past: (
        past[-1 if past[-1]["tick"] % 14 else -4] if past[-1]["tick"] % 10 else None
    )  # loss, disorder
    for buttons, seconds in ((("L2", "A"), 1), (("L2", "A"), 1.5), (("Start",), 0.6)):
        robot.press(*buttons, then=seconds)
    robot.remote["ly"], robot.remote["rx"] = 0.4, -0.2
    time.sleep(5)
    process.send_signal(signal.SIGHUP)
    assert process.communicate(timeout=30)[0].splitlines()[-3:] == [
        f"{mode}: SIGHUP." for mode in ("Stopping", "Lying", "Damping")
    ]
    x, y, z = robot.data.qpos[:3]
    assert x > 0.3 and y > 0.4 and z < 0.15 and not robot.fell and not robot.motors["kp"].any()

    assert (pd.read_csv(tmp_path / "0.csv")["mode"] == "policy").sum() == len(
        read_log(tmp_path / "0.csv", "FL_thigh_joint").time
    )
    table = api.replay(api.load_policy(file), tmp_path / "0.csv", tmp_path).splitlines()
    logged, simulated = np.array([row.replace(",", "").split()[1:] for row in table[1:13]], float).reshape(-1, 2).T
    np.testing.assert_allclose(logged, simulated, rtol=0.3, atol=0.15)


def changed(field, value, seal=True):
    def link(past):
        past[-1][field] = value
        if seal:
            past[-1]["crc"] = messages.record_crc(past[-1])
        return past[-1]

    return link


def delayed():
    counter = itertools.count()
    return lambda past: past[-1 - min(next(counter) // 2, 100)]


def test_faults_of_the_link_and_the_stop_button_damp(linked):
    robot, start = linked
    hears(process := start("--keys"), "Ready")
    faults = [
        (lambda: lambda past: None, "no new state"),
        (lambda: changed("tick", int(robot.state["tick"])), "no new state"),
        (lambda: changed("crc", 1, seal=False), "no new state"),
        (delayed, "late"),
        (lambda: robot.hold("L2", "B", "R1") or robot.link, "asked to"),
    ]
    for spoil, cause in faults:
        print("u", file=process.stdin, flush=True)
        hears(process, "Folded")
        time.sleep(0.2)
        assert robot.motors["kp"].all()
        robot.link = spoil()
        hears(process, cause)
        time.sleep(0.3)
        assert not robot.motors["kp"].any() and robot.motors["kd"].all()
        robot.link = lambda past: past[-1]
        time.sleep(0.2)


def test_the_simulated_robot_drops_a_command_with_a_wrong_crc(linked):
    robot, _ = linked
    writer, command = robot._link.writer("rt/lowcmd", messages.LowCmd), np.zeros((), messages.LOW_CMD)
    command["head"], command["motor_cmd"]["kd"] = messages.HEAD, 2
    for released, error, obeyed in ((False, 0, False), (True, 1, False), (True, 0, True)):
        robot.released, command["crc"] = released, messages.record_crc(command) ^ error
        writer.write(messages.LowCmd.holding(command))
        time.sleep(0.2)
        assert robot.motors["kd"].all() == obeyed


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "exception"])
def test_every_way_out_ends_in_damping(runner, tmp_path, monkeypatch, ending):
    bench, handlers, steps = Bench(runner).walking(), {}, itertools.count()
    bench.robot.send = lambda joints: (bench.sent.append(joints), bench.robot.drive(joints, 0.02))
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(cli, "ticks", lambda *_: iter(bench.robot.now, None))
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)

    def asks(now):
        if next(steps) == 10:
            handlers[signal.Signals[ending]](signal.Signals[ending], None)
        return Request()

    with (tmp_path / "log.csv").open("w") as log, pytest.raises(KeyError) if ending == "exception" else log:
        cli.run(bench.robot, bench.driver, Operator(runner, 1, print), asks, log)
    assert ending in bench.said[-1] and not any(joints.kp.any() for joints in bench.sent[-25:])
