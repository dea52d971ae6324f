"""Writes a whole dataset, with its images and splits, as a new folder."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import atomic_path
from kerasrdd.formats.base import Draft, DraftImage, Format, LabelledImage
from kerasrdd.formats.common.naming import file_safe
from kerasrdd.formats.splits import UNSPLIT, VALIDATION_NAMES
from kerasrdd.formats.survey import CLASS_ORDER_FILE, NOT_LABELS
from kerasrdd.formats.table import format_named, writable_names
from kerasrdd.imagery.opening import open_scene

# An image goes in the folder of the first of these that it is in. Its other splits are lists.
SPLIT_FOLDERS = ("train", "training", *VALIDATION_NAMES, "test", "trainval")


def save_labels(
    images: Sequence[LabelledImage], classes: Sequence[str], folder: Path, format_name: str
) -> list[str]:
    """Returns what the format could not hold."""
    format = writable_format(format_name)
    check_new_folder(folder)
    assert format.write is not None
    with atomic_path(folder.absolute()) as scratch:
        scratch.mkdir()
        draft = Draft(scratch, list(_drafts(images, scratch, format)), list(classes))
        files = format.write(draft) | _split_lists(images, draft.images)
        files[CLASS_ORDER_FILE] = "".join(f"{name}\n" for name in classes)
        for name, text in files.items():
            _in_new_folder(scratch / name).write_bytes(text.encode(errors="surrogateescape"))
        for image, drafted in zip(images, draft.images, strict=True):
            if drafted.path:
                _put_image(image.image, _in_new_folder(drafted.path))
        if folder.exists():
            folder.rmdir()
    if missing := sum(image.image is None for image in images):
        draft.losses.append(f"{missing} image(s) are missing: only their labels were written")
    return draft.losses


def writable_format(name: str) -> Format:
    format = format_named(name)
    if format.write is None:
        raise InputError(
            f"{format.name} is read, but not written; use {', '.join(writable_names())}"
        )
    return format


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: is there already; name a new or an empty folder")


def _drafts(images: Sequence[LabelledImage], folder: Path, format: Format) -> Iterator[DraftImage]:
    splits = [next((s for s in SPLIT_FOLDERS if s in image.splits), "") for image in images]
    if "{split}" not in format.image_folder:
        splits = [""] * len(images)
    elif any(splits):
        splits = [split or UNSPLIT for split in splits]
    for (_, source, objects, _, labelled), stem, split in zip(
        images, _stems(images), splits, strict=True
    ):
        file_name = stem + (source.suffix if isinstance(source, Path) else ".png")
        if source is None:
            yield DraftImage(stem, file_name, None, None, objects, split, labelled)
            continue
        scene = open_scene(source)
        path = folder / format.image_folder.format(split=split).strip("/") / file_name
        yield DraftImage(
            stem, file_name, path, scene.shape, objects, split, labelled, scene.georeference
        )


def _stems(images: Sequence[LabelledImage]) -> Iterator[str]:
    """Yields names that differ even where case doesn't count, and that pass for no other file."""
    taken: set[str] = set()
    tries: dict[str, int] = defaultdict(lambda: 1)
    for image in images:
        own = image.image.stem if isinstance(image.image, Path) else file_safe(image.name)
        stem = own = own.strip().lstrip(".") or "image"
        while stem.casefold() in taken or NOT_LABELS.fullmatch(f"{stem}.txt"):
            tries[own] += 1
            stem = f"{tries[own]}_{own}"
        taken.add(stem.casefold())
        yield stem


def _split_lists(images: Sequence[LabelledImage], drafts: list[DraftImage]) -> dict[str, str]:
    """Returns a list, as VOC has them, for each split that is not just one folder."""
    members = defaultdict(list)
    for image, drafted in zip(images, drafts, strict=True):
        for split in image.splits:
            members[split].append(drafted)
    return {
        f"ImageSets/Main/{file_safe(split)}.txt": "".join(f"{image.stem}\n" for image in listed)
        for split, listed in sorted(members.items())
        if any(image.split != split for image in listed)
    }


def _in_new_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _put_image(source: Path | np.ndarray | None, path: Path) -> None:
    if not isinstance(source, Path):
        pixels = open_scene(source).read()
        path.write_bytes(cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes())
        return
    shutil.copyfile(source, path)
    for ending in _sidecar_endings(source.suffix):
        for spelt in dict.fromkeys((ending, ending.upper())):
            if (sidecar := source.with_name(source.stem + spelt)).is_file():
                shutil.copyfile(sidecar, path.with_name(path.stem + spelt))


def _sidecar_endings(suffix: str) -> list[str]:
    """Returns how the files end that place an image on the map, or mask it."""
    letters = suffix.lower()
    world_files = [f".{letters[1]}{letters[-1]}w", f"{letters}w", ".wld"]
    return [f"{suffix}.aux.xml", f"{suffix}.msk", *world_files, ".prj", ".rpb", "_rpc.txt"]
