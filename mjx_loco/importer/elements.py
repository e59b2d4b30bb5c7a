"""Adds elements to an MJCF tree."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np


def add(parent: Element, tag: str, **attributes: Any) -> Element:
    def text(value: Any) -> str:
        return value if isinstance(value, str) else " ".join(f"{round(x, 9) + 0:.8g}" for x in np.ravel(value).tolist())

    return ElementTree.SubElement(parent, tag, {name: text(value) for name, value in attributes.items()})


def add_numerics(root: Element, numerics: dict[str, Any]) -> None:
    custom = add(root, "custom") if numerics else root
    for name, value in numerics.items():
        add(custom, "numeric", name=name, data=value)


def with_numerics(xml: str, numerics: dict[str, Any]) -> str:
    root = ElementTree.fromstring(xml)
    for custom in root.findall("custom"):
        custom[:] = [entry for entry in custom if entry.get("name") not in numerics]
    add_numerics(root, numerics)
    return ElementTree.tostring(root, "unicode") + "\n"
