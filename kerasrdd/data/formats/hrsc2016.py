"""HRSC2016's XML. Its fine ship classes are read as the one class that the benchmark scores."""

from pathlib import Path

from kerasrdd.boxes import to_corners
from kerasrdd.data.formats import xml
from kerasrdd.data.sample import LabelledObject
from kerasrdd.errors import InputError

ROOT = "HRSC_Image"
BOX_TAGS = ("mbox_cx", "mbox_cy", "mbox_w", "mbox_h", "mbox_ang")  # our convention already


def recognises(path: Path) -> bool | None:
    tag = xml.parse(path).tag
    return tag == ROOT if tag else None


def read(path: Path) -> list[LabelledObject]:
    objects = []
    for number, element in enumerate(xml.parse(path, ROOT).iter("HRSC_Object"), start=1):
        where = f"{path}: object {number}"
        box = xml.numbers(element, BOX_TAGS, where)
        if min(box[2:4]) < 0:
            raise InputError(f"{where}: a negative width or height")
        corners = to_corners([box]).ravel().tolist()
        objects.append(LabelledObject("ship", corners, xml.is_difficult(element, where)))
    return objects
