"""Times `kerasrdd detect --scheduler` on one and on two Dask workers of one core each.

python benchmarks/cluster.py IMAGE [--images 500] [--side 20000]

The images are crops of IMAGE, 1024 px a side, and the scene repeats it. The scheduler and the
command share the workers' cores. A last run of each kills a worker part of the way through.
Linux only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import cv2
import numpy as np
import peer
from area import write_scene
from distributed import Client, LocalCluster
from timing import seconds

from kerasrdd.imagery.opening import open_scene

SIDE, KILLED_AFTER = 1024, 0.4  # a share of the time that two workers took


def write_crops(image, count, folder):
    folder.mkdir()
    corners = np.random.default_rng(0).integers(0, np.subtract(image.shape[:2], SIDE), (count, 2))
    for number, (top, left) in enumerate(corners):
        crop = image[top : top + SIDE, left : left + SIDE, ::-1]
        cv2.imwrite(str(folder / f"{number:04}.jpg"), crop)


def start_worker(address, core):
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
    options = ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
    command = ["taskset", "--cpu-list", str(core), *worker, *options]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def detect(folder, source, *options):
    """Returns the seconds, and the output."""
    command = [sys.executable, "-m", "kerasrdd", "detect", source, "--scale", "1", *options]
    spent = seconds(peer.run, folder, *command, "--output", "found.csv")
    return spent, (folder / "found.csv").read_text()


def compare(folder, source, client):
    address, workers = client.scheduler.address, []
    alone_seconds, alone = detect(folder, source)
    print(f"| {source}, one process | {alone_seconds:.1f} s | {alone.count(chr(10)) - 1} boxes |")
    try:
        for core in sorted(os.sched_getaffinity(0)):
            workers.append(start_worker(address, core))
            client.wait_for_workers(len(workers))
            spent, found = detect(folder, source, "--scheduler", address)
            print(f"| {len(workers)} worker(s) | {spent:.1f} s | the same: {found == alone} |")
        threading.Timer(KILLED_AFTER * spent, workers[0].kill).start()
        spent, found = detect(folder, source, "--scheduler", address)
        print(f"| one killed | {spent:.1f} s | the same: {found == alone} |", flush=True)
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", help="over 1024 px a side")
    parser.add_argument("--images", type=int, default=500)
    parser.add_argument("--side", type=int, default=20_000)
    arguments = parser.parse_args()
    peer.pin_cores()
    image = open_scene(arguments.image).read()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_crops(image, arguments.images, folder / "images")
        write_scene(image, arguments.side, folder / "scene.tif")
        detect(folder, "images/0000.jpg")  # which compiles the model, and caches it
        for source in ("images", "scene.tif"):
            settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
            with LocalCluster(n_workers=0, **settings) as cluster, Client(cluster) as client:
                compare(folder, source, client)


if __name__ == "__main__":
    main()
