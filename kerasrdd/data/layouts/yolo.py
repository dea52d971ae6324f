"""YOLO: a YAML file names the classes, and each split's folders or lists of images."""

import os
from pathlib import Path
from typing import Any

from kerasrdd.data.assembly import assemble
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts.base import Layout, Pair
from kerasrdd.errors import InputError
from kerasrdd.files import list_files, numbered_lines, read_text, walk
from kerasrdd.formats import yolo
from kerasrdd.formats.locating import parts_of
from kerasrdd.formats.splits import USUAL_SPLITS
from kerasrdd.formats.tree import Tree
from kerasrdd.imagery.images import IMAGE_SUFFIXES


class YoloLayout(Layout):
    @classmethod
    def find(cls, tree: Tree) -> "YoloLayout | None":
        for depth in (0, 1):
            files = [
                f for f in tree.files_near((".yaml", ".yml"), depth) if "names" in read_text(f)
            ]
            files = [file for file in files if _names_splits(yolo.read_settings(file))]
            if files:
                return cls(tree.root, files)
        return None

    def __init__(self, root: Path, files: list[Path]) -> None:
        usual = [file for file in files if file.stem in ("data", "dataset")]
        if len(usual or files) > 1:
            raise InputError(f"{root}: name one of {', '.join(file.name for file in files)}")
        self.file = (usual or files)[0]
        self.root, self.settings = self.file.parent, yolo.read_settings(self.file)
        if not _names_splits(self.settings):
            raise InputError(f"{self.file}: needs `names`, and `train`, `val` or `test`")
        names = yolo.parse_names(self.settings["names"], self.file)
        self.reader = yolo.Reader(names, "kpt_shape" in self.settings)
        self.sources: dict[str, list[Path]] = {}
        self.absent: list[str] = []
        for split in USUAL_SPLITS:
            written = self.settings.get(split) or []
            written = [written] if isinstance(written, str) else written
            if not all(isinstance(entry, str) for entry in written):
                raise InputError(f"{self.file}: {split} must be a path, or a list of paths")
            found = {entry: self._locate(entry) for entry in written if entry not in ("null", "~")}
            if lost := [entry for entry, path in found.items() if path is None]:
                # Roboflow's exports name a test folder even where there is none.
                self.absent.append(f"{self.file}: {split} is {lost[0]!r}, which can't be found")
                if split != "test":
                    raise InputError(self.absent[-1])
            elif found:
                self.sources[split] = [path for path in found.values() if path]
        self.splits = sorted(self.sources)

    def read(self, splits: list[str]) -> Dataset:
        self.notes.problems += self.absent
        sources = dict.fromkeys(s for split in splits or self.splits for s in self.sources[split])
        pairs = dict.fromkeys(pair for source in sources for pair in self._pairs(source))
        named = (((labels or image or self.root).stem, (labels, image)) for labels, image in pairs)
        entries = self.entries(named, self.reader)
        kind = "yolo-obb" if self.notes.formats else "yolo"
        return assemble(entries, kind, list(self.reader.names.values()))

    def _pairs(self, source: Path) -> list[Pair]:
        if source.is_file():
            images = [self._listed(source, *line) for line in numbered_lines(source)]
            homes = {folder: _labels_of(folder) for folder in {image.parent for image in images}}
            labels = (homes[image.parent] / f"{image.stem}.txt" for image in images)
            return [(a if a.is_file() else None, b) for a, b in zip(labels, images, strict=True)]
        pairs: list[Pair] = []
        for folder, names in walk(source):
            images = [folder / name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
            home = _labels_of(folder)
            if folder == home and not images:
                continue
            texts = {
                name[:-4]: home / name
                for name in sorted(os.listdir(home))
                if name.lower().endswith(".txt") and name[0] != "." and name not in yolo.NAME_FILES
            }
            stems = [image.stem for image in images]
            pairs += zip(map(texts.get, stems), images, strict=True)
            if folder != home:
                pairs += [(texts[stem], None) for stem in sorted(texts.keys() - set(stems))]
        if (
            not any(labels for labels, _ in pairs)
            and pairs
            and not list_files(self.root, (".txt",))
        ):
            raise InputError(f"{source}: found no label files beside it, or in a labels folder")
        return pairs

    def _listed(self, file: Path, number: int, line: str) -> Path:
        path = self._locate(line, file.parent)
        if path is None or not path.is_file():
            raise InputError(f"{file}: line {number}: no image {line[:200]!r}")
        return path

    def _locate(self, written: str, beside: Path | None = None) -> Path | None:
        """Prefers what lies with the YAML file, whose paths may be those of another copy."""
        parts, base = parts_of(written), self.settings.get("path")
        bases = [self.root, *([beside] if beside else [])]
        if isinstance(base, str) and base:
            bases.insert(
                0 if not Path(base).is_absolute() and ".." not in base else 1, self.root / base
            )
        # A bare `images` is too weak a likeness to go by.
        shortest = 2 if len(parts) > 1 and parts[-1].lower() == "images" else min(len(parts), 1)
        endings = [parts[start:] for start in range(len(parts) - shortest + 1)]
        literal = [home / written.strip().replace("\\", "/") for home in bases]
        guesses = [home.joinpath(*ending) for ending in endings[:1] for home in bases]
        guesses += [self.root.joinpath(*ending) for ending in endings[1:] if len(ending) > 1]
        guesses += [*literal, self.root.joinpath(*endings[-1])]
        return next((path for path in guesses if os.path.exists(path)), None)


def _names_splits(settings: Any) -> bool:
    keys = settings.keys() if isinstance(settings, dict) else set()
    return "names" in keys and bool(keys & set(USUAL_SPLITS))


def _labels_of(folder: Path) -> Path:
    """Returns the folder with `labels` for its last `images`; or, if there is none, itself."""
    parts = list(folder.parts)
    if places := [i for i, part in enumerate(parts) if part.lower() == "images"]:
        for name in ("labels", "Labels"):
            parts[places[-1]] = name
            if Path(*parts).is_dir():
                return Path(*parts)
    return folder
