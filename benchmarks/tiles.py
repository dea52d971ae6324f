"""Times the making of training tiles by threads and by processes, from generated scenes.

python benchmarks/tiles.py [--size 256] [--batch-size 32]
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from timing import seconds

import kerasrdd
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.data.generated import radar_scene
from kerasrdd.data.tile_processes import BatchesInProcesses

SCENES, SCENE_SIZE, TILES = 16, 512, 3200


def tiles_a_second(batches, threads, batch_size):
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(batches.batch, range(4 * threads)))  # fills the caches
        spent = seconds(lambda: sum(1 for _ in pool.map(batches.batch, range(TILES // batch_size))))
    return TILES / spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--batch-size", type=int, default=32)
    arguments = parser.parse_args()
    images, boxes = zip(*(radar_scene(12, SCENE_SIZE, seed) for seed in range(SCENES)), strict=True)
    dataset = kerasrdd.make_dataset(images, boxes, [["ship"] * 12] * SCENES)
    record = kerasrdd.Record(("ship",), tile_size=arguments.size)
    model = SimpleNamespace(record=record, anchors=HISRDDAnchors((8,), ((4, 4),)))
    batches = dataset.batches(model, arguments.batch_size, augment=True, seed=0)
    for count in sorted({1, os.cpu_count()}):
        by_threads = tiles_a_second(batches, count, arguments.batch_size)
        shared_out = BatchesInProcesses(batches, count)
        by_processes = tiles_a_second(shared_out, 2 * count, arguments.batch_size)
        print(f"| {count} | threads: {by_threads:.0f} a second | processes: {by_processes:.0f} |")


if __name__ == "__main__":
    main()
