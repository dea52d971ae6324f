"""RBox-SSDD's XML. Its corners are used: its centre, size and angle only roughly agree."""

from pathlib import Path

from kerasrdd.data.formats import xml
from kerasrdd.data.sample import LabelledObject
from kerasrdd.errors import InputError

CORNER_TAGS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")


def recognises(path: Path) -> bool:
    return xml.parse(path).find("object/rotated_bndbox") is not None


def read(path: Path) -> list[LabelledObject]:
    objects = []
    for number, element in enumerate(xml.parse(path, "annotation").findall("object"), start=1):
        where = f"{path}: object {number}"
        name, box = (element.findtext("name") or "").strip(), element.find("rotated_bndbox")
        if not name or box is None:
            raise InputError(f"{where}: needs a <name> and a <rotated_bndbox>")
        corners = xml.numbers(box, CORNER_TAGS, where)
        objects.append(LabelledObject(name, corners, xml.is_difficult(element, where)))
    return objects
