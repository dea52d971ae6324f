"""What we write, we read back; and a folder run loses nothing."""

import json
import shutil

import numpy as np
import pytest
from helpers import run

import kerasrdd
from kerasrdd import Detections, InputError
from kerasrdd.boxes import iou
from kerasrdd.evaluation import evaluate_results
from kerasrdd.inference.attaching import attach_source
from kerasrdd.inference.folder_run import PicturesRun, ResultsRun

PRESET = "hisrdd_nano_ssdd"
OUTPUTS = [(f"a.{end}", None) for end in ("json", "jsonl", "csv", "geojson", "coco.json")]


@pytest.fixture(scope="module")
def truth(ships):
    dataset = kerasrdd.open_dataset(ships, "test")
    dataset.classes = ["=cargo/tug é"]
    found = (Detections(s.boxes, [0.9, 0.8, 0.7], s.labels, dataset.classes) for s in dataset)
    return dataset, [attach_source(f, s.scene()) for f, s in zip(found, dataset, strict=True)]


@pytest.mark.parametrize(("name", "kind"), [*OUTPUTS, ("submission", "dota")])
def test_results_are_read_back_and_scored(name, kind, truth, tmp_path):
    dataset, results = truth
    kerasrdd.save_detections(results, tmp_path / name, kind)
    for found, again in zip(results, kerasrdd.read_detections(tmp_path / name), strict=True):
        assert (again.path.stem, again.names) == (found.path.stem, found.names)
        np.testing.assert_allclose(again.scores, found.scores)
        assert np.diag(iou(found.boxes, again.boxes)).min() > 0.998
    assert evaluate_results(tmp_path / name, dataset)["ap75"] == pytest.approx(1)


@pytest.mark.parametrize(("name", "kind"), [("labels.coco.json", None), (".", "yolo")])
def test_results_open_as_a_dataset(name, kind, truth, tmp_path):
    dataset, results = truth
    kerasrdd.save_detections(results, tmp_path / name, kind)
    (tmp_path / "images").mkdir()
    for sample in dataset:
        shutil.copy(sample.path, tmp_path / "images")
    again = kerasrdd.open_dataset(tmp_path)
    assert again.classes == dataset.classes
    for sample, other in zip(dataset, again, strict=True):
        np.testing.assert_allclose(other.boxes, sample.boxes, atol=1e-3)


def test_corrected_labels_are_never_written_over(truth, tmp_path):
    kerasrdd.save_detections(truth[1], tmp_path, "yolo")
    kerasrdd.save_detections(truth[1][:2], tmp_path, "yolo")
    first, _ = sorted((tmp_path / "labels").iterdir())
    first.write_text("0 0.5 0.5 0.1 0.1\n")
    with pytest.raises(InputError, match="changed by other means"):
        kerasrdd.save_detections(truth[1], tmp_path, "yolo")


@pytest.mark.parametrize("output", ["found.jsonl", "pictures"])
def test_an_interrupted_run_keeps_its_results_and_resumes(output, ships, tmp_path, monkeypatch):
    for folder in "abc":
        (tmp_path / "in" / folder).mkdir(parents=True)
        shutil.copy(ships / "JPEGImages/s00.png", tmp_path / "in" / folder / "x.png")
    command = (
        "detect",
        tmp_path / "in",
        "--model",
        PRESET,
        "--output",
        tmp_path / output,
        "--json",
    )
    kind = PicturesRun if output == "pictures" else ResultsRun
    add = kind.add

    def add_one(self, found):
        if found.path.parent.name != "a":
            raise KeyboardInterrupt
        add(self, found)

    with monkeypatch.context() as patch:
        patch.setattr(kind, "add", add_one)
        assert run(*command).exit_code == 1
    if output == "found.jsonl":
        assert len(kerasrdd.read_detections(tmp_path / output)) == 1
        with (tmp_path / "found.jsonl.partial.jsonl").open("a") as journal:
            journal.write('{"image": "cut sho')
        assert "other options" in run(*command, "--resume", "--flips").stderr
    searched = [json.loads(line)["image"] for line in run(*command, "--resume").stdout.splitlines()]
    assert searched == [str(tmp_path / "in" / folder / "x.png") for folder in "bc"]
    assert not run(*command, "--resume").stdout
    assert {path.name for path in tmp_path.iterdir()} == {"in", output}
    if output == "found.jsonl":
        assert [len(found) for found in kerasrdd.read_detections(tmp_path / output)] == [3] * 3


def test_files_of_one_name_do_not_collide_in_a_submission(truth, tmp_path):
    one, other = (found[:1] for found in truth[1][:2])
    one.path, other.path = tmp_path / "a/x.png", tmp_path / "b/x.png"
    kerasrdd.save_detections([one, other], tmp_path / "out", "dota")
    assert [f.path.as_posix() for f in kerasrdd.read_detections(tmp_path / "out")] == ["a/x", "b/x"]
