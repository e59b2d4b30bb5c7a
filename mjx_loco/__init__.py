"""Blind, four-gait quadruped locomotion on stairs and slopes. `mjx_loco.api` is the entry point."""
