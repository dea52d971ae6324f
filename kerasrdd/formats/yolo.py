"""YOLO's label files: a class number, then a box, four corners or a polygon, as fractions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines, read_text
from kerasrdd.formats.objects import (
    LabelledObject,
    Notes,
    box_corners,
    outlined,
    parse_name,
    parse_numbers,
)
from kerasrdd.imagery.opening import open_scene

NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
MAX_YAML_BYTES = 2**20
LARGEST_FRACTION = 4  # corners may lie outside the image, but not this far
UNKNOWN_SHAPE = (1000, 1000)  # lets the labels of a missing image be counted


@dataclass(frozen=True)
class Reader:
    """Without `names`, classes are known by their numbers."""

    names: dict[int, str]
    keypoints: bool = False

    def __call__(self, path: Path, image: Path | None, notes: Notes) -> list[LabelledObject]:
        lines, objects = numbered_lines(path), []
        height, width = open_scene(image).shape if image and lines else UNKNOWN_SHAPE
        for number, line in lines:
            where, fields = f"{path}: line {number}", line.split()
            fields = fields[:5] if self.keypoints else fields
            if len(fields) < 5 or len(fields) % 2 == 0:
                raise InputError(
                    f"{where}: expected a class number, then cx cy w h or the x y of each corner, "
                    "between spaces"
                )
            label, *fractions = parse_numbers(fields, where)
            if label % 1 or label < 0 or (self.names and int(label) not in self.names):
                raise InputError(f"{where}: the dataset has no class number {fields[0]}")
            if max(map(abs, fractions)) > LARGEST_FRACTION:
                raise InputError(f"{where}: coordinates must be fractions of the image, not pixels")
            name = self.names.get(int(label)) or str(int(label))
            pixels = [v * (height if i % 2 else width) for i, v in enumerate(fractions)]
            if len(pixels) == 4:
                objects.append(LabelledObject(name, box_corners([*pixels, 0], where)))
            else:
                objects.append(outlined(name, pixels, where))
                notes.formats.add("yolo-obb")
        return objects


def read_settings(path: Path) -> Any:
    """Returns a YAML file with every value as text, so that a class may be named `no` or `1.0`."""
    import yaml

    try:
        return yaml.load(read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error


def parse_names(names: Any, where: object) -> dict[int, str]:
    """Returns the classes by number, given a list or a mapping."""
    pairs = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(pairs, dict) or not all(str(key).isdecimal() for key in pairs):
        raise InputError(f"{where}: names must be a list, or map class numbers to names")
    named = {int(key): parse_name(name, f"{where}: class {key}") for key, name in pairs.items()}
    return dict(sorted(named.items()))


def read_names(path: Path) -> dict[int, str]:
    return parse_names([line for _, line in numbered_lines(path)], path)
