"""Trains the environment with Stable-Baselines3's PPO: pip install stable-baselines3, then run this file."""

import argparse
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from mjx_loco import api
from mjx_loco.gym import VectorEnv


class Adapter(VecEnv):
    """SB3 has its own vector interface, and one observation for actor and critic, so here both get the critic's.

    It takes the step that only resets a robot for an ordinary one.
    """

    def __init__(self, env: VectorEnv) -> None:
        self.env, self.rewards = env, list[float]()
        super().__init__(env.num_envs, Box(-np.inf, np.inf, (len(env.env.layout.critic),)), env.single_action_space)

    def reset(self) -> Any:
        return self.env.reset(seed=0)[1]["critic"]

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        _, reward, fell, timed_out, info = self.env.step(self.actions)
        seen = info["critic"]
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
    parser.add_argument("--steps", type=float, default=6e5)
    flags = parser.parse_args()
    # On flat ground and without pushes no curriculum makes the task harder, so the reward shows what was learned.
    options: dict[str, Any] = {
        "num_envs": 256,
        "terrain.flat_share": 1,
        "randomization.push": 0,
        "commands.widen_above": 1,
    }
    # One gait, one command, a few inputs and light costs are quick to learn.
    options |= {"commands.given": ["vx", "gait"], "network.privileged": ["velocity", "body_height", "foot_force"]}
    options |= {"rewards.mask": "reduced", "rewards.weight.barrier": 0, "commands.gaits": ["trot"]}
    options |= {"commands.optional": [], "rewards.weight.survival": 0}
    adapter = Adapter(VectorEnv(api.load_config("configs/go1.py", options)))
    network = {"net_arch": [64, 64], "log_std_init": -1.5}
    settings = {"n_steps": 16, "batch_size": 1024, "n_epochs": 5, "gamma": 0.97, "gae_lambda": 0.9, "target_kl": 0.03}
    learner = PPO("MlpPolicy", VecNormalize(adapter), 1e-3, policy_kwargs=network, seed=0, **settings)
    for tenth in range(10):
        adapter.rewards.clear()
        learner.learn(int(flags.steps / 10), reset_num_timesteps=not tenth)
        print(f"{learner.num_timesteps:>9,} steps: reward per step {np.mean(adapter.rewards):.3f}", flush=True)
