"""Reports the whole process's peak memory as a model of many classes searches a generated scene.

python benchmarks/many_classes.py
"""

import resource
import sys

import numpy as np

import kerasrdd
from kerasrdd.data.generated import radar_scene

CLASSES, SIDE, REPEATS = 1000, 600, 4


def main():
    model = kerasrdd.load("hisrdd_nano_ssdd", classes=["ship", *map(str, range(1, CLASSES))])
    scene = np.tile(radar_scene(4, SIDE)[0], (REPEATS, REPEATS, 1))
    found = model.detect(scene)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"| {CLASSES} classes, {SIDE * REPEATS} px | {len(found)} boxes | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
