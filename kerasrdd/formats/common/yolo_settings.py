"""YOLO's lists of class names, and its YAML file, which says where each split's images are."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines, read_text, walk
from kerasrdd.formats.base import Reading
from kerasrdd.formats.common.locating import parts_of
from kerasrdd.formats.common.tree import Tree, shared_depth, stem_of
from kerasrdd.formats.objects import parse_name
from kerasrdd.formats.splits import UNSPLIT, USUAL_SPLITS
from kerasrdd.imagery.images import IMAGE_SUFFIXES

NAME_FILES = ("classes.txt", "labels.txt", "_darknet.labels")
MAX_YAML_BYTES = 2**20
SPLIT_KEYS = (*USUAL_SPLITS, UNSPLIT)

Names = dict[int, str]
Pair = tuple[Path | None, Path | None]  # a label file and its image


class Settings:
    """A YAML file with `names`.

    Attributes:
        places: Each split's folders or lists of images.
        lost: For each split that can't be found, a message that says so.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self.root = file.parent
        self.values = _read_yaml(file)
        if not isinstance(self.values, dict) or "names" not in self.values:
            raise InputError(f"{file}: needs `names`, the list of classes")
        self.names = parse_names(self.values["names"], file)
        self.has_keypoints = "kpt_shape" in self.values
        self.places: dict[str, list[Path]] = {}
        self.lost: dict[str, str] = {}
        for split in SPLIT_KEYS:
            self._find_split(split)

    def _find_split(self, split: str) -> None:
        written = self.values.get(split) or []
        written = [written] if isinstance(written, str) else written
        if not all(isinstance(entry, str) for entry in written):
            raise InputError(f"{self.file}: {split} must be a path, or a list of paths")
        found = {entry: self._locate(entry) for entry in written if entry not in ("null", "~")}
        if lost := [entry for entry, path in found.items() if path is None]:
            self.lost[split] = f"{self.file}: {split} is {lost[0]!r}, which can't be found"
        elif found:
            self.places[split] = [path for path in found.values() if path]

    def pairs(self, place: Path, reading: Reading) -> list[Pair]:
        """Returns the label files and images of a folder, or of a list of images."""
        if not place.is_file():
            return [pair for folder, names in walk(place) for pair in _pairs_in(folder, names)]

        def listed_image(line: str, where: str) -> Path:
            path = self._locate(line, place.parent)
            if path is None or not path.is_file():
                raise InputError(f"{where}: no image {line[:200]!r}")
            return path

        images = reading.each(f"{place}: line", numbered_lines(place), listed_image)
        homes = {folder: _labels_of(folder) for folder in {image.parent for image in images}}
        files = (homes[image.parent] / f"{image.stem}.txt" for image in images)
        return [(a if a.is_file() else None, b) for a, b in zip(files, images, strict=True)]

    def _locate(self, written: str, beside: Path | None = None) -> Path | None:
        """Prefers what lies with the YAML file, whose paths may be those of another copy."""
        bases = self._bases(beside)
        parts = parts_of(written)
        # A bare `images` is too weak a likeness to go by.
        shortest = 2 if len(parts) > 1 and parts[-1].lower() == "images" else min(len(parts), 1)
        endings = [parts[start:] for start in range(len(parts) - shortest + 1)]
        guesses = [
            *(base.joinpath(*parts) for base in bases),
            *(self.root.joinpath(*ending) for ending in endings[1:] if len(ending) > 1),
            *(base / written.strip().replace("\\", "/") for base in bases),
            self.root.joinpath(*endings[-1]),
        ]
        return next((_tidied(path) for path in guesses if os.path.exists(path)), None)

    def _bases(self, beside: Path | None) -> list[Path]:
        """Returns the folders that a path may start from, the likeliest first."""
        bases = [self.root, beside] if beside else [self.root]
        stated = self.values.get("path")
        if isinstance(stated, str) and stated:
            lies_within = not Path(stated).is_absolute() and ".." not in stated
            bases.insert(0 if lies_within else 1, self.root / stated)
        return bases


def _tidied(path: Path) -> Path:
    """Returns a path without `..`, unless a link makes that another place."""
    plain = Path(os.path.normpath(path))
    return plain if plain == path or (plain.exists() and plain.samefile(path)) else path


def _pairs_in(folder: Path, names: list[str]) -> list[Pair]:
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    home = _labels_of(folder)
    if folder == home and not images:
        return []
    texts = {
        stem_of(name): home / name
        for name in sorted(os.listdir(home))
        if name.lower().endswith(".txt") and name[0] != "." and name not in NAME_FILES
    }
    pairs: list[Pair] = [(texts.get(stem_of(name)), folder / name) for name in images]
    if folder != home:
        pairs += [(texts[stem], None) for stem in sorted(texts.keys() - map(stem_of, images))]
    return pairs


def _labels_of(folder: Path) -> Path:
    """Returns the folder with `labels` for its last `images`; or, if there is none, itself."""
    parts = list(folder.parts)
    if places := [i for i, part in enumerate(parts) if part.lower() == "images"]:
        for name in ("labels", "Labels"):
            parts[places[-1]] = name
            if Path(*parts).is_dir():
                return Path(*parts)
    return folder


def _read_yaml(path: Path) -> Any:
    """Returns a YAML file with every value as text, so that a class may be named `no` or `1.0`."""
    import yaml

    try:
        return yaml.load(read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error


def parse_names(names: Any, where: object) -> Names:
    """Returns the classes by number, given a list or a mapping."""
    pairs = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(pairs, dict) or not all(str(key).isdecimal() for key in pairs):
        raise InputError(f"{where}: names must be a list, or map class numbers to names")
    named = {int(key): parse_name(name, f"{where}: class {key}") for key, name in pairs.items()}
    return dict(sorted(named.items()))


class NameLists:
    """Finds the list of class names that is nearest to a folder of labels."""

    def __init__(self, tree: Tree, settings: list[Settings]) -> None:
        self.settings = {found.file: found for found in settings}
        self.files = [*self.settings]
        for folder, names in tree.names.items():
            self.files += [folder / n for n in names if n in NAME_FILES or n.endswith(".names")]
        self._names: dict[Path, Names] = {}

    def nearest(self, folder: Path) -> Path | None:
        return self._best(self.files, folder)

    def nearest_above(self, folder: Path) -> Path | None:
        """Returns the nearest plain list in the folder, or in one that holds it."""
        plain = (file for file in self.files if file not in self.settings)
        return self._best([file for file in plain if folder.is_relative_to(file.parent)], folder)

    def _best(self, files: list[Path], folder: Path) -> Path | None:
        if not files:
            return None
        by_rank = defaultdict(list)
        for file in files:
            by_rank[self._rank(file, folder)].append(file)
        first, *others = by_rank[max(by_rank)]
        for other in others:
            if self.names(other) != self.names(first):
                raise InputError(
                    f"{folder}: its classes may be those of {first} or of {other}; "
                    "put the right list in it, as classes.txt"
                )
        return first

    def _rank(self, file: Path, folder: Path) -> tuple[int, ...]:
        return (
            shared_depth(file.parent, folder),
            -len(file.parts),
            file in self.settings,
            file.stem in ("data", "dataset", "classes", "obj"),
        )

    def names(self, file: Path | None) -> Names:
        if file is None:
            return {}
        if file in self.settings:
            return self.settings[file].names
        if file not in self._names:
            self._names[file] = parse_names([line for _, line in numbered_lines(file)], file)
        return self._names[file]
