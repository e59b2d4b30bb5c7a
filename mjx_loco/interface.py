"""What passes between a task and the learner."""

from typing import Any, NamedTuple, Protocol

import jax
from flax import struct

from mjx_loco.mirror import Mirror


class Observation(struct.PyTreeNode):
    actor: jax.Array  # (A,) only what a real robot can measure
    critic: jax.Array  # (P,) privileged
    hidden: jax.Array  # (E,) the true values that the estimator learns to infer
    first: jax.Array  # () an episode starts here


class Tally(NamedTuple):
    """Numerator and denominator of a mean, so that it can be summed over robots, steps and devices."""

    total: jax.Array
    weight: jax.Array


class Outcome(struct.PyTreeNode):
    """The result of one step.

    After a fall, the step returns the next episode's first observation. After a time-out it returns the true last
    one, for the bootstrap; the following step only resets, and is not `valid`. So no step observes twice.
    """

    reward: jax.Array  # ()
    terminated: jax.Array  # ()
    truncated: jax.Array  # ()
    valid: jax.Array  # ()


class Layout(NamedTuple):
    """The size and the mirror map of each vector."""

    actor: Mirror
    critic: Mirror
    hidden: Mirror
    action: Mirror
    present: int  # the leading entries of `actor` that describe this instant


Metrics = dict[str, Tally]
Transition = tuple[Any, Observation, Outcome, Metrics]  # the first is the next state


class Environment(Protocol):
    """`reset` is for one robot and `step_all` for many. `shared` is the state that all robots have in common."""

    on_host: bool  # `step_all` cannot be traced

    @property
    def layout(self) -> Layout: ...

    def reset(self, shared: Any, key: jax.Array) -> tuple[Any, Observation]: ...

    def step_all(self, shared: Any, states: Any, actions: jax.Array) -> Transition: ...

    def adapt(self, shared: Any, metrics: Metrics) -> Any: ...
