"""What `inspect` says of copies, of damaged images, and of images that nobody labelled."""

import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import run
from label_files import dota_text, layer, put, put_raster

from kerasrdd import InputError, open_dataset
from kerasrdd.data.copies import without_copies
from kerasrdd.data.inspection import background_notice
from kerasrdd.training.recipe import Recipe
from kerasrdd.training.splits import choose_splits


def inspected(data):
    return json.loads(run("inspect", data, "--json", "--output", data.parent / "s.png").stdout)


def noise(seed, suffix):
    pixels = np.random.default_rng(seed).integers(0, 256, (240, 320, 3), np.uint8)
    return cv2.imencode(suffix, pixels)[1].tobytes()


@pytest.mark.parametrize(
    ("suffix", "copy_suffix"), [(".png", ".bmp"), (".jpg", ".jpg"), (".png", ".tif")]
)
def test_the_same_pixels_in_two_splits(suffix, copy_suffix, tmp_path):
    data = tmp_path / "data"
    images = {"train/a": (0, suffix), "val/copy": (0, copy_suffix), "val/fresh": (1, copy_suffix)}
    for name, (seed, ending) in images.items():
        put(data / f"{name}{ending}", noise(seed, ending))
        put(data / f"{name}.txt", dota_text())
    (problem,) = inspected(data)["problems"]
    assert f"copy{copy_suffix}: is in val, and is a copy of" in problem and f"a{suffix}" in problem
    val = without_copies(open_dataset(data, "val"), open_dataset(data, "train"))
    assert [sample.name for sample in val] == ["fresh"]
    splits = choose_splits([data], Recipe())
    assert [sample.name for sample in splits.val] == ["fresh"] and "copies" in splits.description


def test_images_that_differ_in_one_pixel_are_no_copies(tmp_path):
    for split in ("train", "val"):
        put(tmp_path / f"{split}/a.png")
        put(tmp_path / f"{split}/a.txt", dota_text())
    assert len(without_copies(open_dataset(tmp_path, "val"), open_dataset(tmp_path, "train"))) == 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_a_truncated_image_is_listed(suffix, tmp_path):
    put(tmp_path / "data/a.txt", dota_text())
    image = put(tmp_path / f"data/a{suffix}", noise(0, suffix)[:20_000])
    (problem,) = inspected(tmp_path / "data")["problems"]
    assert problem.startswith(str(image))


def test_images_without_a_label_file_are_counted(tmp_path):
    data = tmp_path / "data"
    for name in "abc":
        put(data / f"images/{name}.png")
    put(data / "labelTxt/a.txt", dota_text())
    put(data / "labelTxt/b.txt", "")
    report = inspected(data)
    assert (report["background_images"], report["unlabelled_images"]) == (2, 1)
    assert background_notice(open_dataset(data)).startswith("1 of 3 images have no labels")
    assert background_notice(open_dataset(data)[:2]) is None


def test_a_raster_that_no_polygon_touches_is_counted(tmp_path):
    put_raster(tmp_path / "data/a.tif")
    put_raster(tmp_path / "data/b.tif", east=5000)
    put(tmp_path / "data/ships.geojson", layer({}))
    report = inspected(tmp_path / "data")
    assert report["unlabelled_images"] == 1 and "b.tif" in report["problems"][0]


def test_a_truncated_image_stops_a_run_before_it_starts(ships, tmp_path):
    data = shutil.copytree(ships, tmp_path / "data")
    image = data / "JPEGImages/s03.png"
    image.write_bytes(image.read_bytes()[:-900])
    with pytest.raises(InputError, match=r"s03\.png"):
        choose_splits([data], Recipe())
