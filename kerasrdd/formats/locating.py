"""Finds the images that a label file names, perhaps by their paths on another machine."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from kerasrdd.files import list_files
from kerasrdd.imagery.images import IMAGE_SUFFIXES


def parts_of(written: str) -> tuple[str, ...]:
    """Returns a path's names, whichever system wrote it."""
    parts = PurePosixPath(written.strip().replace("\\", "/")).parts
    return tuple(part for part in parts if part not in ("/", "//", "..") and part[-1] != ":")


class ImageFinder:
    def __init__(self, labels: Path, split: str) -> None:
        in_subfolder = labels.parent.name.lower() == "annotations"
        self.base = base = labels.parent.parent if in_subfolder else labels.parent
        homes = (base / split, base / "images" / split, base / "images", base)
        self.homes = [home for home in homes if home.is_dir()]

    def find(self, written: str) -> Path | None:
        """Looks in the usual folders, then for the one image nearby whose path ends most alike."""
        text = written.replace("\\", "/")
        if path := next((home / text for home in self.homes if (home / text).is_file()), None):
            return path
        parts = parts_of(written) or ("",)
        alike = self._by_name.get(parts[-1].lower(), [])
        for count in range(2, len(parts) + 1):
            if len(alike) > 1:
                alike = [path for path in alike if path.parts[-count:] == parts[-count:]]
        if len(alike) > 1:
            alike = [path for path in alike if path.is_relative_to(self.homes[0])]
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in list_files(self.base, IMAGE_SUFFIXES):
            index[path.name.lower()].append(path)
            index[path.stem.lower()].append(path)
        return index
