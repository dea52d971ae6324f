"""Times the nano's training beside YOLO26n-OBB's `train`, on the same generated scenes.

python benchmarks/training.py --peer PEER_ENV/bin/python [--size 320] [--batch-size 8]

Each side decodes and augments as it does by default, and its second epoch is timed. Ours is timed
with TensorFlow's defaults, and with oneDNN on, as `kerasrdd train` has it. The input pipeline is
then timed alone, on one core.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import peer
from timing import seconds

STEPS = 20
PEER_FROZEN = 3  # its layers finer than stride 8, as ours are


def our_rate(size, batch_size):
    from device import fit_rate, nano

    import kerasrdd

    model = nano(size)
    tiles = kerasrdd.open_dataset(".", "train").pipeline(model, batch_size, augment=True)
    return batch_size * fit_rate(model, tiles.repeat(), STEPS)[0]


def pipeline_rate(size, batch_size):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    from device import nano

    import kerasrdd

    tiles = kerasrdd.open_dataset(".", "train").pipeline(nano(size), batch_size, augment=True)
    times = [seconds(list, tiles) for _ in range(6)]  # the first passes fill the cache
    return len(tiles) * batch_size / min(times)


OUR_SIDES = {"ours": our_rate, "onednn": our_rate, "pipeline": pipeline_rate}


def peer_rate(size, batch_size, frozen):
    import torch

    model, times = peer.yolo(), []
    model.add_callback("on_train_epoch_start", lambda _: torch.set_num_threads(peer.THREADS))
    model.add_callback("on_train_epoch_start", lambda _: times.append(time.perf_counter()))

    def stop(_):
        if len(times) == 2:
            print(json.dumps(STEPS * batch_size / (time.perf_counter() - times[1])), flush=True)
            os._exit(0)  # before it validates

    model.add_callback("on_train_epoch_end", stop)
    data = os.path.abspath("data.yaml")
    model.train(data=data, imgsz=size, batch=batch_size, freeze=frozen, val=False, plots=False)


def write_scenes(folder, size, count):
    import kerasrdd
    from kerasrdd.data.generated import radar_scene

    (folder / "images").mkdir()
    results, drawn = [], [radar_scene(4, size, seed) for seed in range(16)]
    for number in range(count):
        (image, boxes), path = drawn[number % 16], folder / f"images/{number}.jpg"
        cv2.imwrite(str(path), image)
        results.append(
            kerasrdd.Detections(boxes, [1] * 4, [0] * 4, ["ship"], path, None, (size, size))
        )
    kerasrdd.save_detections(results, folder, "yolo")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python that has Ultralytics")
    parser.add_argument("--size", type=int, default=320)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--time", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    size, batch_size = arguments.size, arguments.batch_size
    if arguments.time == "onednn":
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    if arguments.time in OUR_SIDES:
        print(json.dumps(OUR_SIDES[arguments.time](size, batch_size)))
    elif arguments.time:
        peer_rate(size, batch_size, PEER_FROZEN if arguments.time == "frozen" else None)
    else:
        peer.pin_cores()
        sides = dict.fromkeys(OUR_SIDES, sys.executable)
        if arguments.peer:
            sides |= dict.fromkeys(["shipped", "frozen"], os.path.abspath(arguments.peer))
        with tempfile.TemporaryDirectory() as folder:
            write_scenes(Path(folder), size, STEPS * batch_size)
            options = ("--size", str(size), "--batch-size", str(batch_size))
            for side, python in sides.items():
                rate = peer.run_side(folder, python, __file__, "--time", side, *options)
                print(f"{side}: {rate:.1f} images a second", flush=True)


if __name__ == "__main__":
    main()
