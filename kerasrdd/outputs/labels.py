"""Detections in the formats of datasets: COCO, YOLO-OBB and DOTA's Task 1."""

import json
from collections.abc import Sequence

from kerasrdd.boxes.convert import to_corners
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.formats.common.naming import as_column, file_safe, relative_paths, stems
from kerasrdd.outputs.framing import fitted_to_image

DOTA_PREFIX = "Task1_"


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
    for found, stem in zip(results, stems([found.path for found in results]), strict=True):
        boxes, kept = fitted_to_image(found.boxes, _shape(found))
        fractions = (to_corners(boxes) / _shape(found)[::-1]).reshape(-1, 8).tolist()
        files[f"labels/{stem}.txt"] = "".join(
            f"{classes[name]} {' '.join(f'{value:.8f}' for value in row)}\n"
            for name, row in zip(found[kept].names, fractions, strict=True)
        )
    return files


def dota(results: Sequence[Detections]) -> dict[str, str]:
    """A file for each class, with a scene's name, a score and four corners to a line."""
    lines: dict[str, list[str]] = {name: [] for name in _classes(results)}
    for found, stem in zip(results, stems([found.path for found in results]), strict=True):
        scene = as_column(stem)
        rows = zip(found.names, found.scores, found.corners.reshape(-1, 8).tolist(), strict=True)
        for name, score, corners in rows:
            lines[name].append(f"{scene} {score:.6f} {' '.join(f'{v:.2f}' for v in corners)}\n")
    return {f"{DOTA_PREFIX}{file_safe(name)}.txt": "".join(rows) for name, rows in lines.items()}


def _classes(results: Sequence[Detections]) -> dict[str, int]:
    names = dict.fromkeys(name for found in results for name in found.classes)
    return {name: number for number, name in enumerate(names)}


def _shape(found: Detections) -> tuple[int, int]:
    if found.shape is None:
        raise InputError(f"{found.path or 'detections'}: this format needs the image's `shape`")
    return found.shape
