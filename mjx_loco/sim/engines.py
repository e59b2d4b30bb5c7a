"""The two ways to advance the training scene by one physics step. Both are pure functions for one robot."""

import contextlib
import functools
import io
import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco.batch import Batch


class Physics(NamedTuple):
    """All that an engine carries from step to step. The names are MuJoCo's."""

    qpos: jax.Array  # (19,)
    qvel: jax.Array  # (18,)
    qacc_warmstart: jax.Array  # (18,)


class Request(NamedTuple):
    fields: dict[str, jax.Array]  # the model arrays that differ between robots
    physics: Physics
    force: jax.Array  # (18,) generalised


Reply = tuple[Physics, jax.Array]  # the next state, and the normal force on each foot
Engine = Callable[[Request], Reply]


def mjx_engine(model: mujoco.MjModel) -> Engine:
    """MJX, for accelerators."""
    with contextlib.redirect_stdout(io.StringIO()):  # it reports that Warp, which we don't use, is missing
        from mujoco import mjx

    # MJX pays for every line-search step that it is allowed, and converges within four.
    nominal = mjx.put_model(model, impl="jax").tree_replace({"opt.iterations": 1, "opt.ls_iterations": 4})
    blank = mjx.make_data(model, impl="jax")

    def advance(request: Request) -> Reply:
        m = nominal.replace(**request.fields)
        with jax.default_matmul_precision("highest"):  # TF32 and bfloat16 are too coarse for contact
            d = blank.replace(qfrc_applied=request.force, **request.physics._asdict())
            d = mjx.fwd_acceleration(m, mjx.fwd_velocity(m, mjx.fwd_position(m, d)))

            # MJX's own loop factorises once more than it needs to, and makes a GPU wait for the host to test it.
            def newton(_: int, solved: Any) -> Any:
                return mjx.solve(m, d.replace(qacc_warmstart=solved.qacc))

            solved = jax.lax.fori_loop(0, model.opt.iterations, newton, d.replace(qacc=d.qacc_warmstart))
            d = mjx.euler(m, mjx.sensor_acc(m, solved))
        return Physics(d.qpos, d.qvel, d.qacc_warmstart), d.sensordata

    return advance


class MujocoEngine:
    """MuJoCo's C engine on its own thread pool, for CPUs."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._batch = functools.cache(lambda count: Batch(model, count))
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Reply:
        shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, jnp.float32), (request.physics, request.force[:4])
        )
        return jax.pure_callback(self.on_host, shapes, request, vmap_method="broadcast_all")

    def on_host(self, request: Request) -> Any:
        """The same step outside `jit`, for arrays with any leading axes."""
        robots = request.force.shape[:-1]
        with self._lock:
            batch = self._batch(math.prod(robots))
            outputs = [batch.bind(name) for name in (*Physics._fields, "sensordata")]
            inputs = {**request.physics._asdict(), "qfrc_applied": request.force}
            for view, values in ((batch.expand, request.fields), (batch.bind, inputs)):
                for name, value in values.items():
                    view(name)[:] = np.asarray(value).reshape(view(name).shape)
            # MuJoCo would write a log file about a robot that is already broken. It comes back as NaN instead.
            sound = np.abs(sum(np.asarray(x).reshape(batch.nsim, -1).sum(1) for x in inputs.values())) < 1e9
            batch.step(None if sound.all() else np.flatnonzero(sound))
            batch.bind("qvel")[~sound] = np.nan
            *state, touch = (x.astype(np.float32).reshape(*robots, -1) for x in outputs)
        return Physics(*state), touch


ENGINES: dict[str, Callable[[mujoco.MjModel], Engine]] = {"mjx": mjx_engine, "mujoco": MujocoEngine}
