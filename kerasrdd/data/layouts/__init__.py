"""Finds a dataset's label files, images and splits, and opens it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts.base import Boxes, Layout
from kerasrdd.data.layouts.coco import CocoLayout
from kerasrdd.data.layouts.cvat import CvatLayout
from kerasrdd.data.layouts.folders import BENCHMARK_FOLDERS, OTHER_FOLDERS, FolderLayout
from kerasrdd.data.layouts.geojson import GeoJsonLayout
from kerasrdd.data.layouts.ucas_aod import UcasLayout
from kerasrdd.data.layouts.yolo import YoloLayout
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike
from kerasrdd.formats.tree import Tree

BY_SUFFIX: dict[str, Callable[[Path, list[Path]], Layout]] = {
    ".json": CocoLayout,
    ".xml": CvatLayout,
    ".geojson": GeoJsonLayout,
    ".yaml": YoloLayout,
    ".yml": YoloLayout,
}


def open_dataset(path: PathLike, split: str | None = None, boxes: Boxes = None) -> Dataset:
    """Reads and checks the labels of a dataset, whose format is recognised.

    Args:
        path: The dataset's folder, or its one COCO, CVAT, GeoJSON or YOLO YAML file.
        split: A name such as `train`, or several joined by `+`. None is every image.
        boxes: "upright" makes every box its envelope. "oriented" takes COCO's polygons, even
            where they look like those of photographs.
    """
    return find_layout(path).open(split, boxes)


def find_layout(path: PathLike) -> Layout:
    root = Path(path).expanduser()
    if root.is_file() and root.suffix.lower() in BY_SUFFIX:
        return BY_SUFFIX[root.suffix.lower()](root, [root])
    if not root.is_dir():
        raise InputError(
            f"{root}: {'name the folder of the dataset' if root.exists() else 'no such folder'}"
        )
    tree = Tree(root)
    searches = (
        partial(FolderLayout.find, names=BENCHMARK_FOLDERS),
        CocoLayout.find,
        YoloLayout.find,
        partial(FolderLayout.find, names=OTHER_FOLDERS),
        CvatLayout.find,
        UcasLayout.find,
        GeoJsonLayout.find,
        FolderLayout.find_loose,
    )
    for search in searches:
        if layout := search(tree):
            return layout
    raise InputError(
        f"{root}: found no labels that can be read. Expected those of DOTA, HRSC2016, UCAS-AOD, "
        "DIOR-R, SSDD, roLabelImg, VOC, COCO, YOLO, LabelMe, CVAT or GeoJSON"
    )
