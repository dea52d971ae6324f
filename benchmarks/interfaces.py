"""Times what has no peer: the quick commands, each preset, a crowded scene and each export.

python benchmarks/interfaces.py [--exports]

The scenes are generated.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import peer
from timing import median_seconds, seconds

import kerasrdd
from kerasrdd.data.generated import radar_scene

MODEL = "hisrdd_nano_ssdd"


def report(job, spent):
    print(f"| {job} | {1e3 * spent:.1f} ms |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exports", action="store_true", help="time these too; takes minutes")
    exports = parser.parse_args().exports
    peer.pin_cores()
    with tempfile.TemporaryDirectory() as folder:
        for command in ("-c 'import kerasrdd'", "-m kerasrdd --help", "-m kerasrdd presets"):
            words = shlex.split(command)
            report(command, median_seconds(peer.run, folder, sys.executable, *words, repeats=3))
        scene, file = np.tile(radar_scene(16, 512)[0], (10, 10, 1)), Path(folder, "scene.jpg")
        cv2.imwrite(str(file), scene[:1024, :1024])
        for name in kerasrdd.presets.names():
            report(f"{name}, 1024 px", median_seconds(kerasrdd.load(name).detect, file, repeats=51))
        model = kerasrdd.load(MODEL)
        for side, repeats in ((256, 51), (5120, 3)):
            image = scene[:side, :side].copy()
            job = f"{side} px array, {len(model.detect(image))} ships found"
            report(job, median_seconds(model.detect, image, repeats=repeats))
        for name in ("a.onnx", "a.xml", "a.tflite", "saved") if exports else ():
            report(f"export to {name}", seconds(model.export, Path(folder, name)))


if __name__ == "__main__":
    main()
