"""Times `kerasrdd inspect` on generated datasets of small images with ten objects each.

python benchmarks/datasets.py [--counts 5000 20000]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import peer
from timing import seconds

VOC_OBJECT = (
    "<object><name>car</name><difficult>0</difficult><bndbox><xmin>{0}</xmin><ymin>5</ymin>"
    "<xmax>{1}</xmax><ymax>20</ymax></bndbox></object>"
)
# By format: the label file, and one object's text.
FORMATS = {
    "dota": ("labelTxt/{}.txt", "{0} 5 {1} 6 {1} 20 {0} 19 car 0\n"),
    "yolo-obb": ("labels/{}.txt", "0 .{0}1 .05 .{1}1 .06 .{1}1 .2 .{0}1 .19\n"),
    "voc": ("Annotations/{}.xml", VOC_OBJECT),
}


def write(folder, kind, count):
    name, template = FORMATS[kind]
    text = "".join(template.format(left, left + 9) for left in range(10, 60, 5))
    picture = cv2.imencode(".jpg", np.zeros((64, 96, 3), np.uint8))[1].tobytes()
    for part in ("images", Path(name).parent):
        (folder / part).mkdir(parents=True)
    for number in range(count):
        (folder / f"images/{number}.jpg").write_bytes(picture)
        content = f"<annotation>{text}</annotation>" if kind == "voc" else text
        (folder / name.format(number)).write_text(content)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[5000, 20_000])
    for count in parser.parse_args().counts:
        for kind in FORMATS:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder, "data"), kind, count)
                spent = seconds(
                    peer.run, folder, sys.executable, "-m", "kerasrdd", "inspect", "data"
                )
                print(f"| {kind}, {count} files | {spent:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
