"""Times `detect` beside Ultralytics YOLO26n-OBB on one 1024 x 1024 JPEG, file to final boxes.

python benchmarks/detect.py --peer PEER_ENV/bin/python [--image IMAGE]

The peer lives in an environment of its own (`pip install ultralytics openvino`). It is built
offline from its own config, with random weights, so it has no boxes to post-process.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from timing import seconds

PRESET, SIDE, THREADS = "hisrdd_nano_hrsc2016", 1024, 2
ROUNDS, WARM_UP, CALLS = 3, 5, 30


def warm_call(side):
    """Returns the call to time. This runs in that side's own process."""
    if side == "ours":
        import kerasrdd

        model = kerasrdd.load(PRESET)
        return lambda: model.detect("scene.jpg", scale=1.0)

    import torch
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    if not Path("peer.pt").exists():
        YOLO("yolo26n-obb.yaml").save("peer.pt")
        YOLO("peer.pt").export(format="openvino", imgsz=SIDE)
    model = YOLO("peer.pt" if side == "pytorch" else "peer_openvino_model", task="obb")
    model.predict("scene.jpg", imgsz=SIDE, verbose=False)
    torch.set_num_threads(THREADS)  # its first call sets a count of its own
    return lambda: model.predict("scene.jpg", imgsz=SIDE, verbose=False)


def compare(peer, folder):
    environment = os.environ | {
        "OPENVINO_TELEMETRY_OPTOUT": "1",
        "OMP_NUM_THREADS": str(THREADS),
        "YOLO_OFFLINE": "1",
        "YOLO_AUTOINSTALL": "0",
        "YOLO_CONFIG_DIR": folder,
        "KERASRDD_CACHE": folder,
    }

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        return done.stdout

    pythons = {"ours": sys.executable, "pytorch": peer, "openvino": peer}
    ours, yolo = Path(sys.executable).with_name("kerasrdd"), Path(peer).with_name("yolo")
    commands = {  # both save a picture
        "our command": [ours, *f"detect scene.jpg --model {PRESET} --scale 1 --output out".split()],
        "yolo command": [yolo, *f"obb predict model=peer.pt source=scene.jpg imgsz={SIDE}".split()],
    }
    times = {name: [] for name in (*pythons, *commands)}
    for _ in range(ROUNDS):  # the sides take turns, so that a slow spell falls on each
        for side, python in pythons.items():
            output = run(python, os.path.abspath(__file__), "--time", side)
            times[side] += json.loads(output.splitlines()[-1])
        for name, command in commands.items():
            run(*command)
            times[name].append(seconds(run, *command))

    median = {name: 1e3 * statistics.median(values) for name, values in times.items()}
    print("| Peer | Ours, ms | Peer, ms | Ratio |")
    for us, them in (("ours", "pytorch"), ("ours", "openvino"), tuple(commands)):
        print(
            f"| {them} | {median[us]:.0f} | {median[them]:.0f} | {median[them] / median[us]:.2f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python that has Ultralytics")
    parser.add_argument("--image", help="resized to 1024 x 1024; by default a generated scene")
    parser.add_argument("--time", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time:
        call = warm_call(arguments.time)
        print(json.dumps([seconds(call) for _ in range(WARM_UP + CALLS)][WARM_UP:]))
        return
    if not arguments.peer:
        parser.error("--peer is required")

    from kerasrdd.data.generated import radar_scene

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    image = cv2.imread(arguments.image) if arguments.image else radar_scene(size=SIDE)[0]
    with tempfile.TemporaryDirectory() as folder:
        cv2.imwrite(f"{folder}/scene.jpg", cv2.resize(image, (SIDE, SIDE)))
        compare(os.path.abspath(arguments.peer), folder)


if __name__ == "__main__":
    main()
