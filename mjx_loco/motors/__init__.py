"""Fits an actuator net to a motor's log."""
