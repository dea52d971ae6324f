"""DOTA's label files: eight coordinates, a class and an optional difficult flag to a line."""

from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import numbered_lines
from kerasrdd.formats.objects import (
    LabelledObject,
    Notes,
    parse_name,
    parse_number,
    parse_numbers,
)

HEADERS = ("imagesource:", "gsd:")


def read(path: Path, image: Path | None, notes: Notes) -> list[LabelledObject]:
    objects = []
    for number, line in numbered_lines(path):
        if line.lower().startswith(HEADERS):
            continue
        where, fields = f"{path}: line {number}", line.split()
        if len(fields) < 9:
            raise InputError(f"{where}: expected eight coordinates and a class, between spaces")
        corners, words = parse_numbers(fields[:8], where), fields[8:]
        flag = words.pop() if len(words) > 1 and words[-1].replace(".", "").isdigit() else "0"
        objects.append(
            LabelledObject(
                parse_name(" ".join(words), where), corners, parse_number(flag, where) != 0
            )
        )
    return objects
