"""Which of a folder's files are its labels, and which images and splits they go with."""

import json

import numpy as np
import pytest
from helpers import run
from label_files import (
    BARGES,
    CORNERS,
    HEIGHT,
    WIDTH,
    assert_barges,
    coco_content,
    coco_polygons,
    dota_text,
    layer,
    names_in,
    put,
    voc_text,
    yolo_text,
)

from kerasrdd import Detections, InputError, open_dataset, save_detections
from kerasrdd.data.layouts import find_layout


def dota_set(root, stem="a"):
    put(root / f"labelTxt/{stem}.txt", dota_text())
    return put(root / f"images/{stem}.png")


def yolo_set(root, stem="b", name="tug"):
    put(root / f"labels/{stem}.txt", yolo_text())
    put(root / "classes.txt", name)
    return put(root / f"images/{stem}.png")


def voc_set(root, stem="a"):
    put(root / f"{stem}.xml", voc_text())
    return put(root / f"{stem}.png")


def coco_set(root):
    put(root / "labels.json", coco_content(coco_polygons()))
    return put(root / "a.png")


@pytest.mark.parametrize("make", [dota_set, yolo_set, voc_set, coco_set])
@pytest.mark.parametrize(
    ("output", "format"),
    [
        ("found.coco.json", None),
        ("found.json", None),
        ("found.geojson", None),
        ("found", "yolo"),
        ("found", "dota"),
        *(("found", format) for format in ("cvat", "label-studio", "labelme", "voc")),
    ],
)
def test_results_saved_in_a_dataset_are_not_its_labels(make, output, format, tmp_path):
    image = make(tmp_path)
    before = names_in(open_dataset(tmp_path))
    found = Detections(BARGES[:1] + 9, [0.9], [0], ["guess"], image, shape=(HEIGHT, WIDTH))
    save_detections([found], tmp_path / output, format)
    assert names_in(open_dataset(tmp_path)) == before


def test_other_tools_results_are_known_by_their_scores(tmp_path):
    voc_set(tmp_path)
    put(tmp_path / "guesses.json", coco_content(coco_polygons(CORNERS + 9, score=0.5)))
    put(tmp_path / "predict/labels/a.txt", yolo_text(ending=" 0.8"))
    dataset = open_dataset(tmp_path)
    assert (dataset.format, names_in(dataset)) == ("voc", [["barge"] * 2])
    assert sum("a model's detections" in problem for problem in dataset.problems) == 2
    assert_barges(open_dataset(tmp_path, format="coco")[0], boxes=np.add(BARGES, [9, 9, 0, 0, 0]))


def test_sets_of_different_images_are_all_read(tmp_path):
    dota_set(tmp_path / "one")
    yolo_set(tmp_path / "two")
    dataset = open_dataset(tmp_path)
    assert (dataset.format, names_in(dataset)) == ("dota+yolo-obb", [["barge"] * 2, ["tug"] * 2])


def test_an_image_labelled_in_another_format_is_not_background(tmp_path):
    voc_set(tmp_path)
    put(tmp_path / "b.png")
    put(tmp_path / "b.txt", yolo_text())
    assert names_in(open_dataset(tmp_path)) == [["barge"] * 2, ["0"] * 2]
    assert [sample.name for sample in open_dataset(tmp_path, format="voc")] == ["a"]


def test_two_formats_of_one_image_must_agree(tmp_path):
    voc_set(tmp_path)
    put(tmp_path / "a.txt", yolo_text())
    put(tmp_path / "classes.txt", "barge")
    assert names_in(open_dataset(tmp_path)) == [["barge"] * 2]
    put(tmp_path / "classes.txt", "tug")
    with pytest.raises(
        InputError, match=r"a\.png: has different labels.*format='voc' or format='yolo'"
    ):
        open_dataset(tmp_path)
    assert names_in(open_dataset(tmp_path, format="yolo")) == [["tug"] * 2]
    result = run("inspect", tmp_path, "--format", "voc", "--json", "--output", tmp_path / ".s.png")
    assert json.loads(result.stdout)["classes"] == {"barge": 2}
    with pytest.raises(InputError, match=r"found no coco labels.*It holds"):
        open_dataset(tmp_path, format="coco")


def test_two_versions_of_the_labels_are_told_apart_by_folder(tmp_path):
    dota_set(tmp_path)
    put(tmp_path / "labelTxt-v1.5/a.txt", dota_text("tug"))
    with pytest.raises(InputError, match="has different labels"):
        open_dataset(tmp_path)
    dataset = open_dataset(tmp_path / "labelTxt-v1.5")
    assert names_in(dataset) == [["tug"] * 2] and dataset[0].path.name == "a.png"


def test_a_set_without_splits_is_not_lost_beside_one_with_them(tmp_path):
    dota_set(tmp_path / "one")
    yolo_set(tmp_path / "two/train")
    with pytest.raises(InputError, match=r"dota labels are in no split.*format="):
        open_dataset(tmp_path, "train")


@pytest.mark.parametrize("make", [dota_set, yolo_set, voc_set, coco_set])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.json", {"categories": [{"id": 0, "name": "x"}], "info": {}}),
        ("other.json", coco_content([], "elsewhere.png")),
        ("area.geojson", layer({})),
        ("args.yaml", "names: [\nlr: 1"),
        ("config/coco.yaml", "train: /gone/images/train\nnames: [person]"),
        ("car/notes.txt", "bought in May"),
        ("losses.txt", "1 0.5 0.4 0.3 0.2"),
    ],
)
def test_a_stray_file_changes_nothing(make, name, content, tmp_path):
    make(tmp_path / "set")
    before = open_dataset(tmp_path)
    put(tmp_path / name, content)
    after = open_dataset(tmp_path)
    assert (after.format, names_in(after)) == (before.format, names_in(before))


def test_a_folder_named_car_is_not_ucas_aod(tmp_path):
    put(tmp_path / "car/a.png")
    put(tmp_path / "car/a.txt", "0 .1 .1 .2 .1 .3 .2 .3 .3 .2 .4 .1 .4")
    assert open_dataset(tmp_path).format == "yolo-obb"


@pytest.mark.parametrize("splits", ["", "train: train/images\nval: val/images\n"])
def test_naming_the_yaml_file_gives_what_naming_its_folder_does(splits, tmp_path):
    for split in ("train", "val"):
        put(tmp_path / f"{split}/images/{split}1.png")
        put(tmp_path / f"{split}/labels/{split}1.txt", yolo_text(1))
    put(tmp_path / "set.yaml", f"{splits}names: [tug, barge]")
    for path in (tmp_path, tmp_path / "set.yaml"):
        assert find_layout(path).splits == ["train", "val"]
        assert names_in(open_dataset(path, "val")) == [["barge"] * 2]


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("a/b/c/d/{}/labelTxt", "a/b/c/d/{}/images"),
        ("{}/site/day/labels", "{}/site/day/images"),
        ("labels/{}/day", "images/{}/day"),
        ("labels/day/{}", "images/day/{}"),
        ("{}/monday", "{}/monday"),
        ("{0}/{0}label", "{0}/{0}img"),
        ("{}_labels", "{}_images"),
    ],
)
def test_splits_hold_at_any_depth(labels, images, tmp_path):
    for split in ("train", "val"):
        put(tmp_path / labels.format(split) / "a.txt", dota_text(split))
        put(tmp_path / images.format(split) / "a.png")
    for split in ("train", "val"):
        dataset = open_dataset(tmp_path, split)
        assert names_in(dataset) == [[split] * 2]
        assert dataset[0].path == tmp_path / images.format(split) / "a.png"


def test_one_file_of_labels_takes_its_splits_from_the_images_folders(tmp_path):
    content = coco_content(coco_polygons(), "train/a.png")
    content["images"].append({"id": 2, "file_name": "val/b.png"})
    put(tmp_path / "all.json", content)
    for image in content["images"]:
        put(tmp_path / "images" / image["file_name"])
    assert [sample.path.name for sample in open_dataset(tmp_path, "val")] == ["b.png"]


def test_a_label_file_never_takes_an_image_from_another_split(tmp_path):
    dota_set(tmp_path / "val")
    put(tmp_path / "train/labelTxt/a.txt", dota_text())
    assert open_dataset(tmp_path, "train")[0].path is None


def test_relative_paths_open_as_absolute_ones(tmp_path, monkeypatch):
    put(tmp_path / "annotations/instances_val.json", coco_content(coco_polygons()))
    put(tmp_path / "val/a.png")
    for folder, path in ((".", "."), ("annotations", "instances_val.json"), ("val", "..")):
        monkeypatch.chdir(tmp_path / folder)
        assert open_dataset(path, "val")[0].path.is_file()


def test_a_split_whose_file_is_cut_short_is_reported(tmp_path):
    put(tmp_path / "a.png")
    text = put(tmp_path / "train.json", coco_content(coco_polygons())).read_text()
    put(tmp_path / "val.json", text[: text.index('"categories"')])
    with pytest.raises(InputError, match=r"val\.json: not valid JSON"):
        open_dataset(tmp_path, "val")


def test_old_line_ends_hide_no_file(tmp_path):
    put(tmp_path / "a.png")
    put(tmp_path / "a.txt", yolo_text().replace("\n", "\r"))
    put(tmp_path / "data.yaml", "nc: 1\rnames: [barge]\r")
    assert names_in(open_dataset(tmp_path)) == [["barge"] * 2]


def test_a_named_format_is_believed(tmp_path):
    """Nine numbers could be a DOTA object of the class 7, or YOLO's corners in pixels."""
    put(tmp_path / "a.png")
    put(tmp_path / "a.txt", "0 0 90 0 90 40 0 40 7")
    with pytest.raises(InputError, match="must be fractions"):
        open_dataset(tmp_path)
    assert open_dataset(tmp_path, format="dota").classes == ["7"]


def test_two_text_formats_in_one_folder(tmp_path):
    for stem, text in (("a", dota_text()), ("b", yolo_text())):
        put(tmp_path / f"{stem}.png")
        put(tmp_path / f"{stem}.txt", text)
    assert names_in(open_dataset(tmp_path)) == [["barge"] * 2, ["0"] * 2]


def test_a_yaml_file_hides_no_set_below_it(tmp_path):
    yolo_set(tmp_path / "two")
    put(tmp_path / "data.yaml", "train: one/images\nnames: [barge]")
    for folder in ("one", "spare"):
        put(tmp_path / folder / "images/a.png")
        put(tmp_path / folder / "labels/a.txt", yolo_text())
    dataset = open_dataset(tmp_path)
    assert names_in(dataset) == [["barge"] * 2, ["tug"] * 2]
    assert "data.yaml has it in no split" in dataset.problems[0]
