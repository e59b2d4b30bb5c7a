"""Times a batched step under random actions. It imports only JAX, so the peer's interpreter can use it too."""

import os
import time
from collections.abc import Callable
from typing import Any

import jax

BEGAN = float(os.environ.get("BENCHMARK_BEGAN", time.time()))  # when speed.py launched this process
_CHUNK = 10


def steps_per_second(
    step: Callable[[Any, jax.Array], Any], state: Any, shape: tuple[int, int], jit: Any = jax.jit
) -> float:
    """`step` maps a batch of states and `shape` actions to the next states. Compilation is not timed."""

    @jit
    def advance(state: Any, seed: int) -> Any:
        actions = 0.5 * jax.random.normal(jax.random.key(seed), (_CHUNK, *shape))
        return jax.lax.scan(lambda state, action: (step(state, action), None), state, actions)[0]

    for seed in range(2):
        state = jax.block_until_ready(advance(state, seed))
    start, chunks = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 4:
        chunks += 1
        state = jax.block_until_ready(advance(state, seed + chunks))
    return chunks * _CHUNK * shape[0] / elapsed
