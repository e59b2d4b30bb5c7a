"""Process-wide set-up: the accelerator, the compilation cache, memory and signals."""

import os
import resource
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import glob
from pathlib import Path

import jax
import psutil
from ml_collections import ConfigDict

from mjx_loco.errors import UserError, one_line
from mjx_loco.interface import Layout

_ACCELERATORS = {  # by a device file that shows it
    "/dev/nvidia[0-9]*": ("an NVIDIA GPU", "jax[cuda12]"),
    "/dev/accel[0-9]*": ("a TPU", "jax[tpu]"),
    "/sys/module/tpu_common": ("a TPU", "jax[tpu]"),
}


def check_accelerator() -> None:
    """JAX falls back to the CPU unasked, and a run keeps the sizes of the device that it starts on."""
    found = [kind for pattern, kind in _ACCELERATORS.items() if glob(pattern)]
    found += [("a TPU", "jax[tpu]")] * ("TPU_ACCELERATOR_TYPE" in os.environ)
    cause = "JAX has no plugin for it"
    try:
        on_purpose = os.environ.get("JAX_PLATFORMS") == "cpu" or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        if jax.default_backend() != "cpu" or on_purpose or not found:
            return
    except (RuntimeError, AssertionError) as error:
        cause = one_line(error, 200) or "no backend started"
    name, plugin = found[0] if found else ("an accelerator", "jax[cuda12]")
    raise UserError(
        f'JAX cannot use {name} on this machine ({cause}). Run pip install "{plugin}=={jax.__version__}", '
        "or set JAX_PLATFORMS=cpu to train on the CPU."
    )


def use_compilation_cache() -> None:
    if jax.process_count() > 1:
        # Only process 0 would find its programs there, and on JAX 0.12.1 the processes then wait on each other.
        jax.config.update("jax_enable_compilation_cache", False)
        return
    if jax.config.jax_compilation_cache_dir is None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(home / "mjx_loco"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def check_memory(config: ConfigDict, layout: Layout) -> None:
    """Refuses a run whose rollout, activations and physics alone would overflow a device."""
    net, ppo = config.network, config.ppo
    activations = 3 * sum((*net.encoder, *net.body, *net.critic)) / ppo.minibatches + sum(net.critic)
    per_robot = 4 * ppo.rollout_steps * (2 * (len(layout.actor) + len(layout.critic)) + activations) + 40e3
    needed = per_robot * config.num_envs / jax.device_count()
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit") or _host_memory()
    if needed > limit:
        raise UserError(
            f"This run needs about {needed / 1e9:.0f} GB on each device, which has {limit / 1e9:.0f}. "
            "Lower config.num_envs or config.ppo.rollout_steps."
        )


def _host_memory() -> float:
    """The least of the machine's, its container's and `ulimit -v`."""
    limits = [psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_AS)[0]]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return float(min(limit for limit in limits if limit > 0))


@contextmanager
def memory_errors() -> Iterator[None]:
    """For what `check_memory` underestimates."""
    try:
        yield
    except (MemoryError, jax.errors.JaxRuntimeError) as error:
        if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error):
            raise UserError(
                "The device ran out of memory. Lower config.num_envs or config.ppo.rollout_steps."
            ) from error
        raise


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collects Ctrl-C, SIGTERM and SIGHUP, so that the iteration under way can end and be saved."""
    received: list[int] = []
    hang_up = [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)  # nohup ignores it
    numbers = (signal.SIGINT, signal.SIGTERM, *hang_up) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
