"""Reads DOTA Task 1 results: a file for each class; an image, a score and corners to a line."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from kerasrdd.data import Dataset
from kerasrdd.data.images import list_files
from kerasrdd.data.sample import as_quadrilaterals, parse_number
from kerasrdd.errors import InputError
from kerasrdd.evaluation.results import Found, Results
from kerasrdd.files import numbered_lines

PREFIX = "task1_"


def read_results(path: Path, dataset: Dataset) -> Results:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = list_files(path, (".txt",)) if path.is_dir() else [path]
    files = [file for file in files if file.name.lower().startswith(PREFIX)]
    classes = [file.stem[len(PREFIX) :] for file in files]
    if not files or len(set(classes)) < len(classes):
        raise InputError(f"{path}: expected one file for each class, named Task1_<class>.txt")
    rows, images = defaultdict(list), {sample.name for sample in dataset}
    for label, file in enumerate(files):
        for number, line in numbered_lines(file):
            where, (image, *fields) = f"{file}: line {number}", line.rsplit(None, 9)
            if len(fields) != 9:
                raise InputError(f"{where}: expected an image, a score and eight coordinates")
            if image not in images:
                raise InputError(f"{where}: the split has no image named {image[:80]!r}")
            rows[image].append([label, *(parse_number(field, where) for field in fields)])
    by_image = {}
    for image, found in rows.items():
        labels, scores = np.array(found)[:, :2].T
        corners = as_quadrilaterals([row[2:] for row in found])
        by_image[image] = Found(corners, scores, labels.astype(int))
    return Results(classes, by_image)
