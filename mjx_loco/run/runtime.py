"""Process-wide set-up: the compilation cache, memory and signals."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax
import psutil
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.interface import Layout


def use_compilation_cache() -> None:
    if jax.process_count() > 1:
        # Only process 0 would find its programs there, and on JAX 0.12.1 the processes then wait on each other.
        jax.config.update("jax_enable_compilation_cache", False)
        return
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(home / "mjx_loco"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def check_memory(config: ConfigDict, layout: Layout) -> None:
    """Refuses a run whose rollout, activations and physics alone would overflow a device."""
    net, ppo = config.network, config.ppo
    activations = 3 * sum((*net.encoder, *net.body, *net.critic)) / ppo.minibatches + sum(net.critic)
    per_robot = 4 * ppo.rollout_steps * (2 * (len(layout.actor) + len(layout.critic)) + activations) + 40e3
    needed = per_robot * config.num_envs / jax.device_count()
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit") or psutil.virtual_memory().total
    if needed > limit:
        raise UserError(
            f"This run needs about {needed / 1e9:.0f} GB on each device, which has {limit / 1e9:.0f}. "
            "Lower config.num_envs or config.ppo.rollout_steps."
        )


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collects Ctrl-C and SIGTERM, so that the iteration under way can end and be saved."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
