"""Reads one joint's log from CSV."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mjx_loco.errors import UserError, one_line
from mjx_loco.sim.actuator_net import MAX_PERIOD

MAX_BYTES, LEAST_ROWS = 100_000_000, 200
_UNITS = {"time": "s", "target": "rad", "position": "rad", "velocity": "rad/s", "torque": "nm"}


class Log(NamedTuple):
    """Each is (rows,), in s, rad, rad/s and N·m. Time rises."""

    time: np.ndarray
    target: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    torque: np.ndarray


def read_log(path: Path) -> Log:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES // 10**6} MB. A few minutes of log are enough.")
    try:
        text = io.StringIO(path.read_text(encoding="utf-8-sig").lstrip("\n"))
        table = pd.read_csv(text, sep=None, engine="python", dtype=str, index_col=False)
        return _checked(table.apply(lambda column: column.str.strip()).replace("", None).dropna(how="all"))
    except (ValueError, csv.Error, UserError) as error:
        raise UserError(f"{path} cannot be read as a UTF-8 CSV log: {one_line(error)}") from error


def _checked(table: pd.DataFrame) -> Log:
    log = Log(*np.column_stack([_column(table, name) for name in Log._fields]).T)
    repeated = np.r_[False, ~np.diff(log, axis=1).any(axis=0)][: len(table)]
    log, rows = Log(*np.array(log)[:, ~repeated]), table.index[~repeated] + 1
    if len(rows) < LEAST_ROWS:
        raise UserError(f"It has {len(rows)} rows, and a fit needs at least {LEAST_ROWS}.")
    steps = np.diff(log.time)
    if (steps <= 0).any():
        row = int(np.argmax(steps <= 0)) + 1
        raise UserError(
            f"Time does not rise at data row {rows[row]} ({log.time[row]}). Give one joint, in order of time."
        )
    if np.median(steps) > MAX_PERIOD:
        raise UserError(
            f"Its rows are {np.median(steps):.3g} apart. Time must be in s, at {1 / MAX_PERIOD:g} Hz or more."
        )
    if np.abs([log.target, log.position]).max() > 4 * np.pi:
        raise UserError("Its angles go past 4π. They must be in rad, not degrees.")
    return log


def _column(table: pd.DataFrame, name: str) -> np.ndarray:
    # pandas numbers repeated headings, as torque.1.
    matches = [
        m for heading in table if (m := re.fullmatch(rf"(?i)\s*{name}\s*(?:[(\[](.*)[)\]])?\s*(\.\d+)?", heading))
    ]
    if len(matches) != 1:
        raise UserError(f"It needs one column {name!r}, and its first line has: {', '.join(map(repr, table))}.")
    heading, unit = matches[0].string, matches[0][1]
    if unit and re.sub(r"[\s·*.-]", "", unit.lower()) != _UNITS[name]:
        raise UserError(f"The column {heading!r} must be in SI units: s, rad, rad/s and N·m.")
    values = pd.to_numeric(table[heading].str.replace(",", "."), errors="coerce").to_numpy(float)
    if not np.isfinite(values).all():
        row = table.index[np.isfinite(values).argmin()]
        raise UserError(f"In data row {row + 1}, {name} is {table[heading].fillna('')[row]!r}, which is not a number.")
    return values
