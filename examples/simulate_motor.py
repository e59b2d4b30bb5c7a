"""Writes the log of a simulated Go1 motor, for want of a real one: python examples/simulate_motor.py LOG.csv

The motor is PD with kp 20 and kd 0.72, saturating softly at 21.4 N·m, which are the figures of the net that Walk These
Ways fitted to a real Go1. Its lag of 2 ms, its load and its sensor noise are assumed.
"""

import sys

import numpy as np

KP, KD, PEAK, LAG = 20.0, 0.72, 21.4, 0.002
STEP, LOGGED_EVERY = 0.001, 5


def simulate(seconds: float) -> np.ndarray:
    """Rows of time, target, position, velocity and torque."""
    rng, rows = np.random.default_rng(0), []
    position = velocity = torque = 0.0
    for step in range(round(seconds / STEP)):
        if step % 500 == 0:  # a leg in the air or on the ground, driven gently or hard
            inertia, load, reach = rng.choice([0.012, 0.03, 0.3]), rng.uniform(-8, 8), rng.choice([0.1, 0.3, 0.9])
        if step % 100 == 0:
            aim = rng.normal() * reach
        if step % 20 == 0:
            target = aim + rng.normal() * reach / 4
        wanted = (KP * (target - position) - KD * velocity) / PEAK
        torque += (PEAK * wanted / (1 + wanted**6) ** (1 / 6) - torque) * STEP / (LAG + STEP)
        if step % LOGGED_EVERY == 0:
            rows.append((step * STEP, target, position, velocity, torque))
        velocity += (torque + load) / inertia * STEP
        position += velocity * STEP
    return rows + rng.normal(size=(len(rows), 5)) * (0, 0, 2e-4, 0.03, 0.05)


if __name__ == "__main__":
    np.savetxt(sys.argv[1], simulate(120), "%.5f", ",", header="time,target,position,velocity,torque", comments="")
