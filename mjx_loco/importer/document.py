"""Reads a URDF or an MJCF as users have it, and leaves XML that MuJoCo's stricter parser takes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from lxml import etree

from mjx_loco.errors import UserError

_HARMLESS = (  # an undeclared prefix, a bare &, a line before the declaration, and -- in a comment
    *("NS_ERR_UNDEFINED_NAMESPACE", "ERR_NAME_REQUIRED", "ERR_ENTITYREF_SEMICOL_MISSING", "ERR_UNDECLARED_ENTITY"),
    *("ERR_RESERVED_XML_NAME", "ERR_HYPHEN_IN_COMMENT", "ERR_INVALID_ENCODING"),
)
_URDF_SETTINGS = (  # a link without an inertial has no mass
    '<mujoco><compiler discardvisual="false" fusestatic="false" strippath="false" inertiafromgeom="false"/></mujoco>'
)


class Document(NamedTuple):
    xml: str
    mesh_files: dict[str, str]  # a URDF's, by the names that stand for them in `xml`
    speed_limits: dict[str, float]  # by joint; MuJoCo's parser drops them
    mimics: set[str]  # joints that only follow another


def parsed(path: Path, depth: int = 0) -> Any:
    parser = etree.XMLParser(recover=True, remove_comments=True, resolve_entities=False, huge_tree=True)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise UserError(f"It is not XML: {error}.") from error
    faults = [error for error in parser.error_log.filter_from_errors() if error.type_name not in _HARMLESS]
    if faults or root is None:
        raise UserError("Its XML is broken" + (f" at line {faults[0].line}: {faults[0].message}." if faults else "."))
    if any("xacro" in str(element.tag) for element in root.iter()):
        raise UserError("It holds xacro macros. Expand them first: xacro FILE > robot.urdf")
    for element in root.xpath("self::mujoco//include"):
        if depth > 8:
            raise UserError("Its files include each other.")
        parent = element.getparent()
        parent[parent.index(element) : parent.index(element) + 1] = parsed(
            path.parent / element.get("file", ""), depth + 1
        )
    return root


def mended(root: Any) -> Document:
    """From what `parsed` gives, which it changes."""
    if root.tag == "mujoco":
        return Document(etree.tostring(root, encoding="unicode"), {}, {}, set())
    if root.tag != "robot":
        raise UserError(f"It is neither a URDF nor an MJCF: its root element is <{root.tag}>.")
    root[:] = root.xpath("link | joint")
    unknown = "*[not(self::mesh or self::box or self::sphere or self::cylinder or self::capsule)]"
    for element in root.xpath(f"link/visual/material | link/*[geometry/{unknown}]"):
        element.getparent().remove(element)
    for element in root.xpath("link | joint | link/*"):
        # As in ROS, the first of a repeated element counts.
        element[:] = [each for each in element if each.tag in ("visual", "collision") or each is element.find(each.tag)]
    for shape in root.xpath("link/visual | link/collision"):
        shape.attrib.pop("name", None)
    files: dict[str, str] = {}
    for mesh in root.iter("mesh"):
        files[name := f"mesh{len(files)}"] = mesh.get("filename", "")
        mesh.set("filename", f"{name}.stl")
    speeds = {joint.get("name"): _mended_joint(joint) for joint in root.findall("joint")}
    mimics = set(root.xpath("joint[mimic]/@name"))
    etree.strip_elements(root, "mimic")
    root.append(etree.fromstring(_URDF_SETTINGS))
    return Document(etree.tostring(root, encoding="unicode"), files, speeds, mimics)


def _mended_joint(joint: Any) -> float:
    """Returns its speed limit, or zero."""
    if joint.get("type") in ("floating", "planar"):  # the root is freed later, wherever it is
        joint.set("type", "fixed")
    if (limit := joint.find("limit")) is None:
        return 0.0
    if float(limit.get("effort", 0)) <= 0:
        limit.attrib.pop("effort", None)
    for given, other, way in (("lower", "upper", 1), ("upper", "lower", -1)):
        if given in limit.attrib and other not in limit.attrib:  # URDF's default is zero
            limit.set(other, str(0 if way * float(limit.get(given)) < 0 else way * np.pi))
    return float(limit.get("velocity", 0))
