"""Reads one joint's log from CSV."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd

from mjx_loco.errors import UserError, check_names, one_line
from mjx_loco.sim.actuator_net import MAX_PERIOD

MAX_BYTES, LEAST_ROWS = 100_000_000, 200
_MAX_TORQUE = 1000.0  # N·m
_HEAD = 50  # lines within which the columns must be named
_ANGLE = {"rad": 1.0, "radian": 1.0, "radians": 1.0, "deg": np.pi / 180, "degrees": np.pi / 180, "°": np.pi / 180}
_TIME = {
    "s": 1.0,
    "sec": 1.0,
    "secs": 1.0,
    "second": 1.0,
    "seconds": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "ns": 1e-9,
}
_SPEED = {angle + per: x for angle, x in _ANGLE.items() for per in ("/s", "/sec", "s", "pers", "ps")} | {
    "rpm": np.pi / 30
}
_UNITS = {"time": _TIME, "target": _ANGLE, "position": _ANGLE, "velocity": _SPEED, "torque": {"nm": 1.0, "mnm": 1e-3}}


class Log(NamedTuple):
    """Each is (rows,), in s, rad, rad/s and N·m. Time rises."""

    time: np.ndarray
    target: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    torque: np.ndarray


def read_log(path: Path, joint: str | None = None) -> Log:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES // 10**6} MB. A few minutes of log are enough.")
    try:
        text = str(charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
        return checked(_columns(_of_joint(_table(text), joint)))
    except (ValueError, csv.Error, UserError) as error:
        raise UserError(f"{path} cannot be read as a CSV log: {one_line(error)}") from error


def _table(text: str) -> pd.DataFrame:
    """From the line that names most of the columns, so without any title above it."""
    lines = text.splitlines()
    named = [sum(name in line.lower() for name in Log._fields) for line in lines[:_HEAD]]
    if not any(named):
        raise UserError(f"None of its first lines names the columns {', '.join(Log._fields)}.")
    header, *rows = lines[len(named) - 1 - int(np.argmax(named[::-1])) :]
    separator = max(";\t,|", key=header.count) if re.search("[;\t,|]", header) else r"\s+"
    body = io.StringIO("\n".join([header.lstrip("#% "), *(row for row in rows if not row.startswith("# "))]))
    table = pd.read_csv(body, sep=separator, dtype=str, index_col=False, skipinitialspace=True)
    table = table.apply(lambda column: column.str.strip()).replace("", None).dropna(how="all")
    # A logger that was killed leaves its last line unfinished, perhaps in the middle of a number.
    cut = len(table) > 1 and not text.endswith(("\n", "\r")) and _is_cut(table)
    return table.head(-1) if cut else table


def _of_joint(table: pd.DataFrame, joint: str | None) -> pd.DataFrame:
    """The driver's log has columns such as JOINT.torque. Only its rows under the policy have the policy's gains."""
    joints = [heading.removesuffix(".torque") for heading in table if heading.endswith(".torque")]
    check_names("joint", filter(None, [joint]), joints)
    if "mode" not in table or not joints:
        return table
    joint = joint or joints[min(2, len(joints) - 1)]
    return table[table["mode"] == "policy"].rename(columns=lambda heading: heading.removeprefix(f"{joint}."))


def _is_cut(table: pd.DataFrame) -> bool:
    filled = table.tail(LEAST_ROWS).dropna(axis=1, how="all")
    lengths = filled.iloc[:, -1].fillna("").str.lstrip("-").str.len()
    return bool(filled.iloc[-1].isna().any() or lengths.iloc[-1] < lengths.head(-1).min())


def _columns(table: pd.DataFrame) -> pd.DataFrame:
    """The five, as numbers in SI units. A unit is in the heading, or in a row of its own below it."""
    has_units = len(table) > 0 and not table.iloc[0].fillna("").str.contains(r"\d").any()
    units, rows = (table.iloc[0].fillna(""), table.iloc[1:]) if has_units else ({}, table)
    columns = {}
    for name, known in _UNITS.items():
        # pandas numbers repeated headings, as torque.1.
        pattern = rf"(?i)\s*{name}(?:\s*[(\[](.*)[)\]]|[\s_/]+(.*?))?\s*(?:\.\d+)?"
        found = [(m, _plain(m[1] or m[2] or units.get(h, ""))) for h in table if (m := re.fullmatch(pattern, h))]
        found = [(match, unit) for match, unit in found if not match[2] or unit in known]  # not torque_limit
        if len(found) != 1:
            raise UserError(f"It needs one column {name!r}, and its columns are: {', '.join(map(repr, table))}.")
        heading, unit = found[0][0].string, found[0][1]
        if unit and unit not in known:
            raise UserError(f"The unit of the column {heading!r} must be one of: {', '.join(known)}.")
        values = pd.to_numeric(rows[heading].str.replace(",", ".").str.replace("−", "-"), errors="coerce")
        if not np.isfinite(values).all():
            row = values.index[np.isfinite(values).argmin()]
            raise UserError(
                f"In data row {row + 1}, {name} is {rows[heading].fillna('')[row]!r}, which is not a number."
            )
        columns[name] = values * known.get(unit, 1.0)
    return pd.DataFrame(columns)


def _plain(unit: str) -> str:
    return re.sub(r"[\s·*._()\[\]-]", "", unit.lower())


def checked(table: pd.DataFrame) -> Log:
    """From columns named as the fields of `Log`."""
    table = table[table.diff().ne(0).any(axis=1)]  # a row may be logged twice
    log = Log(*(table[name].to_numpy(float) for name in Log._fields))
    if len(table) < LEAST_ROWS:
        raise UserError(f"It has {len(table)} rows, and a fit needs at least {LEAST_ROWS}.")
    steps = np.diff(log.time)
    if (steps <= 0).any():
        row = int(np.argmax(steps <= 0)) + 1
        raise UserError(
            f"Time does not rise at data row {table.index[row] + 1} ({log.time[row]}). Give one joint, in order."
        )
    if np.median(steps) > 1.001 * MAX_PERIOD:
        raise UserError(
            f"Its rows are {np.median(steps):.3g} apart. Time must be in s, at {1 / MAX_PERIOD:g} Hz or more."
        )
    if np.abs([log.target, log.position]).max() > 4 * np.pi:
        raise UserError("Its angles go past 4π. They must be in rad, not degrees.")
    if (peak := np.abs(log.torque).max()) > _MAX_TORQUE:
        raise UserError(f"Its torque reaches {peak:.0f}. It must be in N·m, not mN·m.")
    _check_velocity(log)
    return log


def _check_velocity(log: Log) -> None:
    steps = np.diff(log.time)
    unbroken = steps < 4 * np.median(steps)
    moved, claimed = np.diff(log.position)[unbroken], (steps * (log.velocity[1:] + log.velocity[:-1]) / 2)[unbroken]
    if not moved.any() or 0.6 < (ratio := claimed @ claimed / (claimed @ moved or np.inf)) < 1.6:
        return
    causes = {"in deg/s": 180 / np.pi, "in rpm": 30 / np.pi, "negated": -1.0}
    cause = next(
        (name for name, factor in causes.items() if 0.7 < ratio / factor < 1.4), "in another unit, or not this joint's"
    )
    raise UserError(
        f"Its velocity is {ratio:.3g} times the rate at which its position changes, so it seems to be {cause}."
    )
