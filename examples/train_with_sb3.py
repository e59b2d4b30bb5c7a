"""Trains the environment with Stable-Baselines3's PPO: pip install stable-baselines3, then run this file."""

import argparse
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from mjx_loco import api
from mjx_loco.gym import VectorEnv


class Adapter(VecEnv):
    """SB3 has its own vector interface. It takes the step that only resets a robot for an ordinary one."""

    def __init__(self, env: VectorEnv) -> None:
        self.env, self.rewards = env, list[float]()
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        return self.env.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        seen, reward, fell, timed_out, _ = self.env.step(self.actions)
        self.rewards.append(reward.mean())
        infos = [{"terminal_observation": x, "TimeLimit.truncated": t} for x, t in zip(seen, timed_out, strict=True)]
        return seen, reward, fell | timed_out, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.env.close()

    set_attr = env_method = None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, default=1e6)
    flags = parser.parse_args()
    # On flat ground and without pushes no curriculum makes the task harder, so the reward shows what was learned.
    options: dict[str, Any] = {
        "num_envs": 256,
        "terrain.flat_share": 1,
        "randomization.push": 0,
        "commands.widen_above": 1,
    }
    options |= {"rewards.mask": "reduced", "rewards.weight.barrier": 0}  # light costs are quicker to learn from
    adapter = Adapter(VectorEnv(api.load_config("configs/go1.py", options)))
    network = {"net_arch": [128, 128], "log_std_init": -1.2}
    learner = PPO("MlpPolicy", VecNormalize(adapter), 1e-3, 24, 1536, 4, 0.98, 0.92, policy_kwargs=network, seed=0)
    for tenth in range(10):
        adapter.rewards.clear()
        learner.learn(int(flags.steps / 10), reset_num_timesteps=not tenth)
        print(f"{learner.num_timesteps:>9,} steps: reward per step {np.mean(adapter.rewards):.3f}", flush=True)
