"""Sets a driver's log beside the same policy under the same commands, on flat ground in the reference scene."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mjx_loco.errors import UserError, one_line
from mjx_loco.evaluate import summary
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import Conditions, Record, Trial, run_trials, steps
from mjx_loco.sim.actuator import CONTROL_DT

_LONGEST, _SHOWN = steps(120), steps(4)


def _walk(policy: ExportedPolicy, path: Path) -> pd.DataFrame:
    """The first two minutes of the longest spell under the policy."""
    joints = [f"{joint}.{name}" for joint in policy.robot.joint_names for name in ("target", "position", "torque")]
    numbers = [*policy.names, *joints, *(f"gyro_{axis}" for axis in "xyz")]
    try:
        table = pd.read_csv(path, usecols=["mode", *numbers], dtype=dict.fromkeys(numbers, float)).dropna()
    except ValueError as error:
        raise UserError(f"{path} is not a driver's log of this policy: {one_line(error, 200)}") from error
    spells = table[table["mode"] == "policy"].groupby((table["mode"] != "policy").cumsum())
    walk = max((rows for _, rows in spells), key=len, default=table.head(0))
    if len(walk) < steps(2):
        raise UserError(f"{path} holds less than 2 s under the policy.")
    return walk.head(_LONGEST)


def replay(policy: ExportedPolicy, path: Path, picture: Path) -> str:
    """Draws both, and returns a table of how each joint differs."""
    walk, names = _walk(policy, path), policy.robot.joint_names
    ((_, record),) = run_trials(policy, [Trial(Course(), Conditions(), walk[policy.names].to_numpy())])
    walk = walk.head(len(record.qpos))
    logged = {name: walk[[f"{joint}.{name}" for joint in names]].to_numpy() for name in ("position", "torque")}
    pairs = {
        "angle, rad": (logged["position"], record.qpos[:, 7:]),
        "torque, N·m": (logged["torque"], record.joint_torque),
    }
    _figure(walk, record, pairs, names).savefig(picture)
    (angles, torques), heading = (
        pairs.values(),
        ["logged, simulated", "mean angle, rad", "its deviation", "RMS torque, N·m"],
    )
    columns = [[x.mean(0) for x in angles], [x.std(0) for x in angles], [np.sqrt((x**2).mean(0)) for x in torques]]
    rows = [
        [name, *(f"{real[i]:.2f}, {simulated[i]:.2f}" for real, simulated in columns)] for i, name in enumerate(names)
    ]
    ending = "the simulated robot fell" if record.fell else "compared"
    return "\n".join([*summary.aligned([heading, *rows]), f"{len(walk) * CONTROL_DT:.1f} s; {ending}."])


def _figure(
    walk: pd.DataFrame, record: Record, pairs: dict[str, tuple[np.ndarray, np.ndarray]], names: tuple[str, ...]
) -> Figure:
    result, time = Figure(figsize=(15, 10), layout="constrained"), np.arange(len(walk)) * CONTROL_DT
    top, *legs = result.subplots(5, 3)
    for index, (axes, axis) in enumerate(zip(top, "xyz", strict=True)):
        axes.plot(time, walk[f"gyro_{axis}"], time, record.gyro[:, index], linewidth=0.7)
        axes.set(title=f"gyro {axis}, rad/s")
    top[0].legend(["logged", "simulated"])
    window = slice(start := max((len(walk) - _SHOWN) // 2, 0), start + _SHOWN)
    for index, axes in enumerate(np.ravel(legs)):
        for series in pairs["angle, rad"]:
            axes.plot(time[window], series[window, index])
        axes.set_title(f"{names[index]}, rad", parse_math=False)
    result.supxlabel("s under the policy")
    return result
