"""Turns a user's URDF or MJCF into a model in the project's own layout."""
