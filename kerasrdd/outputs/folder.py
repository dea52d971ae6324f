"""Writes a folder of label files, in place of an earlier run's."""

from pathlib import Path
from typing import NamedTuple

from kerasrdd.formats.base import ResultFormat
from kerasrdd.formats.survey import format_of_file
from kerasrdd.formats.table import FORMATS
from kerasrdd.stamps import check_replaceable, is_ours, remove_stamped, write_stamped


class FolderFormat(NamedTuple):
    """A format that can be a folder of files."""

    name: str
    format: ResultFormat

    @property
    def has_file_for_each_image(self) -> bool:
        return FORMATS[self.name].results is None

    def is_one_file(self, path: Path) -> bool:
        """Whether an output is named as the format's one file, such as `labels.xml`."""
        ending = self.format.ending
        return bool(ending) and path.name.lower().endswith(ending) and not path.is_dir()

    def files_in(self, folder: Path) -> list[Path]:
        """Returns the format's files. It may share a folder, and an ending, with other files."""
        if folder.is_file():
            return [folder]
        files = sorted(file for pattern in self.format.patterns for file in folder.glob(pattern))
        if not self.has_file_for_each_image:
            return files
        return [f for f in files if f.is_file() and format_of_file(f) is FORMATS[self.name]]

    def check(self, folder: Path, overwrite: bool) -> None:
        """Raises if the folder holds labels that someone made or corrected."""
        for file in self.files_in(folder):
            # An emptied label file says that its image holds no object.
            check_replaceable(file, overwrite, even_if_empty=True)

    def write(self, texts: dict[str, str], folder: Path, overwrite: bool, settings: str) -> None:
        """Removes our own files that are not written again, but never a user's."""
        self.check(folder, overwrite)
        files = {folder / name: text for name, text in texts.items()}
        for file in files:  # the patterns don't reach into a linked folder
            check_replaceable(file, overwrite, even_if_empty=True)
        # First, since a name that differs in case alone may be the same file.
        for file in self.files_in(folder):
            if file not in files and is_ours(file):
                remove_stamped(file)
        for file, text in files.items():
            write_stamped(file, text, settings)
