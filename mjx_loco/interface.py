"""What passes between a task and the learner."""

from typing import Any, NamedTuple, Protocol

import jax
from flax import struct

from mjx_loco.mirror import Mirror


class Observation(struct.PyTreeNode):
    actor: jax.Array  # (A,) only what a real robot can measure
    critic: jax.Array  # (P,) privileged
    estimator_target: jax.Array  # (E,) the true values that the estimator learns to infer
    first: jax.Array  # () an episode starts here


class Tally(NamedTuple):
    """Numerator and denominator of a mean, so that it can be summed over robots, steps and devices."""

    total: jax.Array
    weight: jax.Array


class Outcome(struct.PyTreeNode):
    """The result of one step.

    An episode's last step returns its true last observation, for the bootstrap. The following step only resets, and is
    not `valid`, so no step observes twice. A robot whose physics has diverged is reset at once.
    """

    reward: jax.Array  # ()
    terminated: jax.Array  # ()
    truncated: jax.Array  # ()
    valid: jax.Array  # ()


class Layout(NamedTuple):
    """The size and the mirror map of each vector."""

    actor: Mirror
    critic: Mirror
    estimator_target: Mirror
    action: Mirror
    frame: Mirror
    frames: int  # `actor` is the command and then so many frames, newest first; `critic` begins with the same two
    guided: int = 0  # so many last entries of `action` should equal the last of `estimator_target`, and need no trial

    @property
    def explored(self) -> Mirror:
        """The entries of `action` that are learned from the reward."""
        count = len(self.action) - self.guided
        return Mirror(self.action.index[:count], self.action.sign[:count])

    @property
    def present(self) -> int:
        """The leading entries of `actor` that describe this instant."""
        return len(self.actor) - (self.frames - 1) * len(self.frame)

    @property
    def present_mirror(self) -> Mirror:
        return Mirror(self.actor.index[: self.present], self.actor.sign[: self.present])


Metrics = dict[str, Tally]
Transition = tuple[Any, Observation, Outcome, Metrics]  # the first is the next state


class Environment(Protocol):
    """`reset` is for one robot and `step_all` for many. `params` is what all robots have in common."""

    on_host: bool  # `step_all` cannot be traced

    @property
    def layout(self) -> Layout: ...

    def reset(self, params: Any, key: jax.Array, level: Any = None) -> tuple[Any, Observation]: ...

    def step_all(self, params: Any, states: Any, actions: jax.Array) -> Transition: ...

    def adapt(self, params: Any, metrics: Metrics) -> Any: ...

    def scheduled(self, params: Any, iterations: jax.Array) -> Any: ...
