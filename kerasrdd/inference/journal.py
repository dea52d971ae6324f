"""A folder run's results so far, a line for each image or frame, written as each is ready."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.formats.objects import fields_of

ENDED = b'{"ended": true}'  # the last line, once a run has tried every image and saved its output
WHOLE = b'{"whole": true}'  # follows a video's last frame


def key_of(path: Path | None) -> str:
    return os.path.abspath(path or "")


class Journal:
    """`settings` stands for whatever the results depend on.

    Attributes:
        spans: Where each finished image's or video's lines start and stop, by its `key_of`.
    """

    def __init__(self, output: Path, settings: str) -> None:
        self.path = Path(f"{os.path.abspath(output)}.partial.jsonl")
        self.settings = settings
        self.spans: dict[str, tuple[int, int]] = {}
        self.length = 0  # of what is worth keeping

    def is_of_interrupted_run(self) -> bool:
        last = ENDED
        for line, _ in self._lines():
            last = line
        return last != ENDED

    def take_up(self) -> None:
        """Keeps what an earlier run finished. A video that it stopped in is searched again."""
        key = ""
        with fields_of(self.path):
            for line, stop in self._lines():
                if line == ENDED:
                    break
                if line != WHOLE:
                    record = json.loads(line)
                    if record["settings"] != self.settings:
                        raise InputError(
                            f"{self.path}: was begun with another model or other options"
                        )
                    key = key_of(record["image"])
                    if "frame" in record:
                        continue
                self.spans[key], self.length = (self.length, stop), stop

    @contextmanager
    def open(self) -> Iterator[None]:
        with self.path.open("ab") as self.file:
            self.file.truncate(self.length)
            yield

    def add(self, results: Iterable[Detections]) -> None:
        """Keeps an image's result, or all of a video's frames; if they raise, none of them."""
        found = None
        try:
            for found in results:
                more = {"extra": list(found.extra), "classes": list(found.classes)}
                record = found.to_dict() | more | {"settings": self.settings}
                self.file.write(json.dumps(record).encode() + b"\n")
        except BaseException:
            self.file.truncate(self.length)
            raise
        if found is None:
            return
        if found.frame is not None:
            self.file.write(WHOLE + b"\n")
        stop = self.file.seek(0, os.SEEK_END)  # which flushes
        self.spans[key_of(found.path)], self.length = (self.length, stop), stop

    def results(self, key: str) -> Iterator[Detections]:
        start, stop = self.spans[key]
        for line, end in self._lines(start):
            if end > stop or line == WHOLE:
                return
            with fields_of(self.path):
                found = _detections(json.loads(line))
            yield found

    def mark_ended(self) -> None:
        with self.path.open("ab") as file:
            file.write(ENDED + b"\n")

    def _lines(self, start: int = 0) -> Iterator[tuple[bytes, int]]:
        """Yields each line with where it ends. One without a line break was cut short."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            end = file.seek(start)
            for line in file:
                end += len(line)
                if line.endswith(b"\n"):
                    yield line.strip(), end


def _detections(record: dict[str, Any]) -> Detections:
    rows, classes = record["detections"], record["classes"]

    def column(name: str) -> np.ndarray:
        return np.array([row[name] for row in rows], None if rows else int)

    return Detections(
        column("box"),
        column("score"),
        np.array([classes.index(row["class"]) for row in rows]),
        classes,
        Path(record["image"]),
        scales=tuple(record.get("scales", ())),
        frame=record.get("frame"),
        time=record.get("time"),
        extra={name: column(name) for name in record.get("extra", ())},
    )
