"""A dataset is the same after it has been saved in any format."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import random_boxes, run
from label_files import (
    BARGES,
    CORNERS,
    HEIGHT,
    WIDTH,
    assert_barges,
    dota_text,
    names_in,
    put,
    put_raster,
)

from kerasrdd import Detections, InputError, make_dataset, open_dataset, save_detections
from kerasrdd.boxes import to_corners
from kerasrdd.data.combining import combine
from kerasrdd.data.inspection import background_notice
from kerasrdd.data.layouts import find_layout
from kerasrdd.data.saving import save_dataset
from kerasrdd.formats import table

FORMATS = ["coco", "cvat", "dota", "geojson", "label-studio", "labelme", "voc", "yolo"]
NAMES = ["船 <&>", "Boeing 737", "no", "Type 1"]


def varied_dataset(root):
    """Has namesakes in two splits, turned and upright boxes, a trapezium, and an empty image."""
    random = np.random.default_rng(0)
    for name in ("train/a b", "val/a b", "train/c.1", "test/train"):
        boxes = random_boxes(random, 4, 200) + np.array([20, 20, 0, 0, 0])
        boxes[0, 4] = 0
        corners = to_corners(boxes)
        corners[1, 0] += (corners[1, 1] - corners[1, 0]) / 3
        corners[2] = corners[2, ::-1]
        split, stem = name.split("/")
        lines = (dota_text(name, row[None]) for name, row in zip(NAMES, corners, strict=True))
        text = "".join(lines).replace("no 0", "no 1")
        put(root / split / f"labelTxt/{stem}x.txt", text if split != "test" else "")
        put_raster(root / split / f"images/{stem}x.tif")
    put(root / "ImageSets/Main/inshore.txt", "c.1x")
    return root


def assert_same(dataset, other, difficult=True):
    assert other.classes == dataset.classes and len(other) == len(dataset)
    by_pixels = {sample.path.read_bytes(): sample for sample in other}
    for sample in dataset:
        twin = by_pixels[sample.path.read_bytes()]
        assert twin.labels.tolist() == sample.labels.tolist()
        assert not difficult or twin.difficult.tolist() == sample.difficult.tolist()
        gaps = np.linalg.norm(sample.corners[:, :, None] - twin.corners[:, None], axis=3)
        assert gaps.min(axis=2).max(initial=0) <= 0.5


@pytest.mark.parametrize("format", FORMATS)
def test_objects_classes_and_splits_survive(format, tmp_path):
    data, output = varied_dataset(tmp_path / "data"), tmp_path / "out"
    report = json.loads(run("convert", data, output, "--format", format, "--json").stdout)
    assert any("difficult" in loss for loss in report["losses"]) == (format == "yolo")
    assert find_layout(output).splits == ["inshore", "test", "train", "val"]
    saved = open_dataset(output)
    assert table.format_named(saved.format).name == format and not saved.problems
    for split in (None, "inshore", "train", "val"):
        assert_same(open_dataset(data, split), open_dataset(output, split), format != "yolo")


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "geojson"])
def test_arrays_upright_boxes_and_unused_classes_survive(format, tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    boxes = [[3, 4.5, 50, 20], [9, 9, 9.5, 30]]
    dataset = make_dataset([image], [boxes], [["a", "a"]], ["z", "a"], "xyxy")
    dataset.save(tmp_path, format=format)
    saved = open_dataset(tmp_path)
    assert saved.classes == ["z", "a"] and saved.upright and not find_layout(tmp_path).splits
    np.testing.assert_allclose(saved[0].xyxy, boxes, atol=1e-3)
    np.testing.assert_array_equal(saved[0].read(), image)


@pytest.mark.parametrize("format", FORMATS)
def test_an_unlabelled_image_stays_so_or_is_reported(format, tmp_path):
    put(tmp_path / "data/labelTxt/a.txt", dota_text())
    for name in "ab":
        put_raster(tmp_path / f"data/images/{name}.tif")
    losses = save_dataset(open_dataset(tmp_path / "data"), tmp_path / "out", format)
    saved = open_dataset(tmp_path / "out")
    assert len(saved) == 2 and bool(losses) != bool(background_notice(saved))


def test_converting_never_writes_over_anything_or_leaves_half_a_dataset(tmp_path):
    data = tmp_path / "data"
    put(data / "a.txt", dota_text() + dota_text("buoy"))
    put(data / "a.png")
    for output, format, message in (
        (data, "voc", "is there already"),
        (data / "voc", "voc", "a part of the dataset"),
        (tmp_path / "out", "geojson", "has no georeference"),
        (tmp_path / "out", "xview", "is read, but not written"),
        (tmp_path / "out", "csv", "no format named 'csv'"),
    ):
        assert message in run("convert", data, output, "--format", format).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    with pytest.raises(InputError, match="is there already"):
        save_dataset(open_dataset(data), data, "voc")
    run("convert", data, tmp_path / "out", "--format", "voc", "--classes", "barge=ship")
    assert names_in(open_dataset(tmp_path / "out")) == [["ship"] * 2]


def test_a_combination_keeps_its_splits_and_reports_what_each_set_left_unlabelled(tmp_path):
    for name, split in (("tug", "train"), ("barge", "val")):
        put(tmp_path / name / split / "a.txt", dota_text(name))
        put(tmp_path / name / split / "a.png")
    both = combine([open_dataset(tmp_path / name) for name in ("tug", "barge")])
    (loss,) = save_dataset(both, tmp_path / "out", "cvat")
    assert "label different classes" in loss and find_layout(tmp_path / "out").splits == [
        "train",
        "val",
    ]


def test_the_tools_own_conventions(tmp_path):
    """The first barge is 100 by 20 about (90, 80), turned 35 degrees clockwise."""
    dataset = make_dataset([np.zeros((HEIGHT, WIDTH, 3), np.uint8)], [CORNERS[:1]], [["barge"]])
    for format in ("cvat", "labelme", "label-studio", "voc"):
        save_dataset(dataset, tmp_path / format, format)
    cvat = (tmp_path / "cvat/annotations.xml").read_text()
    assert 'xtl="40" ytl="70" xbr="140" ybr="90" rotation="35"' in cvat
    labelme = json.loads((tmp_path / "labelme/0.json").read_text())
    (shape,) = labelme["shapes"]
    assert (labelme["imagePath"], shape["shape_type"]) == ("0.png", "rotation")
    assert shape["direction"] == pytest.approx(np.radians(35))
    (task,) = json.loads((tmp_path / "label-studio/tasks.json").read_text())
    value = task["annotations"][0]["result"][0]["value"]
    sides = [value[key] for key in ("x", "y", "width", "height", "rotation")]
    assert sides == pytest.approx([54.778 / 3.2, 43.130 / 2.4, 100 / 3.2, 20 / 2.4, 35], abs=1e-3)
    assert "<angle>0.61086524</angle>" in (tmp_path / "voc/Annotations/0.xml").read_text()


def test_the_format_in_the_guide_needs_only_its_row(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text("utf-8")
    module = {}
    exec(re.search(r'```python\n("""Quads.*?)```', guide, re.DOTALL)[1], module)
    monkeypatch.setitem(table.FORMATS, "quads", module["FORMAT"])
    data = varied_dataset(tmp_path / "data")
    run("convert", data, tmp_path / "out", "--format", "quads")
    assert_same(open_dataset(data, "train"), open_dataset(tmp_path / "out", "train"), False)


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "geojson"])
@pytest.mark.parametrize("name", ["coco", "dior-r", "dota", "dota8", "rolabelimg", "ucas-aod"])
def test_real_samples_survive(real_data, name, format, tmp_path):
    source = find_layout(real_data / "samples" / name)
    save_dataset(source.open(None), tmp_path, format)
    assert find_layout(tmp_path).splits == source.splits
    assert_same(source.open(None), open_dataset(tmp_path), format != "yolo")


def detections_in(folder):
    images = [put(folder / name) for name in ("a b.png", "day/a b.png", "empty.jpg")]
    return [
        Detections(
            BARGES[:count], [0.9] * count, [1] * count, ["tug", "船"], image, shape=(HEIGHT, WIDTH)
        )
        for image, count in zip(images, (2, 1, 0), strict=True)
    ]


@pytest.mark.parametrize(
    ("format", "output"),
    [
        *((format, "labels") for format in ("cvat", "label-studio", "labelme", "voc")),
        *((format, "images") for format in ("labelme", "voc")),
        ("cvat", "found.xml"),
        ("label-studio", "found.json"),
        ("coco", "found.json"),
        ("yolo", "."),
    ],
)
def test_a_model_labels_images_for_any_tool(format, output, tmp_path):
    results = detections_in(tmp_path / "images")
    for _ in range(2):
        save_detections(results, tmp_path / output, format)
    by_path = {sample.path: sample for sample in open_dataset(tmp_path)}
    assert [len(by_path[found.path].boxes) for found in results] == [2, 1, 0]
    assert_barges(by_path[results[0].path])
    assert open_dataset(tmp_path).used_classes() == {"船"}


@pytest.mark.parametrize(("format", "name"), [("labelme", "a b.json"), ("voc", "a b.xml")])
def test_labelling_a_folder_again_keeps_corrections_and_other_files(format, name, tmp_path):
    results = detections_in(tmp_path)
    save_detections(results, tmp_path / "all.json")
    other = put(tmp_path / "settings.xml", "<settings/>")
    save_detections(results, tmp_path, format)
    assert (tmp_path / "all.json").exists() and other.exists()
    corrected = put(tmp_path / name, (tmp_path / name).read_text("utf-8").replace("船", "tug"))
    with pytest.raises(InputError, match="was made or changed by other means"):
        save_detections(results, tmp_path, format)
    assert "tug" in corrected.read_text("utf-8")
    with pytest.raises(InputError, match="can't hold 3 images"):
        save_detections(results, tmp_path / f"one{corrected.suffix}", format)


def test_yolo_reports_the_objects_that_it_had_to_cut(tmp_path):
    image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    dataset = make_dataset([image], [[[-30, 10, 10, 20], [5, 5, 9, 9]]], ["aa"], box_format="xyxy")
    assert save_dataset(dataset, tmp_path, "yolo")[0].startswith("1 object(s), centred outside")
    np.testing.assert_allclose(
        open_dataset(tmp_path)[0].xyxy, [[0, 10, 10, 20], [5, 5, 9, 9]], atol=1e-4
    )
