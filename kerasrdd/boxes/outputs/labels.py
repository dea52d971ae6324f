"""Detections in the formats of datasets: COCO, YOLO-OBB and DOTA's Task 1."""

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kerasrdd.boxes.detections import Detections
from kerasrdd.errors import InputError

DOTA_PREFIX = "Task1_"


def relative_paths(paths: Sequence[Path | None]) -> list[Path]:
    """Returns images' paths below the folder that holds them all, so that no two collide."""
    files = [Path(os.path.abspath(path)) if path else None for path in paths]
    parents = {file.parent for file in files if file}
    root = os.path.commonpath(parents) if parents else ""
    return [file.relative_to(root) if file else Path(f"image{i}") for i, file in enumerate(files)]


def coco(results: Sequence[Detections]) -> str:
    """A whole dataset: `bbox` is a box's envelope, and `segmentation` its corners."""
    classes, images = _classes(results), []
    annotations: list[dict[str, object]] = []
    paths = relative_paths([found.path for found in results])
    for number, (found, path) in enumerate(zip(results, paths, strict=True), start=1):
        height, width = _shape(found)
        images.append(
            {"id": number, "file_name": path.as_posix(), "width": width, "height": height}
        )
        arrays = (found.scores, found.boxes, found.xyxy, found.corners.reshape(-1, 8))
        for name, score, box, (x, y, right, bottom), corners in zip(
            found.names, *(array.round(4).tolist() for array in arrays), strict=True
        ):
            annotation = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": classes[name] + 1,
                "bbox": [x, y, round(right - x, 4), round(bottom - y, 4)],
                "segmentation": [corners],
                "area": round(box[2] * box[3], 4),
                "iscrowd": 0,
                "score": score,
            }
            annotations.append(annotation)
    categories = [{"id": number + 1, "name": name} for name, number in classes.items()]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


def yolo(results: Sequence[Detections]) -> dict[str, str]:
    """Labels to train on, so without scores. They pair with images put in `images/` beside them."""
    classes = _classes(results)
    names = json.dumps(list(classes), ensure_ascii=False)  # a JSON list is YAML too
    files = {"data.yaml": f"train: images\nval: images\nnames: {names}\n"}
    for found, stem in zip(results, _stems(results), strict=True):
        fractions = (found.corners / _shape(found)[::-1]).reshape(-1, 8).tolist()
        files[f"labels/{stem}.txt"] = "".join(
            f"{classes[name]} {' '.join(f'{value:.8f}' for value in row)}\n"
            for name, row in zip(found.names, fractions, strict=True)
        )
    return files


def dota(results: Sequence[Detections]) -> dict[str, str]:
    """A file for each class, with a scene's name, a score and four corners to a line."""
    lines: dict[str, list[str]] = {name: [] for name in _classes(results)}
    for found, stem in zip(results, _stems(results), strict=True):
        rows = zip(found.names, found.scores, found.corners.reshape(-1, 8).tolist(), strict=True)
        for name, score, corners in rows:
            lines[name].append(f"{stem} {score:.6f} {' '.join(f'{v:.2f}' for v in corners)}\n")
    return {f"{DOTA_PREFIX}{_file_safe(name)}.txt": "".join(rows) for name, rows in lines.items()}


def _file_safe(name: str) -> str:
    """Escapes as a web address does, so that a class such as `car/van` names one file."""
    return re.sub(r'[\x00-\x1f%/\\:*?"<>|]', lambda match: f"%{ord(match[0]):02X}", name)


def _classes(results: Sequence[Detections]) -> dict[str, int]:
    names = dict.fromkeys(name for found in results for name in found.classes)
    return {name: number for number, name in enumerate(names)}


def _stems(results: Sequence[Detections]) -> list[str]:
    """Returns each image's path without its ending, or with it where two would be alike."""
    paths = relative_paths([found.path for found in results])
    stems = [path.with_suffix("").as_posix() for path in paths]
    counts = Counter(stems)
    return [s if counts[s] == 1 else p.as_posix() for s, p in zip(stems, paths, strict=True)]


def _shape(found: Detections) -> tuple[int, int]:
    if found.shape is None:
        raise InputError(f"{found.path or 'detections'}: this format needs the image's `shape`")
    return found.shape
