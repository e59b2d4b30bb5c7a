"""Makes options.md from the table in the source: python docs/make_options.py"""

from pathlib import Path

from mjx_loco.run.options import OPTIONS, ByDevice, Option
from mjx_loco.task.rewards import TERMS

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

Each has the options `rewards.weight.NAME` and `rewards.rough.NAME`, its mask off flat ground. Costs take weights of at
most zero. [rewards.py](../mjx_loco/task/rewards.py) has the formulas.

| Term | Role | Weight | Mask off flat ground |
| --- | --- | --- | --- |
"""


def row(name: str, option: Option) -> str:
    default, allowed = option.default, option.allowed
    if isinstance(default, ByDevice):
        default = f"{default.cpu} on a CPU, else {default.accelerator}"
    if option.inferred:
        default = "from the file"
    limits = ", ".join(allowed) if isinstance(allowed, list) else "{:g} to {:g}".format(*allowed) if allowed else ""
    return f"| `{name}` | {default}{' †' if option.scale else ''} | {limits} | {option.doc} |\n"


def page() -> str:
    options = (row(*item) for item in OPTIONS.items() if not item[0].startswith(("rewards.weight.", "rewards.rough.")))
    terms = (f"| `{name}` | {term.role} | {term.weight:g} | {term.rough:g} |\n" for name, term in TERMS.items())
    return INTRO + "".join(options) + REWARDS + "".join(terms)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
