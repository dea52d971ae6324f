"""Label Studio's JSON: a list of tasks, each an image with its annotations and predictions.

Places are in per cent of the image's sides. A rectangle turns clockwise about its own `x`, `y`,
and an ellipse about its centre. An image's address is looked for among the dataset's files only.
"""

import cmath
import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import read_json
from kerasrdd.formats.base import (
    Contents,
    Draft,
    DraftImage,
    Format,
    Item,
    Reading,
    ResultFormat,
    Source,
)
from kerasrdd.formats.common import xml
from kerasrdd.formats.common.files import FileSource
from kerasrdd.formats.common.folders import no_labels
from kerasrdd.formats.common.outlines import (
    Part,
    as_rectangle,
    check_mask_size,
    is_upright,
    joined,
    parts_of_mask,
    points_of,
)
from kerasrdd.formats.common.tree import Tree, mentions
from kerasrdd.formats.objects import (
    LABEL_ERRORS,
    LabelledObject,
    box_corners,
    outlined,
    parse_name,
    parse_numbers,
    turned_corners,
)
from kerasrdd.imagery.images import IMAGE_SUFFIXES
from kerasrdd.imagery.opening import open_scene

KEYS = re.compile(rb'"(annotations|completions|predictions|data|original_width|annotation_id)"')
LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "labels")
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # which an uploaded file's name gains
LOCAL_FILES = "/data/local-files/?d="
CONFIG_FILE = "labeling-config.xml"

Json = dict[str, Any]
Region = list[Json]  # the results that share an id: a shape, and what is said of it


def recognise(path: Path, start: bytes) -> bool:
    if not KEYS.search(start):
        return False
    if start.startswith(b"["):
        return mentions(path, b'"original_width"') or mentions(path, b'"image"', b'"result"')
    return mentions(path, b'"from_name"', b'"original_width"')


def holds_detections(path: Path) -> bool:
    try:
        return _has_only_predictions(_tasks(path))
    except LABEL_ERRORS:
        return False


def _tasks(path: Path) -> list[Any]:
    content = read_json(path)
    if isinstance(content, dict) and isinstance(content.get("task"), dict):
        return [{**content["task"], "annotations": [content]}]  # as a storage bucket gets them
    return content if isinstance(content, list) else [content]


def _has_only_predictions(tasks: list[Any]) -> bool:
    tasks = [task for task in tasks if isinstance(task, dict)]
    annotated = any(task.get("annotations") or task.get("completions") for task in tasks)
    return not annotated and any(task.get("predictions") for task in tasks)


class LabelStudioSource(FileSource):
    format = "label-studio"

    def list_images(self, file: Path, reading: Reading) -> list[Item]:
        tasks = _tasks(file)
        predicted = _has_only_predictions(tasks)

        def item(task: Json, where: str) -> Item:
            address = _image_address(task, where)
            image = self._find(address, file)
            name = image.stem if image else address.stem
            versions = _versions(task, predicted)
            if not versions:
                return Item(name, image, None, frozenset(), no_labels)
            return Item(name, image, file, frozenset(), partial(_contents, versions, image, where))

        return reading.each(f"{file}: task", enumerate(tasks, start=1), item)

    def _find(self, address: PurePosixPath, file: Path) -> Path | None:
        written = str(address).lstrip("/")
        original = str(address.with_name(UPLOAD_PREFIX.sub("", address.name))).lstrip("/")
        return self.find_image(file, written) or self.find_image(file, original)


def _image_address(task: Json, where: str) -> PurePosixPath:
    data = task["data"] if isinstance(task.get("data"), dict) else task
    for value in (data.get("image"), *data.values()):
        if isinstance(value, str):
            address = urlsplit(value.strip())
            path = parse_qs(address.query).get("d", [unquote(address.path)])[0]
            if path.lower().endswith(IMAGE_SUFFIXES):
                return PurePosixPath(path.replace("\\", "/"))
    raise InputError(f"{where}: names no image file")


def _versions(task: Json, predicted: bool) -> list[list[Json]]:
    """Returns the results of each annotation of a task that was not skipped, the surest last."""
    if not isinstance(task.get("data"), dict):  # JSON-MIN has the shapes under their tags' names
        lists = (value for value in task.values() if isinstance(value, list))
        shapes = [shape for found in lists for shape in found if isinstance(shape, dict)]
        return [[{**shape, "value": shape} for shape in shapes]]
    given = (
        task.get("predictions") if predicted else task.get("annotations", task.get("completions"))
    )
    done = [annotation for annotation in given or [] if not annotation.get("was_cancelled")]
    done.sort(key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at") or "")))
    return [list(annotation["result"]) for annotation in done]


def _contents(
    versions: list[list[Json]], image: Path | None, where: str, reading: Reading
) -> Contents:
    if len(versions) > 1:
        reading.problems.append(
            f"{where}: has {len(versions)} annotations; its ground truth, or its latest, was read"
        )
    regions: dict[object, Region] = defaultdict(list)

    def add_result(result: Json, place: str) -> None:
        if result.get("value"):  # a relation has none
            regions[str(result.get("id") or place)].append(result)

    reading.each(f"{where}, result", enumerate(versions[-1], start=1), add_result)
    sizes = ([r.get("original_height"), r.get("original_width")] for r, *_ in regions.values())
    stated = next((parse_numbers(size, where) for size in sizes if all(size)), None)
    shape = stated or (open_scene(image).shape if image and regions else None)
    numbered = enumerate(regions.values(), start=1)
    parts = reading.each(f"{where}, region", numbered, partial(_parts, shape, reading))
    return Contents(joined(part for found in parts for part in found), stated)


def _parts(
    shape: Sequence[float] | None, reading: Reading, region: Region, where: str
) -> list[Part]:
    value = {key: field for result in reversed(region) for key, field in result["value"].items()}
    if value.keys().isdisjoint(("x", "points", "rle", "vertices", "imageDataURL", "sequence")):
        return []  # a choice or a text about the whole image
    is_box = "height" in value or "radiusX" in value
    if not (is_box or "points" in value or "rle" in value):
        reading.skip(where, region[0].get("type", "key point"))
        return []
    if shape is None:
        raise InputError(f"{where}: needs its image, or original_width and original_height")
    labels = next((value[key] for key in LABEL_KEYS if value.get(key)), [None])
    if len(labels) > 1:
        raise InputError(
            f"{where}: has the labels {', '.join(map(str, labels))}; an object has one"
        )
    name = parse_name(labels[0], where)
    if "rle" in value:
        return parts_of_mask(name, _brush_mask(value["rle"], shape, where), (0, 0), None, where)
    outline = _outline(value, shape[1] / 100, shape[0] / 100, where)
    notes = (note for result in region for note in (result.get("meta") or {}).get("text", []))
    found = outlined(name, outline, where)._replace(difficult="difficult" in notes)
    return [Part(found, outline)]


def _outline(value: Json, x_unit: float, y_unit: float, where: str) -> list[float]:
    def pixels(*per_cents: Any) -> list[float]:
        numbers = parse_numbers(per_cents, where)
        return [number * (y_unit if i % 2 else x_unit) for i, number in enumerate(numbers)]

    if "points" in value:
        return pixels(*(number for x, y in value["points"] for number in (x, y)))
    (degrees,) = parse_numbers([value.get("rotation") or 0], where)
    if "radiusX" in value:
        x, y, rx, ry = pixels(value["x"], value["y"], value["radiusX"], value["radiusY"])
        return turned_corners((x - rx, y - ry, x + rx, y + ry), degrees, where)
    x, y, w, h = pixels(value["x"], value["y"], value["width"], value["height"])
    angle = math.radians(degrees)
    centre = complex(x, y) + complex(w, h) / 2 * cmath.rect(1, angle)
    return box_corners([centre.real, centre.imag, w, h, angle], where)


def _brush_mask(packed: list[int], shape: Sequence[float], where: str) -> np.ndarray:
    """Unpacks a brush's RGBA pixels, and returns their alpha.

    The bits give the number of values, their width, and four widths for a run's length. Then
    each run says whether it repeats one value, which of those widths it uses, and its length.
    """
    bits = "".join(f"{byte:08b}" for byte in bytes(packed))
    position = 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        return int(bits[position - count : position], 2)

    height, width = map(int, shape)
    total = take(32)
    check_mask_size(shape, where)
    if total != 4 * height * width:
        raise InputError(f"{where}: its mask is not of the image's size")
    value_bits = take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    painted = np.zeros(total, bool)
    done = 0
    while done < total:
        repeats = take(1)
        length = take(length_bits[take(2)]) + 1
        values = [take(value_bits) for _ in range(1 if repeats else length)]
        painted[done : done + length] = values
        done += length
    return painted[3::4].reshape(height, width)


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    return [LabelStudioSource(tree, files)]


def write(draft: Draft) -> dict[str, str]:
    """Detections are predictions, which Label Studio offers as a start for annotating."""
    tasks = []
    for image in draft.images:
        place = image.file_name if draft.detected else f"images/{image.split}/{image.file_name}"
        task: Json = {"data": {"image": LOCAL_FILES + quote(place.replace("//", "/"))}}
        if image.labelled:
            results = [_result(found, image, n) for n, found in enumerate(image.objects)]
            task["predictions" if draft.detected else "annotations"] = [{"result": results}]
        tasks.append(task)
    lines = ",\n".join(json.dumps(task, ensure_ascii=False) for task in tasks)
    return {"tasks.json": f"[\n{lines}\n]\n", CONFIG_FILE: _config(draft.classes)}


def _result(found: LabelledObject, image: DraftImage, number: int) -> Json:
    height, width = image.known_shape()
    units = (100 / width, 100 / height)
    if is_upright(found.corners):
        left, top, right, bottom = found.envelope()
        box = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 0]
    else:
        box = as_rectangle(found.corners) or []
    if box:
        tag, kind = "label", "rectanglelabels"
        pixels = (*box_corners(box, "")[:2], *box[2:4])
        per_cents = (round(v * unit, 8) for v, unit in zip(pixels, units * 2, strict=True))
        value: Json = dict(zip(("x", "y", "width", "height"), per_cents, strict=True))
        value["rotation"] = round(math.degrees(box[4]), 6)
    else:
        tag, kind = "polygon", "polygonlabels"
        points = np.multiply(points_of(found.corners), units).round(8)
        value = {"points": points.tolist(), "closed": True}
    result = {
        "id": f"object{number + 1}",
        "type": kind,
        "from_name": tag,
        "to_name": "image",
        "original_width": width,
        "original_height": height,
        "image_rotation": 0,
        "value": value | {kind: [found.name]},
    }
    if found.difficult:
        result["meta"] = {"text": ["difficult"]}
    return result if found.score is None else result | {"score": round(found.score, 4)}


def _config(classes: list[str]) -> str:
    """Returns the labelling interface whose tags the results name."""
    view = xml.new_root("View")
    xml.add(view, "Image", name="image", value="$image")
    for tag, name in (("RectangleLabels", "label"), ("PolygonLabels", "polygon")):
        control = xml.add(view, tag, name=name, toName="image")
        for value in classes:
            xml.add(control, "Label", value=value)
    return xml.as_text(view)


FORMAT = Format(
    "label-studio",
    (".json",),
    recognise,
    open=open_files,
    holds_detections=holds_detections,
    write=write,
    results=ResultFormat(write, ".json", ("tasks.json", CONFIG_FILE)),
)
