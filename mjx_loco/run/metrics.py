"""metrics.jsonl and TensorBoard events."""

import json
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter

from mjx_loco.run.folder import RunFolder, write_whole

Row = dict[str, float]


def rounded(row: dict[str, Any]) -> Row:
    return {name: float(f"{value:.5g}") for name, value in row.items() if math.isfinite(value)}


def read_metrics(path: Path) -> list[Row]:
    """Every whole record. A kill can cut a line short, and an editor can add a blank one."""
    rows = []
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.exists() else ():
        with suppress(ValueError):
            rows.append(json.loads(line))
    return [row for row in rows if isinstance(row, dict) and "steps" in row]


class MetricsLog:
    def __init__(self, folder: RunFolder, steps: int) -> None:
        """Drops what was logged after `steps`, which a resumed run is about to do again."""
        self._path = folder.metrics
        write_whole(
            self._path, "".join(json.dumps(row) + "\n" for row in read_metrics(self._path) if row["steps"] <= steps)
        )
        # tensorboardX's own writer has a thread, which dies on a full disk and leaves its caller waiting for ever.
        (events := folder.path / "tensorboard").mkdir(exist_ok=True)
        self._events = RecordWriter(str(events / f"events.out.tfevents.{time.time_ns()}"))
        self._event(file_version="brain.Event:2")
        self._event(step=steps + 1, session_log=SessionLog(status=SessionLog.START))  # purges later steps

    def _event(self, **fields: Any) -> None:
        self._events.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._events.flush()

    def write(self, row: Row) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
        self._event(step=int(row["steps"]), summary={"value": [{"tag": k, "simple_value": v} for k, v in row.items()]})

    def close(self) -> None:
        self._events.close()
