"""Pans across a picture, and says how many objects keep one id and what tracking costs.

python benchmarks/video.py IMAGE LABELS.txt --model hisrdd_nano_aerial --name ship

The labels are in DOTA's format. Times are CPU time.
"""

import argparse
import tempfile
import time
from pathlib import Path

import av
import numpy as np

import kerasrdd
from kerasrdd.boxes import from_corners, iou, to_xyxy
from kerasrdd.imagery.opening import open_scene

HEIGHT, WIDTH, STEP = 720, 800, 3


def write_pan(image: np.ndarray, top: int, frames: int, path: Path) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, options={"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = HEIGHT, WIDTH
        for left in range(0, frames * STEP, STEP):
            view = np.ascontiguousarray(image[top : top + HEIGHT, left : left + WIDTH])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, format="rgb24")))
        container.mux(stream.encode())


def main(image: str, labels: str, model: str, name: str, frames: int) -> None:
    pixels = open_scene(image).read()
    top = (len(pixels) - HEIGHT) // 2
    rows = [line.split() for line in Path(labels).read_text().splitlines()]
    corners = np.array([row[:8] for row in rows if row[8:9] == [name]], float).reshape(-1, 4, 2)
    truth = from_corners(corners - (0, top))
    edges = to_xyxy(truth)
    in_view = (edges[:, :2] >= (STEP * frames, 0)) & (edges[:, 2:] <= (WIDTH, HEIGHT))
    truth = truth[in_view.all(axis=1)]

    with tempfile.TemporaryDirectory() as folder:
        video, seconds = Path(folder, "pan.mp4"), {}
        write_pan(pixels, top, frames, video)
        kerasrdd.detect([pixels[:HEIGHT, :WIDTH]] * 2, model)
        for track in (False, True):
            started = time.process_time()
            results = kerasrdd.detect(video, model, track=track)
            seconds[track] = time.process_time() - started

    ids: list[list[int]] = [[] for _ in truth]
    for found in results:
        overlaps = iou(truth - (STEP * found.frame, 0, 0, 0, 0), found.boxes)
        for row in np.flatnonzero(overlaps.max(axis=1, initial=0) > 0.5):
            ids[row].append(found.extra["track"][overlaps[row].argmax()])
    print(f"{len(truth)} in view throughout {frames} frames; {sum(map(bool, ids))} ever found")
    print(f"one id: {np.mean([len(set(own)) == 1 for own in ids]):.1%}")
    steady = [len(set(own)) == 1 and len(own) >= 0.8 * frames for own in ids]
    print(f"one id, and found in 80% of the frames: {np.mean(steady):.1%}")
    print(f"speed with tracking: {seconds[False] / seconds[True]:.0%} of that without")
    print(f"scales: { {found.scales for found in results} }")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image")
    parser.add_argument("labels")
    parser.add_argument("--model", default=kerasrdd.presets.DEFAULT)
    parser.add_argument("--name", default="ship")
    parser.add_argument("--frames", type=int, default=40)
    main(**vars(parser.parse_args()))
