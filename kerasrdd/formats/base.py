"""What a label format provides, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.formats.common.outlines import is_upright
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.objects import LABEL_ERRORS, LabelledObject, as_input_error
from kerasrdd.formats.results import Rows
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.imagery.georeference import Georeference

Boxes = str | None  # "oriented" or "upright"
Shape = tuple[int, int]  # height and width


@dataclass
class Reading:
    """One pass over a dataset's labels: what is asked for, and what the readers noticed.

    Attributes:
        lenient: Whether a bad label is a listed problem, and not an error.
        dialects: The more exact names of the formats that were met, such as `ssdd`.
        faults: Those of the problems that would have been errors.
    """

    boxes: Boxes = None
    lenient: bool = False
    dialects: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    faults: list[InputError] = field(default_factory=list)

    def reject(self, error: InputError) -> None:
        if not self.lenient:
            raise error
        self.problems.append(str(error))
        self.faults.append(error)

    def replay(self, earlier: Reading) -> None:
        """Takes up what a lenient reading noticed, as if it were noticed now."""
        if earlier.faults and not self.lenient:
            raise earlier.faults[0]
        self.problems += earlier.problems
        self.faults += earlier.faults

    def skip(self, where: str, shape: object) -> None:
        self.problems.append(f"{where}: left out, as a {str(shape)[:40]} has no box")

    def each[Row, Result](
        self,
        prefix: str,
        rows: Iterable[tuple[Any, Row]],
        read: Callable[[Row, str], Result | None],
    ) -> list[Result]:
        """Returns `read(row, where)` for numbered rows, so that one bad row hides no other.

        `where` is `prefix` and the row's number. A row that gives None is passed over.
        """
        results = []
        for number, row in rows:
            where = f"{prefix} {number}"
            try:
                if (result := read(row, where)) is not None:
                    results.append(result)
            except LABEL_ERRORS as error:
                self.reject(as_input_error(error, where))
        return results


def leniently[Row](read: Callable[[Reading], list[Row]]) -> tuple[list[Row], Reading]:
    """Reads ahead of need. The faults matter only once `Reading.replay` is given them."""
    reading = Reading(lenient=True)
    try:
        return read(reading), reading
    except InputError as error:
        reading.reject(error)
        return [], reading


class Contents(NamedTuple):
    """What a label file says of one image.

    Attributes:
        stated_shape: The size of image that the labels were drawn on, which is checked.
        image: The image, if the label file holds it or knows better where it is.
    """

    objects: list[LabelledObject]
    stated_shape: Sequence[float] | None = None
    image: Path | np.ndarray | None = None


class Item(NamedTuple):
    """An image whose labels have not been read yet. Without a `label_file`, nobody labelled it."""

    name: str
    image: Path | None
    label_file: Path | None
    splits: frozenset[str]
    read: Callable[[Reading], Contents]


class LabelledImage(NamedTuple):
    """An image whose labels have been read, and are in its own pixels."""

    name: str
    image: Path | np.ndarray | None
    objects: list[LabelledObject]
    splits: frozenset[str] = frozenset()
    labelled: bool = True


class Source(ABC):
    """Labels in one format that belong together.

    Attributes:
        place: The file or folder that messages name.
        classes: The classes in their order, where the format lists them.
        declares_splits: Whether its splits outrank the lists in an `ImageSets` folder.
        whole_names: Names that stand for every image, though they are no splits.
    """

    format: str
    place: Path
    splits: Collection[str]
    classes: Sequence[str] = ()
    declares_splits = True
    whole_names: Collection[str] = ()

    @abstractmethod
    def items(self, splits: Collection[str], reading: Reading) -> list[Item]:
        """Returns the images of these splits, or every image if none is named."""

    def truth(self, images: Sequence[LabelledImage]) -> Any:
        """Returns what the format's own way of scoring needs, for the items last returned."""
        return None


class DraftImage(NamedTuple):
    """An image whose labels are to be written.

    Attributes:
        stem: Names its label file. No other image has it, and it may have folders.
        file_name: The image, as seen from its split's folder of images.
        path: Where the image is, or will be.
    """

    stem: str
    file_name: str
    path: Path | None
    shape: Shape | None
    objects: list[LabelledObject]
    split: str = ""
    labelled: bool = True
    georeference: Georeference | None = None

    def file_in(self, folder: str, suffix: str) -> str:
        """Returns the path of its label file: in `folder`, then in its split's, if it has one."""
        return "/".join(filter(None, (folder, self.split, self.stem + suffix)))

    def known_shape(self) -> Shape:
        if self.shape is None:
            raise InputError(f"{self.stem}: this format needs the image, or its `shape`")
        return self.shape


@dataclass
class Draft:
    """Labels to write in `folder`.

    Attributes:
        detections: The results that the images were drafted from, unless they are a dataset's.
        losses: What the format can't hold. Writers add to it.
    """

    folder: Path
    images: list[DraftImage]
    classes: list[str]
    detections: Sequence[ImageBoxes] | None = None
    losses: list[str] = field(default_factory=list)

    @property
    def detected(self) -> bool:
        return self.detections is not None

    def labelled_images(self) -> list[DraftImage]:
        return [image for image in self.images if image.labelled]

    def note_unlabelled(self) -> None:
        """For a format that can't tell an image with no objects from one that nobody labelled."""
        if count := len(self.images) - len(self.labelled_images()):
            self.losses.append(
                f"{count} image(s) that had no labels are now labelled as background"
            )

    def is_upright(self) -> bool:
        return all(is_upright(found.corners) for image in self.images for found in image.objects)

    def by_split(self) -> dict[str, list[DraftImage]]:
        groups: dict[str, list[DraftImage]] = {}
        for image in self.images:
            groups.setdefault(image.split, []).append(image)
        return groups or {"": []}


Reader = Callable[[Path, Path | None, Reading], Contents]  # a label file, its image, the reading


@dataclass(frozen=True)
class ResultFormat:
    """How detections are written: as one file, as a folder, or as either.

    Attributes:
        write: Returns texts by their paths within a folder. The first is the one file's.
        ending: That of the one file, if there can be one.
        patterns: Match every file that may be written in a folder, if there can be one.
        read: Reads back what has scores.
        write_file: In place of `write`, takes results as they come to a new file.
        companions: The endings of the files that it may write beside that one.
        holds_frames: Whether it tells a video's frames apart.
        is_layer: Whether it is one map of all the images, with each object once.
    """

    write: Callable[[Draft], dict[str, str]] | None = None
    ending: str = ""
    patterns: tuple[str, ...] = ()
    read: Callable[[Path, list[str]], Rows] | None = None
    write_file: Callable[[Iterable[ImageBoxes], Path], None] | None = None
    companions: tuple[str, ...] = ()
    holds_frames: bool = False
    is_layer: bool = False


@dataclass(frozen=True)
class Format:
    """A row of the table.

    Attributes:
        suffixes: The endings of its files.
        recognise: Says whether a file is in this format, given its path and its first bytes.
        read: For a format with a file for each image, reads one. Such files have the first suffix.
        open: Makes sources of the files that were recognised. Without it, `read` is enough.
        holds_detections: Says whether a file holds a model's guesses, and not labels.
        write: Returns the texts of a draft's label files, by their paths within its folder.
        results: How detections are written, if not by `write` as a file for each image.
        image_folder: Where a saved dataset's images go. Without `{split}`, splits are lists.
        dialects: Other names that it is reported under, and answers to.
    """

    name: str
    suffixes: tuple[str, ...]
    recognise: Callable[[Path, bytes], bool]
    read: Reader | None = None
    open: Callable[[Tree, list[Path]], Sequence[Source]] | None = None
    holds_detections: Callable[[Path], bool] | None = None
    write: Callable[[Draft], dict[str, str]] | None = None
    results: ResultFormat | None = None
    image_folder: str = "images/{split}"
    dialects: tuple[str, ...] = ()

    def is_per_image(self, suffix: str) -> bool:
        """Whether its files of this suffix are one for each image."""
        return self.read is not None and suffix == self.suffixes[0]
