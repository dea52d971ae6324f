"""Pairs the images that a result file names with a dataset's."""

from collections import defaultdict
from pathlib import Path

from kerasrdd.boxes.scored import ScoredBoxes, concatenate
from kerasrdd.data import Dataset
from kerasrdd.errors import InputError
from kerasrdd.evaluation.reading import read_result_file
from kerasrdd.evaluation.results import Results, from_quadrilaterals
from kerasrdd.formats.common.locating import parts_of
from kerasrdd.formats.common.naming import from_column


def read_results(path: Path, dataset: Dataset) -> Results:
    """An image may be named as its sample is, or by any ending of its path."""
    file, names = read_result_file(path), {sample.name for sample in dataset}
    by_stem = defaultdict(list)
    for sample in dataset:
        by_stem[sample.path.stem if sample.path else sample.name].append(sample)
    # Another program's DOTA file names `a%20b.png` as it is, which we read as `a b`.
    for stem, samples in list(by_stem.items()):
        by_stem.setdefault(from_column(stem), samples)
    by_image: dict[str, ScoredBoxes] = {}
    for entry, rows in file.by_image.items():
        image = entry.name
        *folders, last = parts_of(image) or ("",)
        alike = by_stem.get(last) or by_stem.get(Path(last).stem, [])
        for depth, folder in enumerate(reversed(folders), start=2):
            if len(alike) > 1:
                alike = [s for s in alike if s.path and s.path.parts[-depth:][0] == folder]
        if image not in names and len(alike) != 1:
            amount = "several images" if alike else "no image"
            where = next((row.where for row in rows), path)
            raise InputError(f"{where}: the split has {amount} named {image[:200]!r}")
        name = image if image in names else alike[0].name
        found = from_quadrilaterals(*file.arrays(entry))
        if name in by_image:
            found = concatenate([by_image[name], found])
        by_image[name] = found
    return Results(file.classes, by_image)
