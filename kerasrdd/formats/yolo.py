"""YOLO's label files: a class number, then a box, four corners or a polygon, as fractions.

A row may end in a confidence. A YAML file, if there is one, says where each split's images are.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache, partial
from itertools import cycle
from operator import mul
from pathlib import Path

import numpy as np

from kerasrdd.boxes import from_corners
from kerasrdd.errors import InputError
from kerasrdd.files import check_file, numbered_lines, read_bytes
from kerasrdd.formats.base import (
    Contents,
    Draft,
    DraftImage,
    Format,
    Item,
    Reading,
    ResultFormat,
    Source,
    leniently,
)
from kerasrdd.formats.common.folders import FolderSource, no_labels
from kerasrdd.formats.common.frames import image_shape
from kerasrdd.formats.common.framing import fitted_to_image
from kerasrdd.formats.common.outlines import decimal
from kerasrdd.formats.common.tree import Tree, head
from kerasrdd.formats.common.yolo_settings import MAX_YAML_BYTES, NameLists, Names, Settings
from kerasrdd.formats.objects import (
    LabelledObject,
    box_corners,
    outlined,
    parse_numbers,
)
from kerasrdd.formats.splits import VALIDATION_NAMES, split_set

LARGEST_FRACTION = 4  # corners may lie outside the image, but not this far
UNKNOWN_SHAPE = (1000, 1000)  # lets the labels of a missing image be counted
SCORED_BOXES = (6, 10)  # the fields of a box's row, and of four corners', with a confidence
ULTRALYTICS_RUNS = {("runs", task) for task in ("detect", "obb", "segment")}
USUAL_STEMS = ("data", "dataset")  # of the YAML file
_NUMBER = rb"[-+.\d][-+.,\deE]*+"
LINE = re.compile(rb"%s([ \t,;]+%s){4,}\s*$" % (_NUMBER, _NUMBER))
NAMES_KEY = re.compile(rb"(?<![a-z_])names\W{0,4}:")


def recognise(path: Path, start: bytes) -> bool:
    if path.suffix.lower() == ".txt":
        return LINE.match(start.partition(b"\n")[0]) is not None
    content = read_bytes(path) if check_file(path) <= MAX_YAML_BYTES else b""
    return NAMES_KEY.search(content.replace(b"\0", b"")) is not None


def holds_detections(path: Path) -> bool:
    """Whether its first row has a confidence, or it lies where Ultralytics saves predictions."""
    if path.suffix.lower() != ".txt":
        return False
    fields = head(path).partition(b"\n")[0].split()
    return len(fields) in SCORED_BOXES or path.parts[-5:-3] in ULTRALYTICS_RUNS


class Reader:
    """Reads each file with the names list nearest to it. Without one, classes are numbers."""

    def __init__(self, lists: NameLists, settings: Settings | None = None) -> None:
        self.lists = lists
        self.settings = settings
        self.list_of = cache(self._list_of)

    def _list_of(self, folder: Path) -> Path | None:
        """The YAML file that leads to a folder yields only to a list between the two."""
        if self.settings is None:
            return self.lists.nearest(folder)
        nearest = self.lists.nearest_above(folder)
        if nearest is None or self.settings.root.is_relative_to(nearest.parent):
            return self.settings.file
        return nearest

    def classes(self, folders: Collection[Path]) -> list[str]:
        files = [self.settings.file] if self.settings else []
        lists = dict.fromkeys([*files, *map(self.list_of, folders)])
        return [name for file in lists for name in self.lists.names(file).values()]

    def __call__(self, path: Path, image: Path | None, reading: Reading) -> Contents:
        lines = numbered_lines(path)
        if not lines:
            return Contents([])
        names_file = self.list_of(path.parent)
        settings = self.settings or self.lists.settings.get(names_file or path)
        rows = [(number, line.split()) for number, line in lines]
        if settings and settings.has_keypoints:
            rows = [(number, fields[:5]) for number, fields in rows]
        # Among polygons, an even count is a confidence only if no row lacks one.
        all_scored = all(len(fields) % 2 == 0 and len(fields) != 8 for _, fields in rows)
        height, width = image_shape(image) if image else UNKNOWN_SHAPE
        read = partial(_object, self.lists.names(names_file), (width, height), all_scored, reading)
        return Contents(reading.each(f"{path}: line", rows, read))


def read(path: Path, image: Path | None, reading: Reading) -> Contents:
    """Reads a file on its own, with any names list beside it."""
    return Reader(NameLists(Tree(path.parent), []))(path, image, reading)


def _object(
    names: Names,
    size: tuple[int, int],
    all_scored: bool,
    reading: Reading,
    fields: list[str],
    where: str,
) -> LabelledObject:
    is_scored = len(fields) % 2 == 0 and (all_scored or len(fields) in SCORED_BOXES)
    if len(fields) < 5 or (len(fields) % 2 == 0 and not is_scored):
        raise InputError(
            f"{where}: expected a class number, then cx cy w h or the x y of each corner, "
            "between spaces"
        )
    label, *fractions = parse_numbers(fields, where)
    score = fractions.pop() if is_scored else None
    if max(map(abs, fractions)) > LARGEST_FRACTION:
        raise InputError(f"{where}: coordinates must be fractions of the image, not pixels")
    if score is not None and not 0 <= score <= 1:
        raise InputError(f"{where}: its last number, {fields[-1]}, is no confidence from 0 to 1")
    if label % 1 or label < 0 or (names and int(label) not in names):
        raise InputError(f"{where}: the dataset has no class number {fields[0]}")
    name = names.get(int(label)) or str(int(label))
    pixels = list(map(mul, fractions, cycle(size)))
    if len(pixels) == 4:
        return LabelledObject(name, box_corners([*pixels, 0], where))
    reading.dialects.add("yolo-obb")
    return outlined(name, pixels, where)


class DeclaredSource(Source):
    """The images that a YAML file leads to.

    Attributes:
        beyond: The folders of labels below it that it doesn't lead to.
    """

    format = "yolo"

    def __init__(self, settings: Settings, lists: NameLists) -> None:
        self.settings = settings
        self.place = settings.file
        self.reader = Reader(lists, settings)
        self.beyond: list[Path] = []
        self._listed: dict[Path, tuple[list[Item], Reading]] = {}
        places = list(settings.places.values())
        self.splits = list(settings.places)
        if len(places) > 1 and all(found == places[0] for found in places):
            self.splits, self.whole_names = [], self.splits
        self.label_folders = dict.fromkeys(
            item.label_file.parent
            for item in self.items((), Reading(lenient=True))
            if item.label_file
        )
        self.classes = self.reader.classes(self.label_folders)

    def items(self, splits: Collection[str], reading: Reading) -> list[Item]:
        for split, message in self.settings.lost.items():
            if split == "test":  # Roboflow's exports name one even where there is none
                reading.problems.append(message)
            else:
                reading.reject(InputError(message))
        reading.problems += [
            f"{folder}: left out, as {self.place.name} has it in no split" for folder in self.beyond
        ]
        items = []
        for split, places in sorted(self.settings.places.items()):
            for place in places if not splits or split in splits else ():
                listed, noticed = self._list(place)
                reading.replay(noticed)
                tag = split_set(split if self.splits else "")
                items += [item._replace(splits=tag) for item in listed]
        return items

    def _list(self, place: Path) -> tuple[list[Item], Reading]:
        if place not in self._listed:
            pairs, noticed = leniently(partial(self.settings.pairs, place))
            items = [
                Item(
                    (labels or image or place).stem,
                    image,
                    labels,
                    frozenset(),
                    partial(self.reader, labels, image) if labels else no_labels,
                )
                for labels, image in pairs
            ]
            self._listed[place] = items, noticed
        return self._listed[place]


def open_files(tree: Tree, files: list[Path]) -> list[Source]:
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    settings = _read_settings(
        tree, [file for file in files if file.suffix.lower() != ".txt"], texts
    )
    lists = NameLists(tree, settings)
    declared = _one_in_each_folder([DeclaredSource(found, lists) for found in settings])
    reached = {folder for source in declared for folder in source.label_folders}
    loose = []
    for file in texts:
        if file.parent not in reached:
            owner = next((s for s in declared if file.is_relative_to(s.settings.root)), None)
            # A folder with a list of names of its own is another set.
            if owner is None or owner.reader.list_of(file.parent) != owner.place:
                loose.append(file)
            elif file.parent not in owner.beyond:
                owner.beyond.append(file.parent)
    if not loose:
        return list(declared)
    # A YAML file that leads nowhere still names classes, unless another list is nearer.
    reader = Reader(lists)
    source = FolderSource(tree, loose, "yolo", reader)
    source.classes = reader.classes(source.folders)
    return [*declared, source]


def _read_settings(tree: Tree, files: list[Path], texts: list[Path]) -> list[Settings]:
    """A YAML file that is not a dataset's is passed over, unless labels may depend on it."""
    settings = []
    for file in files:
        try:
            settings.append(Settings(file))
        except InputError:
            is_only_list = len(files) == 1 and not NameLists(tree, []).files
            if (is_only_list or file.stem in USUAL_STEMS) and any(
                text.is_relative_to(file.parent) for text in texts
            ):
                raise
    return settings


def _one_in_each_folder(sources: list[DeclaredSource]) -> list[DeclaredSource]:
    """Keeps the YAML files that lead to labels. Of a folder's several, one must be the usual."""
    by_folder = defaultdict(list)
    for source in sources:
        if source.label_folders:
            by_folder[source.settings.root].append(source)
    chosen = []
    for folder, rivals in by_folder.items():
        usual = [source for source in rivals if source.place.stem in USUAL_STEMS] or rivals
        if len(usual) > 1:
            raise InputError(f"{folder}: name one of {', '.join(s.place.name for s in rivals)}")
        chosen += usual
    return chosen


def write(draft: Draft) -> dict[str, str]:
    """Labels to train on, so without scores. They pair with images in `images/` beside them."""
    numbers = {name: number for number, name in enumerate(draft.classes)}
    turned = draft.detected or not draft.is_upright()
    files = {"data.yaml": _settings_text(draft)}
    altered = 0
    for drafted in draft.labelled_images():
        image = drafted._replace(objects=_acceptable(drafted))
        altered += len(set(map(id, drafted.objects)) - set(map(id, image.objects)))
        rows = zip(image.objects, _fractions(image, turned), strict=True)
        name = image.file_in("labels", ".txt")
        files[name] = "".join(
            f"{numbers[found.name]} {' '.join(decimal(value, 8) for value in row)}\n"
            for found, row in rows
        )
    if altered:
        draft.losses.append(
            f"{altered} object(s), centred outside their image or larger than it, were cut to what "
            "shows or left out: Ultralytics would drop the whole image"
        )
    if count := sum(found.difficult for image in draft.images for found in image.objects):
        draft.losses.append(
            f"YOLO has no difficult flag: {count} such object(s) are now plain ones"
        )
    return files


def _acceptable(image: DraftImage) -> list[LabelledObject]:
    """Returns the objects, with new ones for those that Ultralytics would not accept."""
    if not image.objects:
        return []
    boxes = from_corners([found.corners for found in image.objects])
    fitted, kept = fitted_to_image(boxes, image.known_shape())
    objects = [image.objects[row] for row in kept]
    for row in np.flatnonzero((fitted != boxes[kept]).any(axis=1)):
        corners = box_corners(fitted[row].tolist(), "")
        objects[row] = objects[row]._replace(corners=corners, xyxy=None)
    return objects


def _fractions(image: DraftImage, turned: bool) -> list[list[float]]:
    if not image.objects:
        return []
    size = image.known_shape()[::-1]
    if turned:
        corners = np.reshape([found.corners for found in image.objects], (-1, 4, 2))
        return (corners / size).reshape(-1, 8).tolist()
    ends = np.reshape([found.envelope() for found in image.objects], (-1, 2, 2)) / size
    return np.concatenate([ends.mean(axis=1), ends[:, 1] - ends[:, 0]], axis=1).tolist()


def _settings_text(draft: Draft) -> str:
    """Ultralytics needs both `train` and `val`."""
    splits = list(draft.by_split())
    if splits == [""]:
        places = {"train": "images", "val": "images"}
    else:
        places = {"val" if s in VALIDATION_NAMES else s: f"images/{s}" for s in splits}
        if missing := [key for key in ("train", "val") if key not in places]:
            draft.losses.append(f"Ultralytics needs a {missing[0]} split: add one to data.yaml")
    names = json.dumps(draft.classes, ensure_ascii=False)  # a JSON list is YAML too
    return "".join(f"{key}: {place}\n" for key, place in places.items()) + f"names: {names}\n"


FORMAT = Format(
    "yolo",
    (".txt", ".yaml", ".yml"),
    recognise,
    read=read,
    open=open_files,
    holds_detections=holds_detections,
    write=write,
    results=ResultFormat(write, patterns=("data.yaml", "labels/**/*.txt")),
    dialects=("yolo-obb",),
)
