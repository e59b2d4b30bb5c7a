"""Makes options.md from the table in the source: python docs/make_options.py"""

from pathlib import Path

from mjx_loco.run.options import ByDevice, Option, options
from mjx_loco.run.registry import Registry
from mjx_loco.task.rewards import TERMS, Term

PAGE = Path(__file__).with_name("options.md")
INTRO = """# Options

Set an option in a config file, as `--config.NAME=VALUE`, or in `api.load_config`'s overrides. Write tuples as
`--config.commands.body_height=0.25,0.32`. Defaults marked † are a Go1's.
They scale with leg length, track, mass and torque.

| Option | Default | Allowed | Meaning |
| --- | --- | --- | --- |
"""
REWARDS = """
## Reward terms

Each has the options `rewards.weight.NAME` and `rewards.off_flat.NAME`, the factor on that weight under the mask. Some
also have `rewards.chosen.NAME`, the factor while the policy is left to choose a command. Costs take weights of at most
zero, and a term of weight zero is not computed. [rewards.py](../mjx_loco/task/rewards.py) has the formulas.

| Term | Measures | Role | Weight | Off flat ground | While it chooses |
| --- | --- | --- | --- | --- | --- |
"""
PER_TERM = ("rewards.weight.", "rewards.off_flat.", "rewards.chosen.")


def row(name: str, option: Option) -> str:
    default, allowed = option.default, option.allowed
    if isinstance(default, ByDevice):
        default = f"{default.cpu} on a CPU, else {default.accelerator}"
    if option.inferred:
        default = "from the robot"
    if option.shape == "gaits":
        default = ", ".join(gait.name for gait in default)
    limits = ", ".join(allowed) if isinstance(allowed, list) else "{:g} to {:g}".format(*allowed) if allowed else ""
    return f"| `{name}` | {default}{' †' if option.scale else ''} | {limits} | {option.doc} |\n"


def term_row(name: str, term: Term) -> str:
    chosen = "{}: {:g}".format(*term.chosen) if term.chosen else ""
    cells = (f"`{name}`", term.function.__doc__, term.role, f"{term.weight:g}", f"{term.off_flat:g}", chosen)
    return f"| {' | '.join(map(str, cells))} |\n"


def page() -> str:
    table = sorted(options(Registry()).items(), key=lambda item: item[0].rpartition(".")[0])
    rows = (row(name, option) for name, option in table if not name.startswith(PER_TERM))
    return INTRO + "".join(rows) + REWARDS + "".join(term_row(*item) for item in TERMS.items())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
