"""Orbax checkpoints. Each holds named arrays and their digests, and nothing is ever unpickled."""

import hashlib
import os
import resource
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from mjx_loco.errors import UserError, one_line
from mjx_loco.learn import hosts
from mjx_loco.run import migration

KEPT = 3


class Damaged(Exception):
    pass


def _orbax() -> Any:
    from orbax.checkpoint.experimental import v1  # slow to import, and a new run needs it only minutes in

    return v1


def _alone() -> Any:
    """Lets a process read without waiting for the others."""
    context, own = _orbax().Context(), jax.process_index()
    if jax.process_count() > 1:
        options = context.multiprocessing
        options.primary_host, options.active_processes, options.barrier_sync_key_prefix = own, {own}, f"process{own}"
    return context


def _named(tree: Any) -> dict[str, Any]:
    """Names follow the tree's fields. Dots and slashes mean something to Orbax, so they are avoided."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-").replace(".", ""): leaf for path, leaf in leaves}


def _digest(arrays: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()


def saved(folder: Path) -> list[Path]:
    """Newest first. Orbax gives a checkpoint its final name only once it is complete."""
    return sorted((path for path in folder.glob("*") if path.name.isdigit()), key=lambda p: int(p.name), reverse=True)


def save(folder: Path, parts: dict[str, Any], facts: dict[str, Any]) -> None:
    """`parts` are pytrees that can be loaded apart, and `facts` is JSON with the `steps`. All processes call this."""
    arrays = {
        part: {name: np.asarray(leaf) for name, leaf in _named(tree).items() if leaf.size}
        for part, tree in parts.items()
    }
    facts = facts | {"format": migration.FORMAT, "digests": {part: _digest(x) for part, x in arrays.items()}}
    try:
        with hosts.together():
            if hosts.writes():
                _check_room(folder.parent, sum(x.nbytes for x in jax.tree.leaves(arrays)))
        _orbax().save_checkpointables(path := folder.resolve() / str(facts["steps"]), arrays, custom_metadata=facts)
        for file in path.rglob("*") if hosts.writes() else ():  # on the disk before an older one leaves it
            os.fsync(descriptor := os.open(file, os.O_RDONLY))
            os.close(descriptor)
    except Exception as error:  # Orbax and its storage layers raise many kinds
        _remove_drafts(folder)
        raise UserError(
            f"A checkpoint could not be saved; is the disk full? Earlier ones are kept. ({one_line(error, 300)})"
        ) from error
    for old in saved(folder)[KEPT:] if hosts.writes() else ():
        shutil.rmtree(old)


def _check_room(folder: Path, size: int) -> None:
    """A write that fails inside Orbax prints its threads' tracebacks, and leaves the other processes waiting."""
    largest = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    if shutil.disk_usage(folder).free < 2 * size or 0 <= largest < size:
        raise OSError(f"There is no room for {size / 1e6:.1f} MB.")


def _remove_drafts(folder: Path) -> None:
    for draft in folder.glob("*.orbax-checkpoint-tmp*"):
        shutil.rmtree(draft, ignore_errors=True)


class Checkpoint(NamedTuple):
    path: Path
    arrays: migration.Arrays
    facts: dict[str, Any]

    def part(self, part: str, like: Any) -> Any:
        """With the structure and the shapes of `like`."""
        leaves = []
        for name, leaf in _named(like).items():
            value = self.arrays.get(part, {}).get(name) if leaf.size else np.zeros(leaf.shape, leaf.dtype)
            if value is None or value.shape != leaf.shape:
                raise UserError(
                    f"{self.path} was made with a different task or network: it has no {name} of shape {leaf.shape}."
                )
            leaves.append(value)
        return jax.tree.unflatten(jax.tree.structure(like), leaves)


def _read_through(part: Path) -> None:
    """Finds damage before Orbax does. It leaves its other reads running when one fails, and each prints a traceback."""
    import tensorstore

    store = {"driver": "ocdbt", "base": {"driver": "file", "path": f"{part}/"}}
    for name in {key.split(b"/")[0].decode() for key in tensorstore.KvStore.open(store).result().list().result()}:
        tensorstore.open({"driver": "zarr3", "kvstore": store | {"path": f"{name}/"}}).result().read().result()


def load(path: Path, options: Any) -> Checkpoint:
    """In the present format. `options` are its run's, by dotted name."""
    try:
        with _alone():
            facts = _orbax().checkpointables_metadata(path.resolve()).custom_metadata
            migration.check_format(facts["format"])
            for part in facts["digests"]:
                _read_through(path.resolve() / part)
            arrays = _orbax().load_checkpointables(path.resolve(), dict.fromkeys(facts["digests"]))
        if any(_digest(arrays[part]) != digest for part, digest in facts["digests"].items()):
            raise ValueError("its contents do not match their digest")
        if not all(np.isfinite(array).all() for array in arrays["policy"].values()):
            raise ValueError("its weights are not finite")
    except UserError:
        raise
    except Exception as error:  # Orbax and its storage layers raise many kinds
        raise Damaged(one_line(error, 120)) from error
    return Checkpoint(path, *migration.checkpoint(arrays, facts, options))


def load_newest(folder: Path, options: Any, warn: Callable[[str], None]) -> Checkpoint:
    """Loads the newest whole checkpoint."""
    problems: list[str] = []
    for path in saved(folder):
        try:
            checkpoint = load(path, options)
        except Damaged as error:
            problems.append(f"The checkpoint {path} is damaged ({error})")
            continue
        for problem in problems:
            warn(f"{problem}; using {path.name} instead.")
        return checkpoint
    raise UserError(
        f"{problems[0]}, and there is no whole one." if problems else f"There is no checkpoint in {folder}."
    )


def set_aside_after(folder: Path, steps: int) -> None:
    """Renames damaged checkpoints that a resumed run will make again, and removes unfinished ones."""
    _remove_drafts(folder)
    for path in saved(folder):
        if int(path.name) > steps:
            path.rename(path.with_name(f"{path.name}.damaged-{path.stat().st_mtime_ns}"))
