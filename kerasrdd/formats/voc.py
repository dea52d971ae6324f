"""PASCAL VOC's XML and its oriented kin: SSDD, DIOR-R, roLabelImg and HRSC2016.

VOC counts pixels from one and includes both ends, so `xmin` 1 to `xmax` 10 is read as the span
from 0 to 10. Exact overlap of such boxes equals the development kit's, with its added ones.
"""

from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.formats import xml
from kerasrdd.formats.objects import (
    LabelledObject,
    Notes,
    box_corners,
    parse_name,
    parse_number,
    upright_corners,
)
from kerasrdd.xml_files import read_xml

# SSDD's centre, size and angle agree with its corners only roughly.
SSDD_TAGS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
DIOR_TAGS = tuple(
    f"{axis}_{corner}"
    for corner in ("left_top", "right_top", "right_bottom", "left_bottom")
    for axis in "xy"
)
# These two are in our convention already.
ROLABELIMG_TAGS = ("cx", "cy", "w", "h", "angle")
HRSC_TAGS = ("mbox_cx", "mbox_cy", "mbox_w", "mbox_h", "mbox_ang")


def read(path: Path, image: Path | None, notes: Notes) -> list[LabelledObject]:
    root = read_xml(path, "annotation", "HRSC_Image")
    ships = root.tag == "HRSC_Image"
    objects = []
    for number, element in enumerate(root.iter("HRSC_Object" if ships else "object"), start=1):
        where = f"{path}: object {number}"
        if ships:  # its fine classes are read as the one class that the benchmark scores
            name, kind = "ship", "hrsc2016"
            corners = box_corners(xml.numbers(element, HRSC_TAGS, where), where)
        else:
            name = parse_name(element.findtext("name"), where)
            kind, corners = _corners(element, where)
        flag = (element.findtext("difficult") or "").strip().lower()
        flag = {"": "0", "false": "0", "unspecified": "0", "true": "1"}.get(flag, flag)
        objects.append(
            LabelledObject(name, corners, parse_number(flag, f"{where}, <difficult>") != 0)
        )
        notes.formats.add(kind)
    return objects


def _corners(element: xml.Element, where: str) -> tuple[str, list[float]]:
    if (box := element.find("rotated_bndbox")) is not None:
        return "ssdd", xml.numbers(box, SSDD_TAGS, where)
    if (box := element.find("robndbox")) is not None:
        if box.find(DIOR_TAGS[0]) is not None:
            return "dior-r", xml.numbers(box, DIOR_TAGS, where)
        return "rolabelimg", box_corners(xml.numbers(box, ROLABELIMG_TAGS, where), where)
    if (box := element.find("bndbox")) is None:
        raise InputError(f"{where}: needs a <bndbox>, <robndbox> or <rotated_bndbox>")
    left, top, right, bottom = xml.numbers(box, ("xmin", "ymin", "xmax", "ymax"), where)
    if right < left or bottom < top:
        raise InputError(f"{where}: xmax or ymax is less than its minimum")
    return "voc", upright_corners(left - 1, top - 1, right, bottom)
