"""metrics.jsonl and TensorBoard events."""

import json
import math
import time
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter

from mjx_loco.interface import Metrics
from mjx_loco.run.folder import RunFolder, write_whole
from mjx_loco.task.gait import GAITS
from mjx_loco.task.metrics import LABELS

Row = dict[str, float]


def summary(metrics: Metrics, stats: dict[str, Any], speed_limits: Any) -> Row:
    """An iteration's means by name. One with no samples is left out."""
    row = {f"ppo/{name}": value for name, value in stats.items()}
    for group, labels in LABELS.items():
        row |= {f"{group}/{label}": total / n for label, total, n in zip(labels, *metrics[group], strict=True) if n}
    row |= {f"speed_limit/{gait}": vx for gait, (vx, _) in zip(GAITS, speed_limits, strict=True)}
    return {name: float(f"{value:.5g}") for name, value in row.items() if math.isfinite(value)}


def read_metrics(path: Path) -> list[Row]:
    """Every whole line; a kill can cut the last one short."""
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[:-1]] if path.exists() else []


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
