"""What the actor infers from its history. `estimator.kind` chooses one of `ESTIMATORS`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax.lax import stop_gradient
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.interface import Layout
from mjx_loco.mirror import Mirror
from mjx_loco.policy.layers import GRU, MLP, Convolution, Dense, units


class EstimatorTargets(NamedTuple):
    """What only training knows. Arrays are (time, robots, ...) unless noted."""

    truth: jax.Array  # the true values of `network.estimates`
    use_estimate: jax.Array  # () the actor acts on the estimate, rather than on the truth
    following: jax.Array  # the next step's noise-free frame, normalised
    key: jax.Array  # ()


class Estimate(NamedTuple):
    features: jax.Array  # (time, ..., len(outputs)) what the actor's body gets beside the present frame
    memory: jax.Array  # (..., memory_size) after the last step
    loss: Any = 0.0  # (time, ...) if there were targets


class Estimator(nnx.Module):
    """Subclasses are built from `(config, layout, rngs)`. Without targets they run as they do on the robot."""

    outputs: Mirror
    memory_size = 0
    adapter: Any = None  # a part that learns only while the estimate is used, when the rest of the actor does not

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: EstimatorTargets | None) -> Estimate:
        raise NotImplementedError

    @staticmethod
    def use_chance(config: ConfigDict, progress: jax.Array, returns: jax.Array) -> Any:
        """The chance that an iteration uses the estimate, from the share of the budget spent and each return."""
        return 1.0

    @staticmethod
    def ready(config: ConfigDict, progress: float) -> bool:
        """Whether it has learned to run without targets, once that share of the budget is spent."""
        return True


def squared_error(estimate: jax.Array, truth: jax.Array) -> jax.Array:
    return jnp.mean((estimate - truth) ** 2, axis=-1)


class _Encoding(Estimator):
    """An MLP over the history, or a GRU, with a linear estimate on top."""

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net = config.network
        self.memory_size = net.gru if config.actor == "gru" else 0
        self.encoder: GRU | MLP = (
            GRU(layout.actor, net.gru, net.symmetric, rngs)
            if self.memory_size
            else MLP(layout.actor, net.encoder, net.activation, net.symmetric, rngs)
        )
        self.head = Dense(self.encoder.outputs, layout.estimator_target, net.symmetric, rngs)

    def encode(self, memory: jax.Array, x: jax.Array, first: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The encoder's features, the estimate and the next memory."""
        past = self.encoder(memory, x, first) if isinstance(self.encoder, GRU) else self.encoder(x)
        return past, self.head(past), past[-1] if self.memory_size else memory


class Joint(_Encoding):
    """The body sees the estimate and the features that it was drawn from, so both losses train the encoder."""

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        super().__init__(config, layout, rngs)
        self.outputs = mirror.join([layout.estimator_target, self.encoder.outputs])

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: EstimatorTargets | None) -> Estimate:
        past, estimate, memory = self.encode(memory, x, first)
        features = jnp.concatenate([stop_gradient(estimate), past], axis=-1)
        return Estimate(features, memory, squared_error(estimate, targets.truth) if targets else 0.0)


class Separate(_Encoding):
    """Walk These Ways (Margolis and Agrawal 2022): a supervised network beside a body that reads the history itself."""

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        super().__init__(config, layout, rngs)
        self.outputs, self.present = (
            mirror.join([layout.estimator_target, *[layout.frame] * (layout.frames - 1)]),
            layout.present,
        )

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: EstimatorTargets | None) -> Estimate:
        _, estimate, memory = self.encode(memory, x, first)
        features = jnp.concatenate([stop_gradient(estimate), x[..., self.present :]], axis=-1)
        return Estimate(features, memory, squared_error(estimate, targets.truth) if targets else 0.0)


class CENet(_Encoding):
    """DreamWaQ (Nahrendra et al. 2023): a β-VAE that predicts the next frame from a latent and the estimate."""

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        super().__init__(config, layout, rngs)
        net, latent = config.network, units(config.estimator.latent)
        self.outputs, self.beta = mirror.join([layout.estimator_target, latent]), config.estimator.beta
        self.posterior = Dense(self.encoder.outputs, mirror.join([latent] * 2), net.symmetric, rngs, gain=0.3)
        self.decoder = MLP(self.outputs, net.encoder[::-1], net.activation, net.symmetric, rngs)
        self.frame = Dense(self.decoder.outputs, layout.frame, net.symmetric, rngs)

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: EstimatorTargets | None) -> Estimate:
        past, estimate, memory = self.encode(memory, x, first)
        mean, log_variance = jnp.split(self.posterior(past), 2, axis=-1)
        if not targets:
            return Estimate(jnp.concatenate([estimate, mean], axis=-1), memory)
        variance = jnp.exp(log_variance := jnp.clip(log_variance, -10, 2))
        sample = mean + jnp.sqrt(variance) * jax.random.normal(targets.key, mean.shape)
        predicted = self.frame(self.decoder(jnp.concatenate([estimate, sample], axis=-1)))
        divergence = jnp.mean(mean**2 + variance - log_variance - 1, axis=-1) / 2
        loss = (
            squared_error(estimate, targets.truth)
            + squared_error(predicted, targets.following)
            + self.beta * divergence
        )
        used = jnp.where(targets.use_estimate, stop_gradient(estimate), targets.truth)
        return Estimate(jnp.concatenate([used, mean], axis=-1), memory, loss)

    @staticmethod
    def use_chance(config: ConfigDict, progress: jax.Array, returns: jax.Array) -> jax.Array:
        """AdaBoot: the estimate is used more often as the robots' returns come to agree."""
        mean = returns.mean()
        return jnp.where(mean > 0, 1 - jnp.tanh(returns.std() / jnp.maximum(mean, 1e-9)), 0)


class RMA(Estimator):
    """Rapid motor adaptation (Kumar et al. 2021). The policy learns with a teacher's latent; then an adapter learns
    to infer that latent, on rollouts that act on its own inference."""

    LEAST_FRAMES = 40  # what the convolutions span

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net = config.network
        self.outputs = units(config.estimator.latent)
        self.teacher = MLP(layout.estimator_target, net.encoder, net.activation, net.symmetric, rngs)
        self.latent = Dense(self.teacher.outputs, self.outputs, net.symmetric, rngs)
        self.adapter = _Adapter(net, layout, self.outputs, rngs)

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: EstimatorTargets | None) -> Estimate:
        if not targets:
            return Estimate(self.adapter(x), memory)
        taught = jnp.tanh(self.latent(self.teacher(targets.truth)))

        def adapted() -> tuple[jax.Array, jax.Array]:
            inferred = self.adapter(x)
            return stop_gradient(inferred), squared_error(inferred, stop_gradient(taught))

        features, loss = jax.lax.cond(targets.use_estimate, adapted, lambda: (taught, jnp.zeros(x.shape[:-1])))
        return Estimate(features, memory, loss)

    @staticmethod
    def use_chance(config: ConfigDict, progress: jax.Array, returns: jax.Array) -> jax.Array:
        return 1.0 * (progress > config.teacher_share)

    @staticmethod
    def ready(config: ConfigDict, progress: float) -> bool:
        return bool(progress > (1 + config.teacher_share) / 2)


class _Adapter(nnx.Module):
    def __init__(self, net: ConfigDict, layout: Layout, latent: Mirror, rngs: nnx.Rngs) -> None:
        self.shape, length = (layout.frames, len(layout.frame)), layout.frames
        self.embedding = MLP(layout.frame, (32,), net.activation, net.symmetric, rngs)
        layers = []
        for kernel, stride in ((8, 4), (5, 1), (5, 1)):
            layers.append(Convolution(32, kernel, stride, net.activation, net.symmetric, rngs))
            length = (length - kernel) // stride + 1
        self.convolutions = nnx.data(layers)
        self.head = Dense(mirror.join([units(32)] * length), latent, net.symmetric, rngs, gain=0.1)

    def __call__(self, x: jax.Array) -> jax.Array:
        leading, (frames, size) = x.shape[:-1], self.shape
        x = self.embedding(x[..., -frames * size :].reshape(*leading, frames, size))
        for convolution in self.convolutions:
            x = convolution(x)
        return self.head(x.reshape(*leading, -1))


ESTIMATORS: dict[str, Any] = {"joint": Joint, "separate": Separate, "cenet": CENet, "rma": RMA}
