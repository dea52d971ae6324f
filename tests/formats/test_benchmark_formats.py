"""VOC, COCO and UCAS-AOD."""

import json

import numpy as np
import pytest
from helpers import write_coco, write_voc

from kerasrdd import InputError, open_dataset
from kerasrdd.boxes import iou, to_xyxy
from kerasrdd.evaluation import coco, evaluate_results

BLACK = np.zeros((40, 60, 3), np.uint8)


def test_voc_years_add_up_and_follow_the_kits_pixel_rule(tmp_path):
    write_voc(
        tmp_path / "VOC2007",
        {"1": (BLACK, [[1, 1, 10, 10]], ["cat"]), "2": (BLACK, [], [])},
        {"trainval": "1", "test": "2"},
    )
    write_voc(tmp_path / "VOC2012", {"3": (BLACK, [[6, 1, 15.0, 10]], ["dog"])}, {"trainval": "3"})
    (tmp_path / "VOC2007/ImageSets/Main/cat_trainval.txt").write_text("1 -1")
    dataset = open_dataset(tmp_path, "trainval")
    assert (dataset.format, dataset.classes, dataset.upright) == ("voc", ["cat", "dog"], True)
    assert iou(dataset[0].boxes, dataset[1].boxes) == pytest.approx(5 * 10 / (100 + 100 - 50))
    assert len(open_dataset(tmp_path, "trainval+test")) == 3
    assert len(open_dataset(tmp_path / "VOC2007", "trainval")) == 1


@pytest.fixture
def coco_folder(tmp_path):
    scenes = {"a": (BLACK, [[5, 5, 25, 15], [30, 0, 60, 40]], ["cat", "dog"]), "b": (BLACK, [], [])}
    return write_coco(tmp_path, "val2017", scenes)


def test_coco_ids_map_by_name_and_results_round_trip(coco_folder):
    dataset = open_dataset(coco_folder, "val")
    assert [dataset.classes[label] for label in dataset[0].labels] == ["cat", "dog"]
    np.testing.assert_allclose(to_xyxy(dataset[0].boxes)[0], [5, 5, 25, 15])
    assert dataset[1].path.name == "b.png"
    cat = dataset.coco.category_ids["cat"]
    entries = [{"image_id": 10, "category_id": cat, "bbox": [5, 5, 20, 10], "score": 0.9}]
    (coco_folder / "in.json").write_text(json.dumps(entries))
    figures = evaluate_results(coco_folder / "in.json", dataset)
    assert figures["per_class"]["cat"]["ap50"] == 1 and figures["coco"]["ap"] == pytest.approx(0.5)
    coco.write_results(
        coco_folder / "out.json",
        coco.read_results(entries, coco_folder / "in.json", dataset),
        dataset,
    )
    assert json.loads((coco_folder / "out.json").read_text()) == entries
    (coco_folder / "in.json").write_text("[]")
    assert evaluate_results(coco_folder / "in.json", dataset)["coco"]["ap"] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"image_id": 10', '"image_id": 99', "annotation 1: '99' is missing, or is an unknown id"),
        ("[5, 5, 20, 10]", "[5, 5, 20]", "annotation 1: bbox must be"),
        ("[5, 5, 20, 10]", "[5, 5, NaN, 10]", "annotation 1: expected a number"),
        ('"images": [', '"images": [7, ', "not laid out as"),
        ("}", "", "not valid JSON"),
    ],
)
def test_coco_errors_name_the_place(coco_folder, old, new, message):
    file = coco_folder / "annotations/instances_val2017.json"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"instances_val2017.json: {message}"):
        open_dataset(coco_folder)


def test_the_twelve_figures_equal_pycocotools(real_data):
    folder = real_data / "oracles/coco_metrics"
    figures = evaluate_results(folder / "detections.json", open_dataset(folder))
    assert figures["coco"] == pytest.approx(
        json.loads((folder / "expected.json").read_text()), abs=1e-6
    )


def test_real_files_are_read_whole(real_data):
    ucas = open_dataset(real_data / "samples/ucas-aod")
    lines = [len(s.path.with_suffix(".txt").read_text().strip().splitlines()) for s in ucas]
    assert ucas.classes == ["car", "plane"] and [len(s.labels) for s in ucas] == lines
    photos = open_dataset(real_data / "samples/coco")
    truth = json.loads((real_data / "samples/coco/annotations/instances_val2017.json").read_text())
    assert sum(len(s.labels) for s in photos) == len(truth["annotations"])
    assert any(s.difficult.any() for s in photos) and all(s.path for s in photos)
    cells = open_dataset(real_data / "bccd", "trainval")
    assert (len(cells), cells.classes) == (292, ["Platelets", "RBC", "WBC"])
