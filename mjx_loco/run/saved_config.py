"""A config as config.json and exports hold it. It names the user's extensions, and holds none of their code."""

import json
from typing import Any, Literal

from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.run import migration
from mjx_loco.run.config import default_config, flat, overridden, resolved
from mjx_loco.run.options import options
from mjx_loco.run.registry import NOUNS, Registry
from mjx_loco.sim.robot import Robot

FILES = ("robot.file", "robot.actuator", "terrain.map.file")  # a run keeps what they hold; elsewhere they mean nothing

Document = dict[str, Any]
Purpose = Literal["policy", "critic", "training"]  # each needs what those before it do


def described(config: ConfigDict, **facts: Any) -> Document:
    values = flat(config) | dict.fromkeys(FILES, "")
    extensions = config.registry.origins
    return {"format": migration.FORMAT, "method": config.method, "options": values, "extensions": extensions, **facts}


def dumped(document: Document) -> str:
    return json.dumps(document, indent=1) + "\n"


def loaded(text: str) -> Document:
    return migration.description(json.loads(text))


def _in_use(values: dict[str, Any], table: str, name: str, purpose: Purpose) -> bool:
    if table == "estimators":
        return bool(values["estimator.kind"] == name)
    if table == "observations":
        lists = ("control.frame", "network.estimates", *["network.privileged"] * (purpose != "policy"))
        return any(name in values[option] for option in lists)
    return purpose == "training" and bool(
        values[f"{'rewards.weight' if table == 'rewards' else 'terrain.share'}.{name}"]
    )


def missing_code(table: str, name: str, file: str) -> UserError:
    return UserError(f"This needs the {NOUNS[table]} {name!r}, which {file!r} defined. Give that file with --config.")


def restored(document: Document, robot: Robot, registry: Registry, purpose: Purpose) -> ConfigDict:
    """Of the user's extensions, those that the purpose needs must be in `registry`. The others are left out."""
    values, table = dict(document["options"]), options(registry)
    for kind, files in document["extensions"].items():
        for name in set(files) - set(getattr(registry, kind)):
            if _in_use(values, kind, name, purpose):
                raise missing_code(kind, name, files[name])
            values = {option: x for option, x in values.items() if option in table or not option.endswith(f".{name}")}
            values["network.privileged"] = [x for x in values["network.privileged"] if x in registry.observations]
    # A term or a terrain that it does not list had no part in it.
    absent = {name: 0 for name in table if name.startswith(("rewards.weight.", "terrain.share."))}
    return resolved(overridden(default_config("", registry), absent | values), robot, "cpu", 1)
