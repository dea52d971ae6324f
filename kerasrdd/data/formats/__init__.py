"""A reader for each label format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kerasrdd.data.formats import dota, hrsc2016, ssdd, voc
from kerasrdd.data.sample import LabelledObject


@dataclass(frozen=True)
class Format:
    """A format with a label file for each image, in a folder of a known name."""

    name: str
    folder: str
    suffix: str
    recognises: Callable[[Path], bool | None]  # None where a file does not tell
    read: Callable[[Path], list[LabelledObject]]


FORMATS = (
    Format("hrsc2016", "annotations", ".xml", hrsc2016.recognises, hrsc2016.read),
    Format("ssdd", "annotations", ".xml", ssdd.recognises, ssdd.read),
    Format("voc", "annotations", ".xml", voc.recognises, voc.read),
    Format("dota", "labeltxt", ".txt", lambda path: True, dota.read),
)
