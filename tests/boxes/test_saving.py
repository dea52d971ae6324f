"""Saved detections never cost a user's file, and other programs can read them."""

import json
import os
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
import pytest
from helpers import random_boxes

import kerasrdd
from kerasrdd import Detections, InputError, save_detections
from kerasrdd.boxes import from_corners, to_corners
from kerasrdd.evaluation import evaluate_results
from kerasrdd.formats.common.naming import as_column, below_common_folder, from_column

BOX = [40, 30, 30, 10, 0.3]
FILES = ["a.json", "a.jsonl", "a.csv", "a.geojson", "a.coco.json", "a.png", "a.jpg"]
# An output, its format, and a file of it.
OUTPUTS = [
    *((name, None, name) for name in FILES),
    ("out", "yolo", "out/labels/x.txt"),
    ("out", "yolo", "out/data.yaml"),
    ("out", "dota", "out/Task1_ship.txt"),
]


def found_in(name="x.png", boxes=(BOX,), shape=(60, 80)):
    scores, labels = np.full(len(boxes), 0.9), np.zeros(len(boxes), int)
    image = np.zeros((*shape, 3), np.uint8)
    return Detections(boxes, scores, labels, ["ship"], path=Path(name), image=image, shape=shape)


@pytest.fixture(params=["attributes", "no attributes"])
def folder(request, tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(95, "Operation not supported")

    if request.param == "no attributes":
        monkeypatch.setattr(os, "setxattr", unsupported, raising=False)
    return tmp_path


@pytest.mark.parametrize(("name", "kind", "part"), OUTPUTS)
def test_only_our_own_unchanged_output_is_replaced_unasked(name, kind, part, folder):
    output, file = folder / name, folder / part
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        save_detections(found_in(), output, kind)
    assert file.read_text() == "mine"

    save_detections(found_in(), output, kind, overwrite=True)
    ours, count = file.read_bytes(), len(list(folder.rglob("*")))
    save_detections(found_in(boxes=[]), output, kind)
    save_detections(found_in(), output, kind)
    assert file.read_bytes() == ours != b"mine" and len(list(folder.rglob("*"))) == count

    file.write_bytes(ours[:-1] + b"!")
    with pytest.raises(InputError, match="changed by other means"):
        save_detections(found_in(), output, kind)
    assert file.read_bytes().endswith(b"!")


def test_a_renamed_output_is_the_users_and_a_moved_folder_is_still_ours(folder):
    save_detections(found_in(), folder / "one/a.csv")
    (folder / "one").rename(folder / "two")
    save_detections(found_in(), folder / "two/a.csv")
    (folder / "two/a.csv").rename(folder / "two/truth.csv")
    with pytest.raises(InputError, match="--overwrite"):
        save_detections(found_in(), folder / "two/truth.csv")


def test_an_empty_file_is_no_loss_unless_it_is_a_label(tmp_path):
    (tmp_path / "a.csv").touch()
    save_detections(found_in(), tmp_path / "a.csv")
    assert "ship" in (tmp_path / "a.csv").read_text()
    save_detections(found_in(), tmp_path, "yolo")
    (tmp_path / "labels/x.txt").write_text("")
    with pytest.raises(InputError, match="--overwrite"):
        save_detections(found_in(), tmp_path, "yolo")


def test_a_rerun_removes_our_stale_labels_and_nothing_else(folder):
    save_detections([found_in(f"{name}.png") for name in "abc"], folder, "yolo")
    save_detections(found_in(), folder / "submission", "dota")
    (folder / "labels/b.txt").write_text("corrected")
    save_detections(found_in("a.png"), folder, "yolo", overwrite=True)
    left = {file.name for file in folder.rglob("*.txt")}
    assert left == {"a.txt", "b.txt", "Task1_ship.txt"}


def test_one_result_is_one_image_and_a_stream_is_taken(tmp_path):
    found = found_in(boxes=[BOX] * 3)
    for results in (found, iter([found])):
        save_detections(results, tmp_path / "a.json")
        assert json.loads((tmp_path / "a.json").read_text()) == [found.to_dict()]


def test_yolo_labels_pass_ultralytics_check_and_keep_their_angles(tmp_path):
    random = np.random.default_rng(0)
    boxes = random_boxes(random, 400, 110, (4, 130)) - [15, 25, 0, 0, 0]
    written = 0
    for box in boxes:
        save_detections(found_in(boxes=[box]), tmp_path, "yolo")
        fields = (tmp_path / "labels/x.txt").read_text().split()
        if not fields:
            assert not (0 <= box[0] <= 80 and 0 <= box[1] <= 60)
            continue
        written += 1
        corners = np.array(fields[1:], float).reshape(4, 2)
        envelope = np.concatenate([corners.mean(axis=0), np.ptp(corners, axis=0)])
        assert envelope.min() > -1e-6 and envelope.max() < 1 + 1e-6
        turn = from_corners(corners * [80, 60])[0, 4] - box[4]
        assert abs(np.sin(2 * turn)) < 1e-3
    assert written > 300


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ([45, 30, 100, 10, 0], [40, 30, 80, 10, 0]),  # longer than the image
        ([85, 30, 30, 10, 0], [75, 30, 10, 10, 0]),  # centred outside it
        ([75, 30, 30, 10, 0.3], [75, 30, 30, 10, 0.3]),  # corners outside are accepted
    ],
)
def test_a_yolo_label_is_cut_only_where_it_must_be(box, expected, tmp_path):
    save_detections(found_in(boxes=[[-50, 0, 9, 9, 0], box]), tmp_path, "yolo")
    corners = np.loadtxt(tmp_path / "labels/x.txt")[1:].reshape(4, 2) * [80, 60]
    np.testing.assert_allclose(corners, to_corners([expected])[0], atol=1e-4)


def test_dota_lines_have_ten_columns_whatever_the_images_name(tmp_path):
    names = ["port of call", "port%20of%20call", "100%", "港\u3000東"]
    images = [tmp_path / f"{name}.png" for name in names]
    for image in images:
        image.write_bytes(cv2.imencode(".png", np.zeros((60, 80), np.uint8))[1])
    boxes = [[[10 + 20 * index, 30, 16, 8, 0]] for index in range(4)]
    save_detections(list(map(found_in, images, boxes, strict=True)), tmp_path / "out", "dota")
    lines = (tmp_path / "out/Task1_ship.txt").read_text("utf-8").splitlines()
    assert [len(line.split()) for line in lines] == [10] * 4 and lines[2].startswith("100% ")
    assert [found.path.name for found in kerasrdd.read_detections(tmp_path / "out")] == names
    dataset = kerasrdd.make_dataset(images, boxes, [["ship"]] * 4)
    assert evaluate_results(tmp_path / "out", dataset)["ap50"] == pytest.approx(1)

    (tmp_path / "out/Task1_ship.txt").write_text(lines[1].replace("%25", "%"))  # another program's
    dataset = kerasrdd.make_dataset(images[1:2], boxes[1:2], [["ship"]])
    assert evaluate_results(tmp_path / "out", dataset)["ap50"] == pytest.approx(1)


def test_any_name_survives_as_a_column():
    random = np.random.default_rng(0)
    pieces = ["%", "20", "25", "2", "0", " ", "\t", "\xa0", "%C2", "%A0", "a"]
    for _ in range(2000):
        name = "".join(random.choice(pieces, 6))
        assert from_column(as_column(name)) == name and len(as_column(name).split()) == 1


def test_images_on_two_drives_get_a_folder_each():
    def names(*paths):
        return [path.as_posix() for path in below_common_folder(list(map(PureWindowsPath, paths)))]

    assert names(r"C:\in\a\x.png", r"c:\IN\b\x.png") == ["a/x.png", "b/x.png"]
    apart = names(r"C:\in\x.png", r"D:\in\x.png", r"\\nas\scenes\x.png")
    assert apart == ["C/in/x.png", "D/in/x.png", "nas/scenes/x.png"]
