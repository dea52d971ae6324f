"""A folder run's results so far, a line for each image, written as each is ready."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.files import write_atomically
from kerasrdd.formats.objects import fields_of

ENDED = b'{"ended": true}'  # the last line, once a run has tried every image and saved its output


class Journal:
    """`settings` stands for whatever the results depend on."""

    def __init__(self, output: Path, settings: str) -> None:
        self.path = Path(f"{os.path.abspath(output)}.partial.jsonl")
        self.settings = settings

    def is_of_interrupted_run(self) -> bool:
        lines = self._lines()
        return bool(lines) and lines[-1] != ENDED

    def read(self) -> list[Detections]:
        results = []
        with fields_of(self.path):
            for record in (json.loads(line) for line in self._lines() if line != ENDED):
                if record["settings"] != self.settings:
                    raise InputError(f"{self.path}: was begun with another model or other options")
                rows, classes = record["detections"], record["classes"]
                boxes, scores = ([row[key] for row in rows] for key in ("box", "score"))
                labels = [classes.index(row["class"]) for row in rows]
                results.append(Detections(boxes, scores, labels, classes, Path(record["image"])))  # type: ignore[arg-type]
        return results

    @contextmanager
    def open(self, earlier: Iterable[Detections]) -> Iterator[None]:
        write_atomically(self.path, b"".join(map(self._line, earlier)))
        with self.path.open("ab") as self.file:
            yield

    def add(self, found: Detections) -> None:
        self.file.write(self._line(found))
        self.file.flush()

    def mark_ended(self) -> None:
        with self.path.open("ab") as file:
            file.write(ENDED + b"\n")

    def _lines(self) -> list[bytes]:
        # What follows the last line break was cut short as it was being written.
        *lines, _ = (self.path.read_bytes() if self.path.exists() else b"").split(b"\n")
        return [line.strip() for line in lines]

    def _line(self, found: Detections) -> bytes:
        extras = {"classes": list(found.classes), "settings": self.settings}
        return json.dumps(found.to_dict() | extras).encode() + b"\n"
