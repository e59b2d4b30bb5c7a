"""Orbax checkpoints. Each holds named arrays and their digests, and nothing is ever unpickled."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from mjx_loco.errors import UserError, one_line
from mjx_loco.learn import hosts

FORMAT = 1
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


def check_format(version: int) -> None:
    if version > FORMAT:
        raise UserError(f"This was saved in format {version}, and this release reads up to {FORMAT}. Upgrade mjx_loco.")


def saved(folder: Path) -> list[Path]:
    """Newest first. Orbax gives a checkpoint its final name only once it is complete."""
    return sorted((path for path in folder.glob("*") if path.name.isdigit()), key=lambda p: int(p.name), reverse=True)


def save(folder: Path, steps: int, parts: dict[str, Any], facts: dict[str, Any]) -> None:
    """`parts` are pytrees that can be loaded apart, and `facts` is JSON. Every process calls this, and one writes."""
    arrays = {
        part: {name: np.asarray(leaf) for name, leaf in _named(tree).items() if leaf.size}
        for part, tree in parts.items()
    }
    facts = facts | {"format": FORMAT, "steps": steps, "digests": {part: _digest(x) for part, x in arrays.items()}}
    try:
        with hosts.together():
            if hosts.writes():
                _check_room(folder.parent, sum(x.nbytes for x in jax.tree.leaves(arrays)))
        _orbax().save_checkpointables(folder.resolve() / str(steps), arrays, custom_metadata=facts)
    except Exception as error:  # Orbax and its storage layers raise many kinds
        _remove_drafts(folder)
        raise UserError(
            f"A checkpoint could not be saved; is the disk full? Earlier ones are kept. ({one_line(error, 300)})"
        ) from error
    for old in saved(folder)[KEPT:] if hosts.writes() else ():
        shutil.rmtree(old)


def _check_room(folder: Path, size: int) -> None:
    """A write that fails inside Orbax prints its threads' tracebacks, and leaves the other processes waiting."""
    with tempfile.TemporaryFile(dir=folder) as trial:
        trial.write(bytes(size))


def _remove_drafts(folder: Path) -> None:
    for draft in folder.glob("*.orbax-checkpoint-tmp*"):
        shutil.rmtree(draft, ignore_errors=True)


def load(path: Path, like: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parts named in `like`, with its structure and shapes, and the facts."""
    try:
        with _alone():
            facts = _orbax().checkpointables_metadata(path.resolve()).custom_metadata
            check_format(facts["format"])
            arrays = _orbax().load_checkpointables(path.resolve(), dict.fromkeys(like))
        if any(_digest(arrays[part]) != facts["digests"][part] for part in like):
            raise ValueError("its contents do not match their digest")
    except UserError:
        raise
    except Exception as error:  # Orbax and its storage layers raise many kinds
        raise Damaged(one_line(error, 120)) from error

    def rebuilt(part: str, tree: Any) -> Any:
        leaves = []
        for name, leaf in _named(tree).items():
            value = arrays[part].get(name) if leaf.size else np.zeros(leaf.shape, leaf.dtype)
            if value is None or value.shape != leaf.shape:
                raise UserError(
                    f"{path} was made with a different task or network: it has no {name} of shape {leaf.shape}."
                )
            leaves.append(value)
        return jax.tree.unflatten(jax.tree.structure(tree), leaves)

    return {part: rebuilt(part, tree) for part, tree in like.items()}, facts


def load_newest(
    folder: Path, like: dict[str, Any], warn: Callable[[str], None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Loads the newest whole checkpoint."""
    problems: list[str] = []
    for path in saved(folder):
        try:
            result = load(path, like)
        except Damaged as error:
            problems.append(f"The checkpoint {path} is damaged ({error})")
            continue
        for problem in problems:
            warn(f"{problem}; using {path.name} instead.")
        return result
    raise UserError(
        f"{problems[0]}, and there is no whole one." if problems else f"There is no checkpoint in {folder}."
    )


def set_aside_after(folder: Path, steps: int) -> None:
    """Renames damaged checkpoints that a resumed run will make again, and removes unfinished ones."""
    _remove_drafts(folder)
    for path in saved(folder):
        if int(path.name) > steps:
            path.rename(path.with_name(f"{path.name}.damaged-{path.stat().st_mtime_ns}"))
