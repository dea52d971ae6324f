"""Finds a dataset's label files, images and splits, and opens it."""

import os
from pathlib import Path

from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts.base import Layout
from kerasrdd.data.layouts.coco import CocoLayout
from kerasrdd.data.layouts.folders import FolderLayout
from kerasrdd.data.layouts.ucas_aod import UcasLayout
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike

MAX_DEPTH = 3  # how far below the given folder the label folders may lie


def open_dataset(path: PathLike, split: str | None = None) -> Dataset:
    """Reads and checks the labels of a dataset, whose format is recognised.

    Args:
        path: A DOTA, HRSC2016, SSDD, UCAS-AOD, VOC or COCO folder, or a COCO JSON file.
        split: A name such as `train`, or several joined by `+`. None is every image.
    """
    return find_layout(path).open(split)


def find_layout(path: PathLike) -> Layout:
    root = Path(path).expanduser()
    if root.is_file() and root.suffix.lower() == ".json":
        return CocoLayout(root, [root])
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    folders = _folders_below(root)
    for kind in (FolderLayout, CocoLayout, UcasLayout):
        if layout := kind.find(root, folders):
            return layout
    raise InputError(
        f"{root}: found no labels that can be read. Expected an Annotations folder of XML (VOC, "
        "HRSC2016, SSDD), a labelTxt folder (DOTA), CAR and PLANE (UCAS-AOD), or COCO JSON"
    )


def _folders_below(root: Path) -> list[Path]:
    found, level = [], [root]
    for _ in range(MAX_DEPTH):
        level = sorted(
            Path(entry.path)
            for folder in level
            for entry in os.scandir(folder)
            if entry.is_dir() and not entry.name.startswith((".", "__MACOSX"))
        )
        found += level
    return found
