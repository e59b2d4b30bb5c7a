"""Several devices, and several processes on loopback."""

import json
import socket

import chex
from conftest import ITERATION, finished, logged_steps, networks, script, train, train_flags

# The training command, which also reports what each of its devices holds after the last iteration.
WATCHED = """
import hashlib, json, sys
import jax, numpy as np
from mjx_loco import cli
from mjx_loco.run import loop

def held(tree):
    shards = zip(*(leaf.addressable_shards for leaf in jax.tree.leaves(tree) if leaf.size))
    return [hashlib.sha256(b"".join(np.asarray(s.data).tobytes() for s in each)).hexdigest() for each in shards]

seen, save = {}, loop.Loop._save

def watch(self, state):
    seen.update(weights=held(state.learner), shared=held(state.params), robots=held(state.rollout.observation))
    save(self, state)

loop.Loop._save = watch
status = cli.train()
print("\\nSEEN", json.dumps(seen))
sys.exit(status)
"""


def watched(folder, *flags, **options):
    (folder / "watched.py").write_text(WATCHED)
    return script(folder / "watched.py", *flags, **options)


def seen(process):
    return json.loads(finished(process).split("\nSEEN ")[1].splitlines()[0])


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def test_four_devices_share_weights_and_not_robots(run, tmp_path):
    found = seen(watched(tmp_path, *train_flags(run.path, total_steps=6 * ITERATION), env={"JAX_NUM_CPU_DEVICES": "4"}))
    assert len(found["weights"]) == len(set(found["robots"])) == 4
    assert len(set(found["weights"])) == len(set(found["shared"])) == 1
    assert logged_steps(train(run.path, 7)) == [ITERATION * (i + 1) for i in range(7)]
    chex.assert_tree_all_finite(networks(run))


def test_two_processes_share_weights_and_one_writes(run, tmp_path):
    address = free_address()
    flags = [*train_flags(run.path, total_steps=6 * ITERATION), f"--coordinator={address}", "--num_processes=2"]
    processes = [watched(tmp_path, *flags, f"--process_id={index}") for index in range(2)]
    try:
        first, second = map(seen, processes)
    finally:
        for process in processes:
            process.kill()
    assert first["weights"] == second["weights"] and first["shared"] == second["shared"]
    assert first["robots"] != second["robots"]
    assert len(list(run.path.glob("tensorboard/events.*"))) == 2  # the first command's, and process 0's
    assert not [path for path in run.checkpoints.rglob("*process_1/**/*") if path.is_file()]
    assert logged_steps(train(run.path, 7)) == [ITERATION * (i + 1) for i in range(7)]


SAVING_ON_A_FULL_DISK = """
import resource, sys
from pathlib import Path
import numpy as np
from mjx_loco.learn import hosts
from mjx_loco.run import checkpoints

hosts.join(sys.argv[1], 2, int(sys.argv[2]))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
checkpoints.save(Path("checkpoints"), {"state": {"x": np.random.rand(100_000)}}, {"steps": 1})
"""


def test_a_full_disk_stops_both_processes(tmp_path):
    (tmp_path / "save.py").write_text(SAVING_ON_A_FULL_DISK)
    address = free_address()
    processes = [script(tmp_path / "save.py", address, index, cwd=tmp_path) for index in range(2)]
    try:
        first, second = (process.communicate(timeout=100)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert "no room for 0.8 MB" in first and "Process 0 failed" in second
