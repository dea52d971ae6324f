"""xView's GeoJSON, whose features name their image and give an upright box in its pixels."""

from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import read_json
from kerasrdd.formats.base import Contents, Format, Item, Reading, Source
from kerasrdd.formats.common.files import FileSource
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.objects import (
    LabelledObject,
    fields_of,
    parse_name,
    parse_numbers,
    turned_corners,
)

# By `type_id`, as in the makers' baseline. Any other id is known by its number.
NAMES = {
    11: "Fixed-wing Aircraft",
    12: "Small Aircraft",
    13: "Passenger/Cargo Plane",
    15: "Helicopter",
    17: "Passenger Vehicle",
    18: "Small Car",
    19: "Bus",
    20: "Pickup Truck",
    21: "Utility Truck",
    23: "Truck",
    24: "Cargo Truck",
    25: "Truck Tractor w/ Box Trailer",
    26: "Truck Tractor",
    27: "Trailer",
    28: "Truck Tractor w/ Flatbed Trailer",
    29: "Truck Tractor w/ Liquid Tank",
    32: "Crane Truck",
    33: "Railway Vehicle",
    34: "Passenger Car",
    35: "Cargo/Container Car",
    36: "Flat Car",
    37: "Tank car",
    38: "Locomotive",
    40: "Maritime Vessel",
    41: "Motorboat",
    42: "Sailboat",
    44: "Tugboat",
    45: "Barge",
    47: "Fishing Vessel",
    49: "Ferry",
    50: "Yacht",
    51: "Container Ship",
    52: "Oil Tanker",
    53: "Engineering Vehicle",
    54: "Tower crane",
    55: "Container Crane",
    56: "Reach Stacker",
    57: "Straddle Carrier",
    59: "Mobile Crane",
    60: "Dump Truck",
    61: "Haul Truck",
    62: "Scraper/Tractor",
    63: "Front loader/Bulldozer",
    64: "Excavator",
    65: "Cement Mixer",
    66: "Ground Grader",
    71: "Hut/Tent",
    72: "Shed",
    73: "Building",
    74: "Aircraft Hangar",
    76: "Damaged Building",
    77: "Facility",
    79: "Construction Site",
    83: "Vehicle Lot",
    84: "Helipad",
    86: "Storage Tank",
    89: "Shipping container lot",
    91: "Shipping Container",
    93: "Pylon",
    94: "Tower",
}

Properties = dict[str, Any]


def recognise(path: Path, start: bytes) -> bool:
    return b'"bounds_imcoords"' in start


class XViewSource(FileSource):
    format = "xview"

    def list_images(self, file: Path, reading: Reading) -> list[Item]:
        by_image: dict[str, list[tuple[int, Properties]]] = defaultdict(list)

        def add_feature(numbered: tuple[int, Any], where: str) -> None:
            number, feature = numbered
            by_image[feature["properties"]["image_id"].strip()].append(
                (number, feature["properties"])
            )

        with fields_of(file):
            features = enumerate(list(read_json(file)["features"]), start=1)
        reading.each(f"{file}: feature", ((row[0], row) for row in features), add_feature)
        return [
            Item(
                PurePosixPath(name).stem,
                self.find_image(file, name),
                file,
                frozenset(),
                partial(_contents, file, rows),
            )
            for name, rows in by_image.items()
        ]


def _contents(file: Path, rows: list[tuple[int, Properties]], reading: Reading) -> Contents:
    return Contents(reading.each(f"{file}: feature", rows, partial(_object, reading)))


def _object(reading: Reading, properties: Properties, where: str) -> LabelledObject | None:
    if not properties["bounds_imcoords"]:
        reading.skip(where, "feature without bounds_imcoords")
        return None
    xyxy = parse_numbers(properties["bounds_imcoords"].split(","), where)
    if len(xyxy) != 4:
        raise InputError(f"{where}: bounds_imcoords must be xmin,ymin,xmax,ymax")
    number = parse_name(properties["type_id"], where)
    name = NAMES.get(int(number), number)
    return LabelledObject(name, turned_corners(xyxy, 0, where))


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    return [XViewSource(tree, files)]


FORMAT = Format("xview", (".geojson", ".json"), recognise, open=open_files)
