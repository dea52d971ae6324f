"""Writes a folder of label files, in place of an earlier run's."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from kerasrdd.detections import Detections
from kerasrdd.stamps import check_replaceable, is_ours, remove_stamped, write_stamped


class FolderFormat(NamedTuple):
    """A format of several files.

    Attributes:
        contents: Returns the files' contents, by their paths within the folder.
        patterns: Match every file that the format may write there.
    """

    contents: Callable[[Sequence[Detections]], dict[str, str]]
    patterns: tuple[str, ...]

    def files_in(self, folder: Path) -> list[Path]:
        return sorted(file for pattern in self.patterns for file in folder.glob(pattern))

    def check(self, folder: Path, overwrite: bool) -> None:
        """Raises if the folder holds labels that someone made or corrected."""
        for file in self.files_in(folder):
            # An emptied label file says that its image holds no object.
            check_replaceable(file, overwrite, even_if_empty=True)

    def write(
        self, results: Sequence[Detections], folder: Path, overwrite: bool, settings: str
    ) -> None:
        """Removes our own files that are not written again, but never a user's."""
        self.check(folder, overwrite)
        files = {folder / name: content for name, content in self.contents(results).items()}
        for file in files:  # the patterns don't reach into a linked folder
            check_replaceable(file, overwrite, even_if_empty=True)
        # First, since a name that differs in case alone may be the same file.
        for file in self.files_in(folder):
            if file not in files and is_ours(file):
                remove_stamped(file)
        for file, content in files.items():
            write_stamped(file, content, settings)
