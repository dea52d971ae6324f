"""Times prediction beside Ultralytics YOLO26n-OBB, on JPEGs of 1024 x 1024, file to final boxes.

python benchmarks/detect.py --peer PEER_ENV/bin/python [--image IMAGE] [--model MODEL]

The peer lives in an environment of its own (`pip install ultralytics openvino nncf`).
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import peer
from timing import seconds

SIDE, ROUNDS, WARM_UP, CALLS, BATCH = 1024, 3, 3, 15, 16


def time_side(side, name):
    """Returns each stage's seconds. This runs in that side's own process."""
    started = time.perf_counter()
    if side == "ours":
        import kerasrdd.models

        imported = time.perf_counter()
        model = kerasrdd.load(name)

        def detect(source, scale=1.0, full_precision=False):
            return model.detect(source, scale=scale, full_precision=full_precision)

    else:
        import torch
        from ultralytics import YOLO

        imported = time.perf_counter()
        exported = side != "pytorch"
        model = YOLO(peer.yolo(SIDE, side == "int8"), task="obb") if exported else peer.yolo()

        def detect(source):
            return model.predict(source, imgsz=SIDE, verbose=False)

    times = {"import": [imported - started], "load": [time.perf_counter() - imported]}
    times["first"] = [seconds(detect, "scene.jpg")]
    if side != "ours":
        torch.set_num_threads(peer.THREADS)  # its first call sets a count of its own
    times["warm"] = [seconds(detect, "scene.jpg") for _ in range(WARM_UP + CALLS)][WARM_UP:]
    files = sorted(map(str, Path("many").iterdir())) if side == "ours" else "many"
    times["batch"] = [seconds(detect, files) / BATCH]
    if side == "ours":
        times["default"] = [seconds(detect, "scene.jpg", None) for _ in range(CALLS)]
        times["float32"] = [seconds(detect, "scene.jpg", 1.0, True) for _ in range(CALLS)]
    return times


def compare(python, model, folder):
    pythons = {"ours": sys.executable, "pytorch": python, "openvino": python, "int8": python}
    ours, yolo = Path(sys.executable).with_name("kerasrdd"), Path(python).with_name("yolo")
    commands = {  # both save a picture
        "ours": [ours, "detect", "scene.jpg", "--model", model, "--scale", "1", "--output", "out"],
        "pytorch": [yolo, *f"obb predict model=peer.pt source=scene.jpg imgsz={SIDE}".split()],
    }
    our_script = f"import kerasrdd; kerasrdd.detect('scene.jpg', {model!r}, scale=1.0)"
    peer_script = f"from ultralytics import YOLO; YOLO({{!r}}, 'obb')('scene.jpg', imgsz={SIDE})"
    scripts = {  # from a new process to its first boxes
        "ours": [sys.executable, "-c", our_script],
        "pytorch": [python, "-c", peer_script.format("peer.pt")],
        "openvino": [python, "-c", peer_script.format(f"peer{SIDE}_openvino_model")],
    }
    peer.run(folder, python, __file__, "--time", "exporting")
    for command in commands.values():
        peer.run(folder, *command)
    times = defaultdict(list)
    for _ in range(ROUNDS):  # the sides take turns, so that a slow spell falls on each
        for side, python in pythons.items():
            stages = peer.run_side(folder, python, __file__, "--time", side, "--model", model)
            for stage, values in stages.items():
                times[side, stage] += values
        for side, command in commands.items():
            times[side, "command"].append(seconds(peer.run, folder, *command))
        for side, script in scripts.items():
            times[side, "script"].append(seconds(peer.run, folder, *script))

    ms = {key: 1e3 * statistics.median(values) for key, values in times.items()}
    for side, stage in ms:
        if side != "ours":
            peer.row(f"{stage}, beside {side}", ms["ours", stage], ms[side, stage], "ms")
    peer.row("at the model's own scale", ms["ours", "default"], ms["openvino", "warm"], "ms")
    peer.row("with full_precision", ms["ours", "float32"], ms["openvino", "warm"], "ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python that has Ultralytics")
    parser.add_argument("--image", help="resized to 1024 x 1024; by default a generated scene")
    parser.add_argument("--model", default="hisrdd_nano_aerial")
    parser.add_argument("--time", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time == "exporting":
        peer.yolo(SIDE)
        peer.yolo(SIDE, int8=True)
        return
    if arguments.time:
        print(json.dumps(time_side(arguments.time, arguments.model)))
        return
    if not arguments.peer:
        parser.error("--peer is required")

    from kerasrdd.data.generated import radar_scene

    peer.pin_cores()
    image = cv2.imread(arguments.image) if arguments.image else radar_scene(size=SIDE)[0]
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/many")
        for name in ("scene", *(f"many/{number}" for number in range(BATCH))):
            cv2.imwrite(f"{folder}/{name}.jpg", cv2.resize(image, (SIDE, SIDE)))
        settings = {"path": folder, "train": "many", "val": "many", "names": ["object"]}
        Path(folder, "calibration.yaml").write_text(json.dumps(settings))
        compare(os.path.abspath(arguments.peer), arguments.model, folder)


if __name__ == "__main__":
    main()
