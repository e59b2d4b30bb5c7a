"""Asymmetric PPO over any `interface.Environment`."""
