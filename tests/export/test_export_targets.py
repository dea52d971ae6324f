"""Where an export may be written, and which images `--data` gives it."""

import shutil
from types import SimpleNamespace

import pytest
from helpers import run

from kerasrdd import InputError
from kerasrdd.export.export_formats import check_target, choose_format
from kerasrdd.stamps import put_in_place

PRESET = "hisrdd_nano_ssdd"


@pytest.mark.parametrize(
    ("output", "mine"),
    [
        ("a.onnx", "a.onnx"),
        ("a.tflite", "a.tflite.json"),
        ("a.xml", "a.bin"),
        ("saved", "saved/saved_model.pb"),
    ],
)
def test_no_file_of_an_export_replaces_a_users(output, mine, tmp_path):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    result = run("export", PRESET, tmp_path / output)
    assert result.exit_code == 1 and "--overwrite" in result.stderr
    assert (tmp_path / mine).read_text() == "mine"


def test_a_saved_model_is_ours_until_a_file_is_added_or_changed(tmp_path):
    (tmp_path / "draft/assets").mkdir(parents=True)
    (tmp_path / "draft/saved_model.pb").write_text("graph")
    put_in_place(tmp_path / "draft", tmp_path / "saved")
    check_target(tmp_path / "saved", "saved_model", overwrite=False)
    (tmp_path / "saved/assets/names.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        check_target(tmp_path / "saved", "saved_model", overwrite=False)
    (tmp_path / "saved/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds more than"):
        check_target(tmp_path / "saved", "saved_model", overwrite=True)


@pytest.mark.parametrize("output", ["ships-1.5", "ships.v2/"])
def test_a_folder_may_have_a_dot_in_its_name(output):
    assert choose_format(output, None, int8=False, has_images=False) == "saved_model"


def test_data_gives_a_split_named_validation(ships, tmp_path, monkeypatch):
    lists = shutil.copytree(ships, tmp_path / "data") / "ImageSets/Main"
    (lists / "test.txt").rename(lists / "validation.txt")
    counter = SimpleNamespace(export=lambda *arguments, images, **options: len(images))
    monkeypatch.setattr("kerasrdd.models.load", lambda name: counter)
    result = run("export", PRESET, tmp_path / "a.xml", "--data", tmp_path / "data", "--json")
    assert result.stdout == "7\n"
