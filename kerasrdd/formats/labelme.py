"""LabelMe's JSON, one file for each image."""

import math
from pathlib import Path

from kerasrdd.files import check_file, read_json
from kerasrdd.formats.objects import (
    LabelledObject,
    Notes,
    box_corners,
    fields_of,
    outlined,
    parse_name,
    parse_numbers,
    upright_corners,
)

WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read(path: Path, image: Path | None, notes: Notes) -> list[LabelledObject]:
    with fields_of(path):
        shapes = list(read_json(path)["shapes"]) if check_file(path) else []
    objects = []
    for number, shape in enumerate(shapes, start=1):
        where = f"{path}: shape {number}"
        with fields_of(where):
            kind = (shape.get("shape_type") or "polygon").strip().lower()
            if kind in WITHOUT_AREA:
                notes.skip(where, kind)
                continue
            name = parse_name(shape["label"], where)
            points = parse_numbers([v for x, y in shape["points"] for v in (x, y)], where)
            if kind == "circle":
                x, y, rim_x, rim_y = points
                side = 2 * math.hypot(rim_x - x, rim_y - y)
                points = box_corners([x, y, side, side, 0], where)
            elif kind in ("rectangle", "mask") and len(points) == 4:
                points = upright_corners(*points)
            found = outlined(name, points, where)
            objects.append(found._replace(difficult=shape.get("difficult") is True))
    return objects
