"""A copy of a run on a drive that outlives the machine, such as Google Drive.

Two archives are overwritten in turn, so that one is always whole and nothing is ever deleted into the drive's trash.
"""

import os
import zipfile
from pathlib import Path

from mjx_loco.errors import UserError
from mjx_loco.run import checkpoints
from mjx_loco.run.console import say
from mjx_loco.run.folder import RunFolder


class Backup:
    def __init__(self, path: Path) -> None:
        self.path, self._slots = path, [path / "run-a.zip", path / "run-b.zip"]

    def restore(self, folder: RunFolder) -> None:
        """Unpacks the newest whole archive into a folder that has no checkpoint."""
        steps = {slot: _steps(slot) for slot in self._slots}
        self._slots.sort(key=steps.__getitem__)
        newest = self._slots[-1]
        if folder.resumable:
            if steps[newest] > int(checkpoints.saved(folder.checkpoints)[0].name):
                raise UserError(f"{newest} is further on than {folder.path}. Choose another workdir or backup.")
        elif steps[newest]:
            folder.check_unused()
            with zipfile.ZipFile(newest) as archive:
                archive.extractall(folder.path)
            say(f"Restored from {newest}.")
        elif all(slot.exists() for slot in self._slots):
            raise UserError(f"The archives in {self.path} are damaged. Choose another backup folder.")

    def save(self, folder: RunFolder) -> None:
        newest = checkpoints.saved(folder.checkpoints)[0]
        paths = (*folder.path.iterdir(), *newest.rglob("*"), *folder.teachers.rglob("*"))
        files = [path for path in paths if path.is_file() and path.name != ".lock"]
        self.path.mkdir(parents=True, exist_ok=True)
        with self._slots[0].open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.comment = newest.name.encode()
                for path in files:
                    archive.write(path, path.relative_to(folder.path))
            file.flush()
            os.fsync(file.fileno())
        self._slots.reverse()


def _steps(path: Path) -> int:
    """Zero for an archive that is missing or not whole."""
    try:
        with zipfile.ZipFile(path) as archive:
            return 0 if archive.testzip() else int(archive.comment)
    except Exception:  # zipfile and zlib raise many kinds
        return 0
