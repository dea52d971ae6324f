"""RBox-SSDD's XML. Its corners are used: its centre, size and angle only roughly agree."""

from pathlib import Path

from kerasrdd.data.formats import xml
from kerasrdd.data.sample import LabelledObject

CORNER_TAGS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")


def recognises(path: Path) -> bool | None:
    return xml.has_objects_with(path, "rotated_bndbox")


def read(path: Path) -> list[LabelledObject]:
    return [
        LabelledObject(name, xml.numbers(box, CORNER_TAGS, where), difficult)
        for where, name, box, difficult in xml.objects_with(path, "rotated_bndbox")
    ]
