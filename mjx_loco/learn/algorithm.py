"""What the loop, checkpoints and logging need of an algorithm."""

from typing import Any, NamedTuple, Protocol

import jax

from mjx_loco.interface import Metrics
from mjx_loco.learn.rollout import RolloutState
from mjx_loco.policy.actor import Policy


class TrainState(NamedTuple):
    learner: Any  # the algorithm's own, and the same on every device
    params: Any  # the environment's
    rollout: RolloutState


class Algorithm(Protocol):
    name: str  # the prefix of its metrics
    steps_per_iteration: int

    def start(self, params: Any, key: jax.Array) -> TrainState: ...

    def fine_tuned(self, state: TrainState, parts: dict[str, Any]) -> TrainState:
        """A new state that takes over another run's `parts`."""

    def placed(self, state: TrainState) -> TrainState:
        """On the devices, with types that are the same for a new state and a loaded one."""

    def iterate(self, state: TrainState, progress: float) -> tuple[TrainState, Metrics, dict[str, jax.Array]]:
        """Also returns the task's metrics and its own. `progress` is the share of the budget spent after it."""

    def policy(self, state: TrainState) -> Policy: ...

    def parts(self, state: TrainState) -> dict[str, Any]:
        """What a run that is fine-tuned from this one needs besides the policy."""

    def ready(self, progress: float) -> bool:
        """Whether the policy can run on a robot yet."""
