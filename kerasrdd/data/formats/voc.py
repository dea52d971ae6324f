"""PASCAL VOC's XML.

VOC counts pixels from one and includes both ends, so `xmin` 1 to `xmax` 10 is read as the span
from 0 to 10. Exact overlap of such boxes equals the development kit's, with its added ones.
"""

from pathlib import Path

from kerasrdd.data.formats import xml
from kerasrdd.data.sample import LabelledObject, upright_corners
from kerasrdd.errors import InputError


def recognises(path: Path) -> bool | None:
    return xml.has_objects_with(path, "bndbox")


def read(path: Path) -> list[LabelledObject]:
    objects = []
    for where, name, box, difficult in xml.objects_with(path, "bndbox"):
        left, top, right, bottom = xml.numbers(box, ("xmin", "ymin", "xmax", "ymax"), where)
        if right < left or bottom < top:
            raise InputError(f"{where}: xmax or ymax is less than its minimum")
        corners = upright_corners(left - 1, top - 1, right, bottom)
        objects.append(LabelledObject(name, corners, difficult))
    return objects
