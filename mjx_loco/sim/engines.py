"""The two ways to advance the training scene by one physics step. Both are pure functions for one robot."""

import contextlib
import io
from collections import defaultdict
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


Engine = Callable[[dict[str, jax.Array], Physics, jax.Array], tuple[Physics, jax.Array]]
"""(model arrays to replace, state, generalised force) -> (next state, normal force on each foot)."""


def mjx_engine(model: mujoco.MjModel) -> Engine:
    """MJX, for accelerators."""
    with contextlib.redirect_stdout(io.StringIO()):  # it reports that Warp, which we don't use, is missing
        from mujoco import mjx

    nominal = mjx.put_model(model, impl="jax").tree_replace({"opt.iterations": 1})
    blank = mjx.make_data(model, impl="jax")

    def advance(fields: dict[str, jax.Array], physics: Physics, force: jax.Array) -> tuple[Physics, jax.Array]:
        m = nominal.replace(**fields)
        with jax.default_matmul_precision("highest"):  # TF32 and bfloat16 are too coarse for contact
            d = blank.replace(qfrc_applied=force, **physics._asdict())
            d = mjx.fwd_acceleration(m, mjx.fwd_velocity(m, mjx.fwd_position(m, d)))

            # MJX's own loop factorises once more than it needs to, and makes a GPU wait for the host to test it.
            def newton(_: int, solved: Any) -> Any:
                return mjx.solve(m, d.replace(qacc_warmstart=solved.qacc))

            solved = jax.lax.fori_loop(0, model.opt.iterations, newton, d.replace(qacc=d.qacc_warmstart))
            d = mjx.euler(m, mjx.sensor_acc(m, solved))
        return Physics(d.qpos, d.qvel, d.qacc_warmstart), d.sensordata

    return advance


def mujoco_engine(model: mujoco.MjModel) -> Engine:
    """MuJoCo's C engine on its own thread pool, for CPUs."""
    idle: dict[int, list[Batch]] = defaultdict(list)  # a Batch serves one size, and one thread at a time

    def on_host(fields: dict[str, Any], physics: Physics, force: Any) -> tuple[Physics, np.ndarray]:
        robots = force.shape[:-1]
        count = int(np.prod(robots))
        try:
            batch = idle[count].pop()
        except IndexError:
            batch = Batch(model, count)
        touch = batch.bind("sensordata")
        for name, value in fields.items():
            target = batch.expand(name)
            target[:] = np.asarray(value).reshape(target.shape)
        for name, value in {**physics._asdict(), "qfrc_applied": force}.items():
            batch.bind(name)[:] = np.asarray(value).reshape(count, -1)
        # MuJoCo would write a log file about a robot that is already broken. It comes back as NaN instead.
        sound = np.abs(batch.state).max(axis=1) < 1e9
        batch.step(None if sound.all() else np.flatnonzero(sound))
        batch.bind("qvel")[~sound] = np.nan
        batch.bind("time")[:] = 0
        *state, touch = (x.astype(np.float32).reshape(*robots, -1) for x in (*map(batch.bind, Physics._fields), touch))
        idle[count].append(batch)
        return Physics(*state), touch

    def advance(fields: dict[str, jax.Array], physics: Physics, force: jax.Array) -> tuple[Physics, jax.Array]:
        shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, jnp.float32), (physics, force[:4]))
        return jax.pure_callback(on_host, shapes, fields, physics, force, vmap_method="broadcast_all")

    return advance


ENGINES = {"mjx": mjx_engine, "mujoco": mujoco_engine}
