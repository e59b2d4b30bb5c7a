"""Algorithms that train a policy, over any `interface.Environment`."""
