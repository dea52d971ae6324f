"""`kerasrdd detect --output` loses no one's work. A stand-in for the model keeps these quick."""

import json
import os
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from helpers import run

from kerasrdd import Detections
from kerasrdd.cli import main
from kerasrdd.imagery.opening import open_scene
from kerasrdd.inference.attaching import attach_source
from kerasrdd.record import Record

OUTPUTS = ["out.jsonl", "out.csv", "out.coco.json", "out --format yolo", "out --format dota"]


class Finder:
    """Finds a box in each image, and calls `before` ahead of each."""

    def __init__(self):
        self.before = lambda name: None
        self.searched = []
        self.name = "ship"
        self.record = Record(("ship",))

    def search(self, images, options, on_unreadable):
        self.searched = []
        for image in images:
            self.before(image.stem)
            if not image.stat().st_size:
                on_unreadable(OSError(f"{image}: empty"))
                continue
            self.searched.append(image.stem)
            found = Detections([[20, 20, 16, 8, 0]], [0.9], [0], [self.name])
            yield attach_source(found, open_scene(image))


@pytest.fixture
def finder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    for name in "abc":
        cv2.imwrite(f"in/{name}.png", np.zeros((40, 40, 3), np.uint8))
    for model in ("one", "two"):  # alike in name, size and time
        os.mkdir(model)
        Path(model, "model.keras").write_text(model)
        os.utime(Path(model, "model.keras"), (0, 0))
    finder = Finder()
    monkeypatch.setattr(
        sys.modules["kerasrdd.cli.detect"], "open_predictor", lambda *arguments: finder
    )
    return finder


def detect(output, *options, model="one", source="in"):
    command = ["detect", source, "--model", f"{model}/model.keras", "--output", *output.split()]
    return run(*command, *options)


def interrupted(finder, output, *options, **more):
    def stop(name):
        if name == "b":
            raise KeyboardInterrupt

    finder.before = stop
    assert "Aborted" in detect(output, *options, **more).stderr
    finder.before = lambda name: None


def written(output):
    path = Path(output.split()[0])
    return {file: file.read_bytes() for file in [path, *path.rglob("*")] if file.is_file()}


@pytest.mark.parametrize(("output", "file"), [("a.geojson", "a.geojson"), ("out", "out/c.png")])
def test_a_users_file_stops_a_run_before_it_starts(output, file, finder):
    os.mkdir("out")
    Path(file).write_text("mine")
    for options in ([], ["--resume"]):
        assert "--overwrite" in detect(output, *options).stderr
    assert Path(file).read_text() == "mine" and not finder.searched
    assert detect(output, "--overwrite").exit_code == 0 and Path(file).read_bytes() != b"mine"
    assert detect(output, model="two").exit_code == 0 and finder.searched == list("abc")


def test_a_file_made_during_a_run_is_kept_and_so_are_the_results(finder):
    finder.before = lambda name: Path("out.csv").write_text("mine")
    assert "--overwrite" in detect("out.csv").stderr and Path("out.csv").read_text() == "mine"
    again = detect("out.csv", "--resume", "--overwrite")
    assert "Skipping 3" in again.stderr and Path("out.csv").read_text().count("ship") == 3


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_interrupted_rerun_leaves_the_finished_output(output, finder):
    detect(output)
    whole = written(output)
    interrupted(finder, output, model="two")
    assert written(output) == whole
    assert detect(output, "--resume", model="two").exit_code == 0
    assert finder.searched == ["b", "c"] and not list(Path().glob("*.partial.jsonl"))


def test_forgetting_resume_keeps_the_journal(finder):
    interrupted(finder, "out.json")
    journal = Path("out.json.partial.jsonl").read_bytes()
    assert "--resume" in detect("out.json").stderr
    assert Path("out.json.partial.jsonl").read_bytes() == journal
    assert detect("out.json", "--overwrite").exit_code == 0 and finder.searched == list("abc")


def test_a_run_that_met_a_bad_file_can_be_resumed_or_repeated(finder):
    Path("in/b.png").write_bytes(b"")
    for _ in range(2):
        assert "b.png: empty" in detect("out.coco.json").stderr and finder.searched == ["a", "c"]
    shutil.copy("in/a.png", "in/b.png")
    assert detect("out.coco.json", "--resume").exit_code == 0 and finder.searched == ["b"]
    assert len(json.loads(Path("out.coco.json").read_text())["images"]) == 3


@pytest.mark.parametrize("output", [*OUTPUTS, "out"])
def test_a_finished_output_is_not_resumed_with_another_model(output, finder):
    detect(output)
    whole = written(output)
    assert "another model" in detect(output, "--resume", model="two").stderr
    assert "other options" in detect(output, "--resume", "--threshold", 0.1).stderr
    assert written(output) == whole
    os.utime("one/model.keras")
    assert detect(output, "--resume").exit_code == 0


def test_a_resumed_rerun_redraws_the_earlier_models_pictures(finder):
    detect("out")
    interrupted(finder, "out", model="two")
    assert detect("out", "--resume", model="two").exit_code == 0 and finder.searched == ["b", "c"]


@pytest.mark.parametrize("output", ["out.csv", "out --format yolo", "out"])
def test_a_second_run_on_one_output_is_refused(output, finder):
    second = []

    def start_second(name):
        finder.before = lambda name: None
        second.append(detect(output, "--overwrite", model="two"))

    finder.before = start_second
    assert detect(output).exit_code == 0 and "another run is writing" in second[0].stderr
    assert not list(Path().rglob("*.lock"))


def test_runs_on_other_images_share_a_folder_of_pictures(finder):
    finder.before = lambda name: name == "a" and detect("out", source="in/b.png")
    detect("out", source="in/a.png")
    assert sorted(file.name for file in Path("out").glob("*.png")) == ["a.png", "b.png"]


def test_our_pictures_inside_the_source_are_not_searched(finder):
    for _ in range(2):
        assert detect("in/drawn").exit_code == 0 and finder.searched == list("abc")
    assert "overwrite an input" in detect("in", "--overwrite").stderr


@pytest.mark.parametrize("output", ["scale1.5/", "scale1.5", "v2.final/", "~/pictures"])
def test_a_folders_name_is_taken_as_typed(output, finder, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert detect(output, source="~/in").exit_code == 0
    assert Path(output.removeprefix("~/"), "a.png").exists() and not Path("~").exists()


def test_a_name_that_the_outputs_encoding_lacks_is_escaped(finder):
    finder.name = "船é"
    command = ["detect", "in/a.png", "--model", "one/model.keras"]
    result = CliRunner(charset="cp1252").invoke(main, command, catch_exceptions=False)
    assert result.stdout.endswith(": 1 \\u8239é\n")


def test_the_demo_keeps_a_users_picture(tmp_path):
    (tmp_path / "demo.png").write_text("mine")
    assert "--overwrite" in run("demo", "--output", tmp_path / "demo.png").stderr
    assert (tmp_path / "demo.png").read_text() == "mine"
