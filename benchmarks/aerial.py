"""Checks a model that finds its scale, at its default settings.

python benchmarks/aerial.py SCENES BACKGROUND [--model NAME] [--name ship]

It gives one class's F1 on the most crowded scene of the dataset SCENES, at three sizes; the false
boxes in a folder of images that hold no object; and what finding the scale costs on 1024 px of
that scene, from a JPEG file.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import cv2
import numpy as np
from timing import median_seconds

import kerasrdd

SIDE, REPEATS = 1024, 31


def f1_at(model, sample, name, zoom):
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    image = cv2.resize(sample.read(), None, fx=zoom, fy=zoom, interpolation=interpolation)
    resized = kerasrdd.make_dataset([image], [sample.corners * zoom], [[name] * len(sample.labels)])
    resized[0].difficult[:] = sample.difficult
    figures = kerasrdd.evaluate(model, resized)["per_class"][name]
    return statistics.harmonic_mean([figures["precision"], figures["recall"]])


def false_boxes_a_megapixel(model, folder):
    results = model.detect(folder)
    return sum(map(len, results)) / sum(np.prod(found.shape) / 1e6 for found in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes")
    parser.add_argument("background")
    parser.add_argument("--model", default=kerasrdd.presets.DEFAULT)
    parser.add_argument("--name", default="ship")
    arguments = parser.parse_args()
    model = kerasrdd.load(arguments.model)
    scenes = kerasrdd.open_dataset(arguments.scenes)
    scenes = scenes.renamed({arguments.name: arguments.name}, keep_others=False)
    sample = max(scenes, key=lambda scene: len(scene.labels))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "part.jpg")
        cv2.imwrite(str(path), sample.read()[:SIDE, :SIDE, ::-1])
        found = median_seconds(model.detect, path, repeats=REPEATS)
        given = median_seconds(lambda: model.detect(path, scale=1.0), repeats=REPEATS)
        scales = model.detect(path).scales
    print(f"| Scales {scales}: {1e3 * found:.0f} ms | Scale 1: {1e3 * given:.0f} ms |")
    for zoom in (0.5, 1, 2):
        print(f"| F1 at {zoom} of its size | {f1_at(model, sample, arguments.name, zoom):.3f} |")
    false_boxes = false_boxes_a_megapixel(model, arguments.background)
    print(f"| False boxes a megapixel | {false_boxes:.2f} |")


if __name__ == "__main__":
    main()
