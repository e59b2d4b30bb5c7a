"""Actuator nets: their arithmetic, their files, and fitting one to the log of a simulated motor."""

import dataclasses
import runpy

import numpy as np
import pytest
from conftest import ROOT, refused

from mjx_loco import cli
from mjx_loco.evaluate import scorecard
from mjx_loco.motors.fit import fitted
from mjx_loco.motors.log import Log, read_log
from mjx_loco.sim.actuator import Drive, Motors
from mjx_loco.sim.actuator_net import SHAPES, ActuatorNet

BUNDLED = ROOT / "robots/go1/simulated_motor.npz"
ROWS = runpy.run_path(str(ROOT / "examples/simulate_motor.py"))["simulate"](30).round(5)
HEADER = "time,target,position,velocity,torque"


def csv(rows=ROWS[:300], header=HEADER):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def test_the_net_is_two_softsign_layers():
    net = ActuatorNet(*(np.full(shape, 0.5) for shape in SHAPES.values()))
    first = 3.5 / 4.5
    assert net(np.ones(6)) == pytest.approx(16 * (16 * first + 0.5) / (16 * first + 1.5) + 0.5)


def test_the_bundled_net_has_the_motors_figures():
    torques = ActuatorNet.load(BUNDLED)(np.outer([0.1, 0.5, 1, 2], [1, 1, 1, 0, 0, 0]))
    np.testing.assert_allclose(torques, [-1.87, -10.04, -18.19, -21.35], atol=0.2)


@pytest.mark.parametrize("timestep", [0.002, 0.005, 0.01])
def test_the_net_is_fed_at_its_own_period_whatever_the_timestep(robot, timestep):
    class Listening(ActuatorNet):
        def __call__(self, x):
            heard.append(x[0])
            return x[..., 0]

    heard, drive = [], Drive(dataclasses.replace(robot, net=Listening(*[None] * 6)), timestep)
    past = drive.at_rest
    for time in np.arange(0, 0.0201, timestep):
        _, past = drive(Motors(1, 1, 1, 1, 0, 0), 1.0, np.full(12, time), np.full(12, 100 * time), past)
    np.testing.assert_allclose(heard[-1], [-0.98, -0.985, -0.99, 2, 1.5, 1], atol=1e-5)


def test_the_shipped_policy_climbs_on_a_net(policy):
    tried = policy.on(actuator=BUNDLED)
    cells = {key: cell for key, cell in scorecard.cells(tried) if key == ("trot", "stairs_up", "15")}
    cell = scorecard.score(tried, cells, 3, 0)["trot"]["stairs_up"]["15"]
    assert cell["in_gait"]["count"] == 3 and cell["peak_torque_nm"]["max"] < 22
    assert policy.robot.net is None and tried.on(actuator="pd").robot.net is None


def test_the_command_fits_a_net_that_beats_pd(tmp_path, capsys):
    (tmp_path / "log.csv").write_text(csv(ROWS))
    assert cli.fit_actuator([str(tmp_path / "log.csv"), f"--out={tmp_path / 'net.npz'}"]) == 0
    words = capsys.readouterr().out.split()
    assert 3 * float(words[words.index("net") + 1]) < float(words[words.index("PD") + 1])
    assert ActuatorNet.load(tmp_path / "net.npz")(np.repeat([0.5, 0], 3)) == pytest.approx(-10, abs=0.3)
    assert (tmp_path / "net.png").exists()


def test_uneven_timing_gives_nearly_the_same_fit_and_the_end_is_held_out():
    kept = np.random.default_rng(0).random(len(ROWS)) > 0.1
    kept[2000:2400] = False
    rows = ROWS[kept]
    rows[-500:, 4] += 50
    fit = fitted(Log(*rows.T))
    assert fit.net.period == 0.005 and fit.error("net") > 20
    assert fit.net(np.repeat([0.5, 0], 3)) == pytest.approx(-10, abs=0.4)


@pytest.mark.parametrize(
    "text",
    [
        csv().replace(",", ";"),
        csv().replace(",", ";").replace(".", ","),
        csv().replace(",", "\t"),
        csv().replace(",", ", "),
        "\ufeff" + csv().replace("\n", "\r\n"),
        "\n" + csv().replace("\n", "\n\n"),
        csv().replace("\n", "\n,,,,\n"),
        csv().replace("\n", ",\n"),
        csv(ROWS[:300, ::-1], "TORQUE [N·m],Velocity (rad/s),Position,target,Time (s)"),
        csv(ROWS[:300].repeat(2, axis=0)),
        "# " + csv(),
        "# " + csv().replace(",", " "),
        *(csv().replace("time", name) for name in ("time (sec)", "time_s", "Time/s")),
        csv(ROWS[:300] * (1000, 1, 1, 1, 1), HEADER.replace("time", "time (ms)")),
        csv(ROWS[:300] * (1, 1, 1, 180 / np.pi, 1e3), "time,target,position,velocity (°/s),torque_mNm"),
        "Knee motor, logged at some time\n\n" + csv(),
        csv(header=HEADER + "\ns,rad,rad,rad/s,N·m"),
        "sep=;\n" + csv().replace(",", ";"),
        csv(header=HEADER + ",torque_limit"),
        csv() + "1.5,0.1",
        csv() + "1.5,0.1,0.1,0.1,1",
        csv().rstrip(),
        csv().replace("torque", "torque (N·m)").encode("cp1252"),
        csv().replace(",", "\t").encode("utf-16"),
    ],
    ids=range(26),
)
def test_a_log_saved_another_way_reads_the_same(tmp_path, text):
    (tmp_path / "log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    np.testing.assert_allclose(read_log(tmp_path / "log.csv"), ROWS[:300].T, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cannot be read"),
        (csv(header=HEADER.replace("torque", "effort")), "one column 'torque'"),
        (csv(header=HEADER.replace("position", "position (mm)")), "must be one of: rad"),
        (csv(ROWS[:300] * (1, 1, 1, 57.3, 1)), "seems to be in deg/s"),
        (csv(ROWS[:300] * (1, 1, 1, 9.55, 1)), "seems to be in rpm"),
        (csv(ROWS[:300] * (1, 1, 1, -1, 1)), "seems to be negated"),
        (csv(ROWS[:300] * (1, 1, 1, 1, 1000)), "not mN·m"),
        (csv(ROWS[:300] * (1000, 1, 1, 1, 1)), "Time must be in s"),
        (csv(ROWS[:300] * (1, 57, 57, 57, 1)), "not degrees"),
        (csv(ROWS[:300] * (1, 1, 1, 1, -1)), "Check the columns and signs"),
        (csv(ROWS[:300] * (1, 0, 0, 0, 0)), "too little"),
        (csv(ROWS[:300][::-1]), "does not rise at data row 2"),
        (csv(ROWS[:50]), "at least 200"),
        (csv() + "#N/A,1,1,1,1\n", "data row 301, time is"),
        (csv() + "9,1,oops,1,1\n", "data row 301, position is 'oops'"),
    ],
    ids=lambda value: value[:15],
)
def test_an_unusable_log_gets_one_line(tmp_path, capsys, text, cause):
    (tmp_path / "log.csv").write_text(text)
    assert cause in refused(capsys, [tmp_path / "log.csv", f"--out={tmp_path / 'net.npz'}"], cli.fit_actuator)
    assert not (tmp_path / "net.npz").exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda net: {"w1": net["w1"]}, "is not an .npz of"),
        (lambda net: net | {"w1": net["w1"].T}, "w1 must be finite and of shape (32, 6)"),
        (lambda net: net | {"w1": -net["w1"]}, "away from its target"),
        (lambda net: net | {"w3": 40 * net["w3"]}, "torque in N·m"),
        (lambda net: net | {"w1": net["w1"] * np.repeat([1, 1 / 57], 3)}, "velocity in rad/s"),
        (lambda net: net | {"b3": np.array([print])}, "allow_pickle=False"),
    ],
)
def test_an_unusable_net_gets_one_line(tmp_path, capsys, spoil, cause):
    np.savez(tmp_path / "net.npz", **spoil(dict(np.load(BUNDLED))))
    assert cause in refused(
        capsys, [f"--workdir={tmp_path / 'run'}", f"--config.robot.actuator={tmp_path / 'net.npz'}"]
    )
