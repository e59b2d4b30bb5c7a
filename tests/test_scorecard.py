import copy
import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

from mjx_loco import api
from mjx_loco.errors import UserError
from mjx_loco.evaluate import footfalls, probes, scorecard
from mjx_loco.evaluate.courses import Course, reference_scene
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import run_trials
from mjx_loco.task.gait import GAITS

# FR, FL, RR, RL; written out, so that the judge is not tested against its own table.
LAGS = {"trot": (0, 0.5, 0.5, 0), "pace": (0, 0.5, 0, 0.5), "bound": (0, 0, 0.5, 0.5), "hop": (0, 0, 0, 0)}
PATTERNS = {each.name: np.array(each.offsets) for each in GAITS}


def main_gait(contacts, patterns=PATTERNS):
    return footfalls.main_gait(contacts, patterns)


def synthetic(gait, frequency=2.5, duty=0.5, jitter=0, steps=200):
    return (np.arange(steps)[:, None] * 0.02 * frequency + LAGS[gait] + jitter) % 1 < duty


class Altered(ExportedPolicy):
    def __init__(self, policy, act):
        vars(self).update(vars(policy), description=copy.deepcopy(policy.description), act=act, inner=policy)

    def __call__(self, **inputs):
        return self.act(self.inner, inputs)


def chosen(policy, *keys):
    return {key: cell for key, cell in scorecard.cells(policy) if key in keys}


@given(st.sampled_from(list(LAGS)), st.floats(1.5, 4), st.floats(0.35, 0.65), st.integers(0, 1000))
def test_synthetic_footfalls_are_named_rightly(gait, frequency, duty, seed):
    jitter = np.random.default_rng(seed).uniform(-0.07, 0.07, 4)
    assert main_gait(synthetic(gait, frequency, duty, jitter)) == gait
    assert footfalls.step_frequency(synthetic(gait, frequency, duty, jitter)) == pytest.approx(frequency, rel=0.01)


def test_a_bounce_is_not_a_step_of_its_own():
    contacts = synthetic("trot")
    contacts[2::20, 0] = False
    assert {cycle.end - cycle.start for cycle in footfalls.cycles(contacts, PATTERNS)} <= {19, 20, 21}


def test_standing_limping_and_mixtures_have_no_gait():
    limping = synthetic("trot") | [False, False, True, False]
    mixed = np.concatenate([synthetic("trot"), synthetic("hop", steps=100)])
    assert {main_gait(x) for x in (np.ones((200, 4), bool), limping, mixed)} == {"none"}


def test_one_stagger_is_no_gait():
    contacts = np.ones((125, 4), bool)
    contacts[60:66] = False
    assert main_gait(contacts) == "none"


def test_a_walk_is_named_only_where_it_is_known():
    walk = synthetic("hop", 1.6, 0.75, np.array([0, 0.5, 0.25, 0.75]))
    assert main_gait(walk) == "none"
    assert main_gait(walk, PATTERNS | {"walk": np.array([0, 0.5, 0.25, 0.75])}) == "walk"
    assert main_gait(walk, PATTERNS | {"walk": np.array([0, 0.5, 0.75, 0.25])}) == "none"


def test_wilson_interval():
    assert scorecard.wilson(9, 10) == (0.596, 0.982)
    assert scorecard.wilson(0, 50) == (0, 0.071)


@pytest.mark.parametrize(("course", "x", "height"), [
    (Course("stairs_up", 0.15, 0.3), -0.001, 0),
    (Course("stairs_up", 0.15, 0.3), 0.001, 0.15),
    (Course("stairs_up", 0.15, 0.3), 2.101, 8 * 0.15),
    (Course("stairs_down", 0.15, 0.3), 0.001, 7 * 0.15),
    (Course("stairs_down", 0.15, 0.3), 2.101, 0),
    (Course("slope_up", 30), 1, np.tan(np.pi / 6)),
    (Course("slope_down", 30), 1, 1.2 - np.tan(np.pi / 6)),
])  # fmt: skip
def test_courses_have_eight_steps_and_true_slopes(robot, course, x, height):
    import mujoco

    model = reference_scene(robot, course, 1).compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert 5 - mujoco.mj_ray(model, data, [x, 1, 5], [0, 0, -1], None, 1, -1, None) == pytest.approx(height, abs=1e-6)


def test_a_policy_that_only_stands_scores_zero(policy):
    statue = Altered(policy, lambda inner, x: (np.tile(inner.robot.default_pose, (len(x["state"]), 1)), x["state"]))
    cells = {key: cell for key, cell in scorecard.cells(statue) if key[0] == "trot" and key[1] != "push"}
    card = scorecard.score(statue, cells, 1, 0)["trot"]
    for kind in ("stairs_up", "stairs_down", "slope_up", "slope_down", "rough"):
        assert [cell["finished"]["count"] for cell in card[kind].values()] == [0] * len(card[kind])
    assert card["economy"]["gait"] == {"none": 1}
    assert card["top_speed"]["speed_ms"]["mean"] == card["change_from"]["hop"]["changed"]["count"] == 0
    assert card["tracking"]["vx"]["1.0"]["error"]["mean"] == pytest.approx(1, abs=0.02)
    assert card["stand"]["stairs"]["stood"]["count"] == 0


def test_a_trial_in_the_wrong_gait_finishes_but_does_not_count(policy):
    def always_trot(inner, inputs):
        inputs["command"][:, 7:10] = inner.description["gaits"]["trot"]
        return inner(**inputs)

    stubborn = Altered(policy, always_trot)
    cell = scorecard.score(stubborn, chosen(stubborn, ("pace", "stairs_up", "8")), 3, 0)["pace"]["stairs_up"]["8"]
    assert (cell["finished"]["count"], cell["in_gait"]["count"], cell["gait"]) == (3, 0, {"trot": 3})


def test_a_limp_robot_has_fallen(policy):
    folded = Altered(policy, lambda inner, x: (np.tile([0.0, 3.0, -1.0], (len(x["state"]), 4)), x["state"]))
    probe = probes.crossing(folded, "trot", np.random.default_rng(0), Crossing("stairs_up", 0.08))
    ((_, record),) = run_trials(folded, [probe.trial])
    assert probe.judge(record) == {"finished": False, "in_gait": False, "fell": True}


def test_a_policy_without_gait_commands_is_scored_in_the_gait_it_chose(policy, tmp_path):
    def trots(inner, inputs):
        vx, vy, yaw_rate = inputs["command"].T
        return inner(**inputs | {"command": inner.command("trot", vx=vx, vy=vy, yaw_rate=yaw_rate)})

    free = Altered(policy, trots)
    free.description |= {"gaits": {}, "optional": []} | {
        key: free.description[key][:3] for key in ("command_names", "command_default")
    }
    card = api.scorecard(free, tmp_path, trials=1)
    assert list(card["gaits"]) == ["free"] and list(card["gaits"]["free"]["tracking"]) == ["vx", "vy", "yaw_rate"]
    assert card["gaits"]["free"]["stairs_up"]["12"]["gait"] == {"trot": 1}
    assert "Change of gait" not in api.scorecard_table(card)
    assert (
        json.loads((tmp_path / "scorecard.json").read_text())["trials"] == 1 and (tmp_path / "scorecard.png").exists()
    )

    saved, other = tmp_path / "scorecard.json", tmp_path / "other.json"
    card["gaits"]["free"]["largest_push_ms"] = 7.5
    other.write_text(json.dumps(card), encoding="utf-8-sig")
    assert re.search(r"Largest push, m/s +[0-3.5]+ +7.5", api.compare([saved, other], tmp_path))
    other.write_text("[]")
    with pytest.raises(UserError, match="not a scorecard"):
        api.compare([saved, other], tmp_path)


def test_trials_follow_the_seed_and_not_their_company(policy):
    key = ("trot", "economy")

    def cell(keys, seed):
        return scorecard.score(policy, chosen(policy, *keys), 2, seed)["trot"]["economy"]

    assert cell([key], 0) == cell([("trot", "push", "1.0"), key], 0) != cell([key], 1)


def test_a_trial_is_the_same_to_the_bit_in_any_batch(policy):
    trials = [
        probes.crossing(policy, "bound", np.random.default_rng(i), Crossing("stairs_down", 0.2)).trial
        for i in range(19)
    ]
    ((_, alone),) = run_trials(policy, trials[18:])
    for batch in (trials, trials[16:]):
        np.testing.assert_array_equal(dict(run_trials(policy, batch))[len(batch) - 1].qpos, alone.qpos)


def test_a_card_says_what_was_scored_and_replaces_no_other(policy, tmp_path, monkeypatch):
    monkeypatch.setattr(scorecard, "STAIRS_CM", (15,))
    tried = Altered(policy.on(actuator=ROOT / "robots/go1/simulated_motor.npz"), lambda inner, x: inner(**x))
    tried.description["gaits"], tried.source = {"trot": [0.5, 0, 0]}, Path("<script>x</script>.onnx")
    (tmp_path / "scorecard.json").write_text("the plain one")
    card = api.scorecard(tried, tmp_path, trials=1)
    assert (tmp_path / "scorecard.json").read_text() == "the plain one"
    assert card["scored"]["actuator"] == "simulated_motor.npz" and len(card["scored"]["sha256"]) == 64
    page = (tmp_path / "scorecard_actuator-simulated_motor.html").read_text()
    assert (
        "<script>" not in page
        and "&lt;script&gt;" in page
        and "data:image/png" in page
        and "http" not in page.split("base64")[0]
    )
    assert len(api.scorecard_summary(card).splitlines()) <= 20


def test_the_shipped_policy_takes_15_cm_stairs_in_every_gait(policy):
    keys = [(gait, kind, "15") for gait in LAGS for kind in ("stairs_up", "stairs_down")]
    card = scorecard.score(policy, chosen(policy, *keys), 10, 1)
    assert min(card[gait][kind][size]["in_gait"]["count"] for gait, kind, size in keys) >= 8
