"""The two ways to advance the training scene by one physics step. Both are pure functions for one robot."""

import contextlib
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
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

            def newton_step(qacc: jax.Array) -> tuple[jax.Array, jax.Array]:
                solved = mjx.solve(m, d.replace(qacc_warmstart=qacc))
                return solved.qacc, solved._impl.efc_force

            # Without jit the line search is unrolled. On a GPU its loop costs more kernels than its arithmetic.
            def newton(_: int, last: tuple[jax.Array, jax.Array]) -> Any:
                return jax.lax.platform_dependent(last[0], cpu=newton_step, default=jax.disable_jit()(newton_step))

            # MJX's own loop factorises once more than it needs to, and makes a GPU wait for the host to test it.
            qacc, force = jax.lax.fori_loop(0, model.opt.iterations, newton, (d.qacc_warmstart, d._impl.efc_force))
            d = mjx.euler(m, mjx.sensor_acc(m, d.tree_replace({"qacc": qacc, "_impl.efc_force": force})))
        return Physics(d.qpos, d.qvel, d.qacc_warmstart), d.sensordata

    return advance


class MujocoEngine:
    """MuJoCo's C engine on its own thread pool, for CPUs."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._idle: dict[int, list[Batch]] = defaultdict(list)  # by size

    @contextlib.contextmanager
    def _batch(self, size: int) -> Iterator[Batch]:
        """A batch serves one thread at a time."""
        try:
            batch = self._idle[size].pop()
        except IndexError:
            batch = Batch(self._model, size)
        yield batch
        self._idle[size].append(batch)

    def __call__(self, request: Request) -> Reply:
        shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, jnp.float32), (request.physics, request.force[:4])
        )
        return jax.pure_callback(self.on_host, shapes, request, vmap_method="broadcast_all")

    def on_host(self, request: Request) -> Any:
        """The same step outside `jit`, for arrays with any leading axes."""
        robots = request.force.shape[:-1]
        with self._batch(math.prod(robots)) as batch:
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
