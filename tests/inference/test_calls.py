"""`kerasrdd.detect`: its sources, its model, and what it tells the user."""

import gc
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from helpers import run
from rasterio.vrt import WarpedVRT
from rasters import write_raster
from stand_ins import BlobModel, blobs

import kerasrdd
from kerasrdd import InputError, calls, presets
from kerasrdd.data.generated import radar_scene

IMAGE = blobs([[40, 30, 30, 12, 0.3], [120, 70, 30, 12, 0]], 96, 160, cars=[0])
RADAR = "hisrdd_nano_ssdd"


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raster(Path("survey [1]/a.tif"), IMAGE)
    cv2.imwrite("survey [1]/b.png", IMAGE[..., ::-1])
    Path("survey [1]/notes.txt").write_text("no image")
    return BlobModel()


def test_folders_and_patterns_give_lists(model):
    def names(source):
        return [found.path.name for found in kerasrdd.detect(source, model)]

    assert (
        names("survey [1]") == names("survey [1]/*") == names(Path("**/?.*")) == ["a.tif", "b.png"]
    )
    assert names("*/*.png") == ["b.png"] and names(["*/b.*", "*/a.*"]) == ["b.png", "a.tif"]
    assert [len(found) for found in kerasrdd.stream("survey [1]/b.png", model)] == [2]
    with pytest.raises(InputError, match="no image or video matches"):
        kerasrdd.detect("*.jpg", model)


@pytest.mark.parametrize("name", ["a.tif", "b.png"])
def test_bytes_and_file_objects_give_what_the_file_does(name, model):
    path = Path("survey [1]", name)
    expected, written = kerasrdd.detect(path, model), io.BytesIO()
    written.write(path.read_bytes())
    with path.open("rb") as file:
        results = [kerasrdd.detect(source, model) for source in (path.read_bytes(), written, file)]
    assert [found.path for found in results] == [None, None, path]
    copy = results[0].source.path.path
    results[0] = pickle.loads(pickle.dumps(results[0]))
    gc.collect()
    assert not copy.exists()
    for found in results:
        assert found.georeference == expected.georeference
        np.testing.assert_array_equal(found.draw(), expected.draw())


@pytest.mark.parametrize("content", [b"", b"no image", b"II*\0 cut short"])
def test_bad_bytes_are_named_as_such(content, model):
    with pytest.raises(InputError, match=r"^the bytes given: "):
        kerasrdd.detect(content, model)


def test_open_datasets(model):
    path = Path("survey [1]/a.tif")
    with rasterio.open(path) as file, rasterio.MemoryFile(path.read_bytes()) as memory:
        with WarpedVRT(file, crs="EPSG:3857") as warped, memory.open() as in_memory:
            plain, *others = kerasrdd.detect([file, in_memory, warped], model)
        assert kerasrdd.detect(file, model).path == path
    assert others[1].georeference.crs == "EPSG:3857"
    for found in others:
        places = (f[f.names == "car"] for f in (found, plain))
        centres = [f.georeference.to_lonlat(f.boxes[:, :2]) for f in places]
        np.testing.assert_allclose(*centres, atol=1e-5)
        assert len(found.crops()) == 2
    with pytest.raises(InputError, match="closed"):
        kerasrdd.detect(file, model)


def test_the_command_line_names_a_chosen_model_and_its_scales(model, monkeypatch):
    monkeypatch.setattr(presets, "DEFAULT", RADAR)
    BlobModel(finds_scale=True, halvings=1).serve_the_command_line(monkeypatch)
    result = run("detect", "survey [1]", "--output", "a.geojson")
    assert result.stderr.count("\n") == 1 and presets.describe(RADAR)["licence"] in result.stderr
    assert "(at scales 0.5, 1)\n" in result.stdout
    assert kerasrdd.read_detections("a.geojson")[0].scales == (0.5, 1)
    named = run("detect", "survey [1]", "--model", RADAR, "--scale", 1)
    assert not named.stderr and "scale" not in named.stdout


def test_where_nothing_is_found_one_line_says_what_to_try(model, monkeypatch, caplog):
    calls._say_once.cache_clear()
    model.serve_the_command_line(monkeypatch)
    advice = run("detect", "survey [1]", "--model", "model.keras", "--threshold", 0.99).stderr
    assert advice.count("\n") == 1
    assert all(part in advice for part in ("--threshold 0.49", "--scale", RADAR, "ship, car"))
    kerasrdd.detect(IMAGE, model)
    assert not caplog.messages
    for _ in range(2):
        kerasrdd.detect(blobs([], 64, 64), model)
    assert len(caplog.messages) == 1 and "threshold=0.15" in caplog.messages[0]


def test_a_later_script_needs_no_tensorflow(model, monkeypatch):
    calls._predictor_for.cache_clear()
    cv2.imwrite("sea.png", radar_scene(3, 256, 0)[0])
    first = kerasrdd.detect("sea.png", RADAR)
    monkeypatch.delattr(calls, "cached_predictor")  # this process has it now
    assert len(kerasrdd.detect("sea.png", RADAR)) == len(first)
    script = (
        f"import sys, kerasrdd; kerasrdd.presets.DEFAULT = '{RADAR}'\n"
        "for _ in range(2): found = kerasrdd.detect('sea.png')\n"
        "print(len(found), {'keras', 'tensorflow'} & set(sys.modules))"
    )
    if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
        pytest.skip("only OpenVINO's networks are cached")
    later = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert len(first) and later.stdout == f"{len(first)} set()\n"
    assert later.stderr.count("\n") == 1 and "Apache-2.0" in later.stderr
