"""A folder run's results so far, a line for each image, written as each is ready."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kerasrdd.boxes import Detections
from kerasrdd.errors import InputError
from kerasrdd.files import write_atomically
from kerasrdd.formats.objects import fields_of


class Journal:
    def __init__(self, output: Path, settings: object) -> None:
        self.path = Path(f"{os.path.abspath(output)}.partial.jsonl")
        self.settings = hashlib.sha256(repr(settings).encode()).hexdigest()[:16]

    def read(self) -> list[Detections]:
        # What follows the last line break was cut short as it was being written.
        *lines, _ = (self.path.read_bytes() if self.path.exists() else b"").split(b"\n")
        results = []
        with fields_of(self.path):
            for record in map(json.loads, lines):
                if record["settings"] != self.settings:
                    raise InputError(f"{self.path}: was begun with another model or other options")
                rows, classes = record["detections"], record["classes"]
                boxes, scores = ([row[key] for row in rows] for key in ("box", "score"))
                labels = [classes.index(row["class"]) for row in rows]
                results.append(Detections(boxes, scores, labels, classes, Path(record["image"])))  # type: ignore[arg-type]
        return results

    @contextmanager
    def open(self, earlier: Iterable[Detections]) -> Iterator[None]:
        write_atomically(self.path, "".join(map(self._line, earlier)))
        with self.path.open("a") as self.file:
            yield

    def add(self, found: Detections) -> None:
        self.file.write(self._line(found))
        self.file.flush()

    def _line(self, found: Detections) -> str:
        extras = {"classes": list(found.classes), "settings": self.settings}
        return json.dumps(found.to_dict() | extras) + "\n"
