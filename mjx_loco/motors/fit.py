"""Fits the net and a PD law to the start of a log, and compares them on its end."""

import io
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from matplotlib.figure import Figure
from scipy.optimize import least_squares

from mjx_loco.errors import UserError
from mjx_loco.motors.log import LEAST_ROWS, Log
from mjx_loco.sim.actuator_net import DEFAULT_PERIOD, SHAPES, ActuatorNet

HELD_OUT = 0.2
_UPDATES, _BATCH = 6000, 256


class Fit(NamedTuple):
    """The arrays are of the held-out end."""

    net: ActuatorNet
    pd: np.ndarray  # kp, kd and the torque limit
    time: np.ndarray
    torque: np.ndarray
    predictions: dict[str, np.ndarray]
    covered: tuple[float, float]  # the largest error in rad, and speed in rad/s, that the net has learned from

    def error(self, model: str) -> float:
        """RMS, in N·m, of "net" or "PD"."""
        return float(np.sqrt(np.mean((self.predictions[model] - self.torque) ** 2)))

    def summary(self) -> str:
        return (
            f"RMS error on the last {HELD_OUT:.0%} of the log: net {self.error('net'):.3f} N·m, "
            f"best PD {self.error('PD'):.3f} N·m (kp {self.pd[0]:.3g}, kd {self.pd[1]:.3g}, limit {self.pd[2]:.3g}).\n"
            f"The net samples every {1e3 * self.net.period:g} ms. It has seen errors up to {self.covered[0]:.2f} rad "
            f"and speeds up to {self.covered[1]:.1f} rad/s, and beyond them it guesses."
        )

    def npz(self) -> bytes:
        np.savez(file := io.BytesIO(), **self.net._asdict())
        return file.getvalue()

    def figure(self) -> Figure:
        figure = Figure(figsize=(12, 4.5), layout="constrained")
        trace, scatter = figure.subplots(1, 2, width_ratios=(2, 1))
        shown, thinned = self.time > self.time[-1] - 2, np.s_[:: len(self.time) // 4000 + 1]
        trace.plot(self.time[shown], self.torque[shown], color="0.7", linewidth=4, label="logged")
        for name, predicted in self.predictions.items():
            trace.plot(self.time[shown], predicted[shown], linewidth=1, label=f"{name}, {self.error(name):.2f} N·m RMS")
            scatter.plot(self.torque[thinned], (predicted - self.torque)[thinned], ".", markersize=2)
        trace.set(xlabel="time, s", ylabel="torque, N·m", title="The end of the log, which neither was fitted to")
        scatter.set(xlabel="logged torque, N·m", ylabel="error, N·m")
        trace.legend()
        return figure


def fitted(log: Log) -> Fit:
    usual = float(np.median(np.diff(log.time)))
    period = max(DEFAULT_PERIOD, round(usual, 3))
    earlier = log.time[:, None] - period * np.arange(3)
    x = np.hstack([np.interp(earlier, log.time, signal) for signal in (log.position - log.target, log.velocity)])
    # A row's earlier samples must not lie before the log's start or across a pause in it.
    resumed = np.maximum.accumulate(np.where(np.diff(log.time, prepend=-np.inf) > 4 * usual, log.time, -np.inf))
    whole = earlier[:, 2] >= resumed - usual / 100
    x, y, time = x[whole], log.torque[whole], log.time[whole]
    split = round(len(y) * (1 - HELD_OUT))
    if len(y) < LEAST_ROWS / 2 or min(x[:split].std(0).min(), y[:split].std()) < 1e-6:
        raise UserError("The log holds too little unbroken motion. Record the joint while it follows changing targets.")
    kp, kd = np.linalg.lstsq(-x[:split, ::3], y[:split])[0]
    if kp <= 0:
        raise UserError(f"The torque drives the joint away from its target (kp {kp:.3g}). Check the columns and signs.")
    pd = least_squares(lambda pd: _pd(pd, x[:split]) - y[:split], (kp, kd, np.abs(y[:split]).max())).x
    net = _trained(x[:split], y[:split])._replace(period=period)
    predictions = {"PD": _pd(pd, x[split:]), "net": net(x[split:])}
    return Fit(net, pd, time[split:], y[split:], predictions, tuple(np.abs(x[:split, ::3]).max(0)))


def _pd(pd: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.clip(-x[:, ::3] @ pd[:2], -pd[2], pd[2])


def _trained(x: np.ndarray, y: np.ndarray) -> ActuatorNet:
    """Learns on whitened inputs, since successive samples are nearly equal, and folds the scaling into the weights."""
    variances, directions = np.linalg.eigh(np.corrcoef(x.T))
    whiten = directions / np.sqrt(variances + 1e-2) / x.std(0)[:, None]
    rng, optimizer = np.random.default_rng(0), optax.adam(optax.cosine_decay_schedule(1e-2, _UPDATES))
    start = {name: rng.normal(size=shape) * (len(shape) - 1) * 0.5 / shape[-1] ** 0.5 for name, shape in SHAPES.items()}

    @jax.jit
    def descend(weights: Any, x: jax.Array, y: jax.Array, batches: jax.Array) -> Any:
        def step(carried: Any, rows: jax.Array) -> tuple[Any, None]:
            gradient = jax.grad(lambda w: jnp.mean((ActuatorNet(**w)(x[rows]) - y[rows]) ** 2))(carried[0])
            updates, state = optimizer.update(gradient, carried[1])
            return (optax.apply_updates(carried[0], updates), state), None

        return jax.lax.scan(step, (weights, optimizer.init(weights)), batches)[0][0]

    batches = rng.integers(len(y), size=(_UPDATES, _BATCH))
    net = ActuatorNet(**jax.device_get(descend(start, x @ whiten, y / y.std(), batches)))
    scaled = {"w1": net.w1 @ whiten.T, "w3": net.w3 * y.std(), "b3": net.b3 * y.std()}
    return net._replace(**{name: weight.astype(np.float32) for name, weight in scaled.items()})
