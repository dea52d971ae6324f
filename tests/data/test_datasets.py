import shutil

import numpy as np
import pytest
from helpers import random_boxes, ssdd_xml, write_dataset

from kerasrdd import InputError, open_dataset
from kerasrdd.boxes import canonical, to_corners
from kerasrdd.training.recipe import Recipe
from kerasrdd.training.splits import choose_splits

BLACK = np.zeros((20, 20, 3), np.uint8)
HRSC = """<HRSC_Image><HRSC_Objects><HRSC_Object><Class_ID>100000013</Class_ID>
<difficult>1</difficult><mbox_cx>50</mbox_cx><mbox_cy>40</mbox_cy><mbox_w>90</mbox_w>
<mbox_h>10</mbox_h><mbox_ang>0.5</mbox_ang></HRSC_Object></HRSC_Objects></HRSC_Image>"""


def labels_only(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content.encode())
    return folder


@pytest.mark.parametrize("seed", range(3))
def test_ssdd_labels_round_trip_even_outside_the_frame(seed, tmp_path):
    boxes = random_boxes(np.random.default_rng(seed), 6)
    names = ["tug", "cargo é"] * 3
    scenes = {"a b": (BLACK, boxes, names), "empty": (BLACK, [])}
    dataset = open_dataset(write_dataset(tmp_path, scenes))
    assert (dataset.format, dataset.classes, len(dataset)) == ("ssdd", ["cargo é", "tug"], 2)
    np.testing.assert_allclose(dataset[0].boxes, canonical(boxes), atol=1e-8)
    assert dataset[0].labels.tolist() == [1, 0] * 3
    assert dataset[1].boxes.shape == (0, 5)


def test_hrsc2016_in_its_official_folders(tmp_path):
    for name in (
        "FullDataSet/Annotations/1.xml",
        "Train/Annotations/1.xml",
        "Test/Annotations/2.xml",
    ):
        labels_only(tmp_path, name, HRSC)
    assert len(open_dataset(tmp_path)) == 2
    (sample,) = open_dataset(tmp_path, "test")
    np.testing.assert_allclose(sample.boxes, [[50, 40, 90, 10, 0.5]])
    assert sample.name == "2" and sample.difficult.tolist() == [True]


@pytest.mark.parametrize(
    "text",
    [
        "0 0 10 0 10 4 0 4 small car 0",
        "\ufeffimagesource:GoogleEarth\r\ngsd:null\r\n\r\n0\t0\t10.0 0 10 4 0 4 small car\r\n",
        "0 0 10 4 10 0 0 4 small car 0",
        "0 0 10 0 0 4 10 4 small car 0",
    ],
)
def test_dota_as_people_save_it(text, tmp_path):
    dataset = open_dataset(labels_only(tmp_path, "labelTxt/a.txt", text))
    assert dataset.classes == ["small car"]
    np.testing.assert_allclose(dataset[0].boxes, [[5, 2, 10, 4, 0]], atol=1e-9)
    sides = np.linalg.norm(dataset[0].corners - np.roll(dataset[0].corners, 1, axis=1), axis=2)
    assert sides.sum() == 28


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("labelTxt/a.txt", "\n0 0 1 0 1 1 0 nan car", r"a.txt: line 2: expected a number"),
        ("labelTxt/a.txt", "0 0 1 1 car", r"a.txt: line 1: expected eight"),
        ("Annotations/a.xml", HRSC.replace(">90<", ">9,5<"), r"a.xml: object 1, <mbox_w>.*9,5"),
        ("Annotations/a.xml", HRSC[:-9], r"a.xml: not valid XML"),
        ("Annotations/a.xml", ssdd_xml([[5, 5, 4, 2, 0]]).replace("x3", "z"), r"object 1, <x3>"),
        ("notes.txt", "", "found no labels"),
    ],
)
def test_errors_name_the_file_and_the_cause(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        open_dataset(labels_only(tmp_path, name, content))


@pytest.mark.parametrize("seed", range(3))
def test_damaged_labels_never_crash(seed, tmp_path):
    random, refused = np.random.default_rng(seed), 0
    for name, text in (
        ("x/Annotations/a.xml", HRSC),
        ("y/labelTxt/a.txt", "0 0 9 0 9 4 0 4 car 0"),
    ):
        for _ in range(60):
            characters = list(text)
            characters[random.integers(len(text))] = random.choice(list("<>-e.9 \n\0é"))
            try:
                dataset = open_dataset(labels_only(tmp_path, name, "".join(characters)) / name[0])
                assert np.isfinite(dataset[0].boxes).all()
            except InputError:
                refused += 1
    assert refused > 20


def test_split_errors(ships, tmp_path):
    with pytest.raises(InputError, match="no split named 'val'; its splits: test, train"):
        open_dataset(ships, "val")
    copy = shutil.copytree(ships, tmp_path / "copy")
    (copy / "ImageSets/Main/test.txt").write_text("s01.png\nmissing\n")
    with pytest.raises(InputError, match=r"test.txt: line 2: no image or labels named 'missing'"):
        open_dataset(copy, "test")


def test_validation_is_held_out_and_never_overlaps(ships):
    train, val, _ = choose_splits([ships], Recipe())
    assert (len(train), len(val)) == (14, 2)
    assert {s.name for s in [*train, *val]} == {s.name for s in open_dataset(ships, "train")}
    assert choose_splits([ships], Recipe(val_split="none")).val is None
    with pytest.raises(InputError, match="overlap in 16 images"):
        choose_splits([ships], Recipe(split="train", val_split="train"))


@pytest.mark.parametrize(
    ("name", "split", "images", "objects"),
    [
        ("hrsc2016", "trainval", 489, 1385),
        ("hrsc2016", "test", 351, 999),
        ("ssdd", None, 1160, 2587),
    ],
)
def test_real_datasets_are_read_whole(real_data, name, split, images, objects):
    dataset = open_dataset(real_data / name, split)
    assert (len(dataset), sum(len(s.labels) for s in dataset)) == (images, objects)
    assert dataset.classes == ["ship"] and all(s.path.is_file() for s in dataset)


def test_an_original_hrsc2016_file_points_at_its_ships_bow(real_data, tmp_path):
    shutil.copytree(real_data / "samples/hrsc2016", tmp_path / "Annotations")
    corners = to_corners(open_dataset(tmp_path)[0].boxes)[0]
    middles = (corners + np.roll(corners, 1, axis=0)) / 2
    assert np.linalg.norm(middles - [143, 776], axis=1).min() < 40
