"""Training over several processes. With one, these functions change nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from mjx_loco.errors import UserError, one_line


def join(coordinator: str, count: int | None, index: int | None) -> None:
    """Call this before any other use of JAX. `coordinator` is HOST:PORT, or "auto" on a cluster that JAX knows."""
    address = None if coordinator == "auto" else coordinator
    local = (
        address if coordinator.startswith(("localhost:", "127.")) else None
    )  # or JAX would listen on every interface
    try:
        jax.distributed.initialize(address, count, index, coordinator_bind_address=local)
    except (ValueError, RuntimeError) as error:
        raise UserError(f"The processes could not join: {one_line(error, 200)}") from error


def writes() -> bool:
    """One process writes the run folder."""
    return jax.process_index() == 0


def each(values: Any) -> Any:
    """Every process's values, along a new first axis."""
    if jax.process_count() == 1:
        return jax.tree.map(lambda x: np.asarray(x)[None], values)
    return multihost_utils.process_allgather(values)


def gathered(tree: Any) -> Any:
    """Arrays that are sharded over all the devices, whole and in NumPy."""

    def whole(x: Any) -> np.ndarray:
        if not x.size:
            return np.zeros(x.shape, x.dtype)
        at_hand = not isinstance(x, jax.Array) or x.is_fully_addressable or x.is_fully_replicated
        return np.asarray(x) if at_hand else multihost_utils.process_allgather(x, tiled=True)

    return jax.tree.map(whole, tree)


@contextmanager
def together() -> Iterator[None]:
    """Fails in every process if it fails in one, so that none is left waiting."""
    try:
        yield
    except Exception:
        each(True)
        raise
    if (failed := each(False)).any():
        raise UserError(f"Process {failed.argmax()} failed. Its output has the cause.")
