import json
import os
import platform
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import run, shapes_dataset

import kerasrdd
from kerasrdd.training import choose_model, pacer, timetable
from kerasrdd.training.run_folder import RunFolder

PRESET = "hisrdd_nano_ssdd"
REPORT = ("curves.png", "precision_recall.png", "predictions.jpg")
SAVED = Path(__file__).parents[1] / "saved"


def in_new_process(*arguments):
    """Returns a command's output, and whether it imported TensorFlow."""
    command = [sys.executable, "-X", "importtime", "-m", "kerasrdd", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, "tensorflow.python" in done.stderr


def test_the_demo_finds_most_ships(tmp_path):
    (tmp_path / "demo.png").write_text("replaced on request, and then ours to replace")
    assert run("demo", "--output", tmp_path / "demo.png", "--overwrite").exit_code == 0
    report = json.loads(run("demo", "--output", tmp_path / "demo.png", "--json").stdout)
    assert report["found"] >= 10 and report["false"] <= 1
    assert cv2.imread(report["picture"]).shape == (640, 640, 3)


def test_presets_are_listed_without_tensorflow():
    output, heavy = in_new_process("presets", "--json")
    assert not heavy
    for row in json.loads(output):
        assert {"name", "parameters", "dataset", "split", "metrics", "licence"} <= set(row)
    assert PRESET in run("presets").stdout


def test_a_second_detect_needs_no_tensorflow_and_agrees_with_python(ships):
    image = ships / "JPEGImages/s00.png"
    first = run("detect", image, "--model", PRESET, "--json").stdout
    assert in_new_process("detect", image, "--model", PRESET, "--json") == (first, False)
    assert json.loads(first) == kerasrdd.load(PRESET).detect(image).to_dict()
    assert json.loads(first)["detections"][0].keys() == {"class", "score", "box", "corners"}


def test_the_cache_never_gives_a_stale_or_damaged_model(ships, tmp_path, monkeypatch):
    monkeypatch.setenv("KERASRDD_CACHE", str(tmp_path / "cache"))
    model, file = kerasrdd.load(SAVED / "format1.keras"), tmp_path / "model.keras"
    command = ("detect", ships / "JPEGImages/s00.png", "--model", file, "--json")
    model.save(file)
    nothing = run(*command).stdout
    assert not json.loads(nothing)["detections"]
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-500] + bytes(range(250)) * 2)
    assert run(*command).stdout == nothing
    model.head.class_output.bias.assign(np.full(6, 9.0))
    model.save(file)
    assert json.loads(run(*command).stdout)["detections"]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_a_cache_that_others_can_write_is_not_used(ships, tmp_path, monkeypatch):
    monkeypatch.setenv("KERASRDD_CACHE", str(tmp_path))
    tmp_path.chmod(0o777)
    result = run("detect", ships / "JPEGImages/s00.png", "--model", SAVED / "format1.keras")
    assert result.exit_code == 0 and not list(tmp_path.iterdir())


def test_a_folder_run_mirrors_folders_and_outlives_a_bad_file(ships, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / "in" / folder).mkdir(parents=True)
        shutil.copy(ships / "JPEGImages/s00.png", tmp_path / "in" / folder / "x.PNG")
    (tmp_path / "in/a/bad.jpg").write_text("not an image")
    result = run("detect", tmp_path / "in", "--model", PRESET, "--output", tmp_path / "out")
    assert result.exit_code == 1 and "bad.jpg: not an image" in result.stderr
    assert (tmp_path / "out/a/x.PNG").exists() and (tmp_path / "out/b/x.PNG").exists()
    run("detect", tmp_path / "in", "--model", PRESET, "--output", tmp_path / "found.json")
    assert len(json.loads((tmp_path / "found.json").read_text())) == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("detect {d}/none.jpg --model {m}", "none.jpg: no such file"),
        ("detect {d}/JPEGImages --model nano", "neither a .keras file nor a preset"),
        ("detect {d}/JPEGImages --model hisrdd_nano", "untrained"),
        ("detect {d}/JPEGImages --model {m} --output {d}/JPEGImages", "would overwrite an input"),
        ("detect {d}/JPEGImages --model {m} --output {t}/a.png", "one picture can't hold 23"),
        ("detect {d}/JPEGImages --model {m} --scale 0", "scale must be a positive number"),
        ("detect {d}/JPEGImages --model {m} --threshold 50", "threshold must be from 0 to 1"),
        ("detect {d}/JPEGImages --model {m} --classes car", "no class 'car'; it knows ship"),
        ("evaluate {d}", "either --model or --detections"),
        ("train {d} --output {t} --split train --val-split train", "overlap"),
        ("train {d} --output {t} --epochs 1 --minutes 1", "not both"),
        ("train {d} --output {t} --batch-size 0", "batch_size must be above zero"),
        ("train {d} --output {t} --resume", "no run to resume"),
        ("train {d} --output {t} --recipe {d}/ImageSets/Main/test.txt", "not valid TOML"),
    ],
)
def test_a_mistake_gets_one_line(command, message, ships, tmp_path):
    result = run(*(word.format(d=ships, m=PRESET, t=tmp_path) for word in command.split()))
    assert result.exit_code and not result.stdout
    assert message in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other CPUs are left alone")
@pytest.mark.parametrize(("batch_size", "wanted"), [(1, None), (8, "1")])
def test_only_training_in_batches_asks_for_onednn(batch_size, wanted, ships, tmp_path, monkeypatch):
    monkeypatch.setattr("kerasrdd.training.run.train", lambda *_: {"epoch": 1})
    assert run("train", ships, "--output", tmp_path, "--batch-size", batch_size).exit_code == 0
    assert os.environ.get("TF_ENABLE_ONEDNN_OPTS") == wanted


def test_loading_a_model_leaves_onednn_alone():
    script = "import os, kerasrdd.models; assert 'TF_ENABLE_ONEDNN_OPTS' not in os.environ"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_fine_tuning_teaches_a_preset_a_new_class(ships, tmp_path):
    untuned = kerasrdd.load(PRESET, classes=["boat"])
    boats = kerasrdd.open_dataset(ships, "test", classes={"ship": "boat"})
    assert kerasrdd.evaluate(untuned, boats)["recall"] < 0.1

    data = (ships, "--classes", "ship=boat", "--json")
    command = ("train", *data, "--output", tmp_path, "--model", PRESET, "--steps", 30)
    result = run(*command, "--batch-size", 4)
    assert "validating on 2 (held out" in result.stderr
    best = json.loads(result.stdout)
    scores = json.loads(run("evaluate", *data, "--model", best["model"]).stdout)
    assert scores["split"] == "test" and scores["threshold"] == best["threshold"]
    assert scores["per_class"]["boat"]["ap50"] > 0.8 and scores["recall"] > 0.5
    assert all(cv2.imread(str(tmp_path / name)).std() > 10 for name in REPORT)
    assert "<td>boat</td>" in (tmp_path / "report.html").read_text("utf-8")
    assert "holds a run already" in run(*command).stderr


def test_minutes_bound_the_command_and_are_used(ships, tmp_path, monkeypatch):
    """The run's clock moves by two seconds a step, so the machine's speed plays no part."""
    started = now = time.monotonic()
    count_step = timetable.Timetable.count_step

    def slow_step(self, batch):
        nonlocal now
        count_step(self, batch)
        now += 2
        assert now - started < 60

    monkeypatch.setattr(timetable.Timetable, "count_step", slow_step)
    for module in (timetable, pacer):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now))
    options = ("--model", SAVED / "format1.keras", "--batch-size", 2, "--minutes", 1)
    assert run("train", ships, "--output", tmp_path, *options).exit_code == 0
    assert now - started > 50 and RunFolder(tmp_path).read_state().progress == 1


def test_an_interrupted_run_resumes_with_its_optimiser(ships, tmp_path, monkeypatch):
    command = (
        "train",
        ships,
        "--output",
        tmp_path,
        "--model",
        SAVED / "format1.keras",
        "--epochs",
        3,
    )
    write = RunFolder.write_checkpoint

    def write_then_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("kerasrdd.training.pacer.LEAST_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(RunFolder, "write_checkpoint", write_then_stop)
        assert run(*command).exit_code == 1
    assert RunFolder(tmp_path).read_state().steps == 1
    assert "differ" in run(*command, "--resume", "--seed", 5).stderr
    other = shutil.copytree(ships, tmp_path / "other")
    (other / "ImageSets/Main/train.txt").write_text("s01\ns02\ns03")
    assert "other images" in run("train", other, *command[2:], "--resume").stderr
    with RunFolder(tmp_path).held(None, {}, resume=True):
        assert "another run is training" in run(*command, "--resume").stderr
    assert run(*command, "--resume").exit_code == 0
    assert int(kerasrdd.load(tmp_path / "checkpoint.keras").optimizer.iterations) == 6


def test_a_run_saved_in_format_1_resumes(ships, tmp_path):
    recipe = {"model": str(SAVED / "format1.keras"), "steps": 4, "batch_size": 2, "sgd": None}
    (tmp_path / "settings.json").write_text(json.dumps({"format_version": 1, "recipe": recipe}))
    shutil.copy(SAVED / "format1.keras", tmp_path / "checkpoint.keras")
    with zipfile.ZipFile(tmp_path / "checkpoint.keras", "a") as archive:
        archive.writestr("run.json", '{"progress": 0.5, "steps": 2, "best": null, "log": []}')
    model = kerasrdd.train(shapes_dataset(range(4)), tmp_path, resume=True)
    assert int(model.optimizer.iterations) == 4


def test_python_trains_as_the_command_does_and_says_what_it_chose(tmp_path, capsys):
    model = kerasrdd.train(shapes_dataset(range(6), upright=True), tmp_path, steps=2, batch_size=2)
    assert model.classes == ["bar", "square"] and "research use" in model.terms
    said = capsys.readouterr().err
    assert all(text in said for text in ("hisrdd_nano_aerial", "Terms:", "tiles, upright"))
    assert choose_model(shapes_dataset(range(6))) == "hisrdd_nano_aerial"


def test_an_unreadable_training_image_is_named(ships, tmp_path):
    data = shutil.copytree(ships, tmp_path / "data")
    (data / "JPEGImages/s03.png").write_text("not an image")
    options = ("--model", SAVED / "format1.keras", "--val-split", "none")
    result = run("train", data, "--output", tmp_path / "run", *options)
    assert result.exit_code == 1 and "s03.png: not an image" in result.stderr.splitlines()[-1]
    assert not list((tmp_path / "run").glob("[!.]*"))


def test_a_bad_file_is_reported_before_a_model_is_loaded(tmp_path, monkeypatch):
    monkeypatch.setenv("KERASRDD_CACHE", str(tmp_path / "empty cache"))
    monkeypatch.delattr("kerasrdd.cli.model.import_keras_quietly")
    (tmp_path / "a.jpg").write_text("not a picture")
    result = run("detect", tmp_path / "a.jpg", "--model", PRESET, "--output", tmp_path / "a.csv")
    assert result.exit_code == 1 and "a.jpg: not an image" in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["a.jpg"]
