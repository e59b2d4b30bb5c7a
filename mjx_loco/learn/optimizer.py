"""Muon for the hidden layers' kernels, and Adam for the other weights."""

from typing import Any

import jax
import optax
from ml_collections import ConfigDict


def _directions(config: ConfigDict) -> optax.GradientTransformation:
    """Gives a direction for each weight, with entries of about Adam's size."""

    def orthogonal(weight: jax.Array) -> bool:
        return config.optimizer == "muon" and weight.ndim == 2 and min(weight.shape) >= 32

    size = optax.stateless_with_tree_map(lambda direction, _: 0.3 * max(direction.shape) ** 0.5 * direction)
    muon = optax.chain(
        optax.contrib.scale_by_muon(
            beta=0.9, weight_dimension_numbers=lambda w: jax.tree.map(lambda _: optax.contrib.MuonDimensionNumbers(), w)
        ),
        size,
    )
    each = optax.partition(
        {True: muon, False: optax.scale_by_adam(b2=0.99)}, lambda weights: [*map(orthogonal, weights)]
    )
    return optax.chain(optax.clip_by_global_norm(config.max_gradient_norm), each)


def initial_state(config: ConfigDict, network: Any) -> Any:
    return _directions(config).init(jax.tree.leaves(network))


def descended(config: ConfigDict, network: Any, gradient: Any, state: Any, rates: Any) -> tuple[Any, Any]:
    """The network after one step, and the next state. `rates` has one for each weight."""
    weights, structure = jax.tree.flatten(network)
    directions, state = _directions(config).update(jax.tree.leaves(gradient), state)
    steps = zip(weights, jax.tree.leaves(rates), directions, strict=True)
    return jax.tree.unflatten(structure, [weight - rate * direction for weight, rate, direction in steps]), state
