"""Two Dask workers on loopback, in processes of their own, with a stand-in network."""

import os
import pickle
import signal
import socket
from pathlib import Path

import cv2
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import run
from rasters import write_raster
from stand_ins import ANCHORS, BlobModel, blob_finder, blobs

from kerasrdd import InputError, Predictor, Record
from kerasrdd.imagery import windows
from kerasrdd.inference import image_search


class Witness:
    """Networks that leave a file for each process that runs them; one may die of an image."""

    def __init__(self, folder, fatal_shape=None):
        self.folder, self.fatal_shape = folder, fatal_shape

    def __call__(self, demand):
        return self.network

    def network(self, images):
        (self.folder / f"{os.getpid()}.pid").touch()
        if images.shape[1:3] == self.fatal_shape and not (self.folder / "died").exists():
            (self.folder / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return blob_finder(images)

    def processes(self):
        return {int(file.stem) for file in self.folder.glob("*.pid")}


def predictor_of(networks):
    return Predictor(networks, Record(("a",), tile_size=128), ANCHORS)


def as_dicts(results):
    return [found.to_dict() for found in results]


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        tests = Path(__file__).parents[1]
        patch.setenv("PYTHONPATH", os.pathsep.join([str(tests), str(tests / "inference")]))
        settings = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
        with LocalCluster(n_workers=2, silence_logs=50, **settings) as cluster:
            yield cluster.scheduler_address


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, and the paths are relative
    Path("images").mkdir()
    for number in range(24):
        image = blobs([[30 + number, 40, 30, 12, number / 10]], 80 + 8 * (number == 9), 96)
        cv2.imwrite(f"images/{number:02}.png", image)
    return Path("images")


def test_images_are_shared_out_and_outlive_a_workers_death(address, images, tmp_path):
    witness = Witness(tmp_path, fatal_shape=(88, 96))
    found = predictor_of(witness).detect(images, scheduler=address)
    assert (tmp_path / "died").exists()
    assert len(witness.processes()) >= 2 and os.getpid() not in witness.processes()
    assert as_dicts(found) == as_dicts(predictor_of(witness).detect(images))
    assert [len(one) for one in found] == [1] * 24


def test_a_large_scenes_windows_are_shared_out(address, tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "LARGEST_WINDOW", 300)
    monkeypatch.setattr(image_search, "LARGE_PIXELS", 400**2)
    boxes = [[x, y, 110, 16, x + y] for x in range(70, 1150, 130) for y in range(70, 850, 130)]
    scene = write_raster(tmp_path / "scene.tif", blobs(boxes, 900, 1200))
    witness = Witness(tmp_path)
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        found = predictor_of(witness).detect(scene, scheduler=client)
        assert not any("kerasrdd" in name for name in client.run(plugin_names).popitem()[1])
    assert len(witness.processes()) == 2 and os.getpid() not in witness.processes()
    alone = predictor_of(witness).detect(scene)
    assert len(found) == len(boxes) and found.to_dict() == alone.to_dict()
    assert found.georeference == alone.georeference
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).crops()[0], alone.crops()[0])


def plugin_names(dask_worker):
    return list(dask_worker.plugins)


def test_the_command_writes_one_processs_output_and_resumes(address, images, monkeypatch):
    model = BlobModel()
    model.serve_the_command_line(monkeypatch)
    command = ["detect", images, "--model", "model.keras", "--output"]
    run(*command, "alone.csv")
    whole = (images / "05.png").read_bytes()
    (images / "05.png").write_bytes(whole[:100])
    model.shown.clear()
    first = run(*command, "shared.csv", "--scheduler", address)
    assert first.exit_code == 1 and "05.png" in first.stderr and not model.shown
    (images / "05.png").write_bytes(whole)
    assert "Skipping 23" in run(*command, "shared.csv", "--resume").stderr
    assert Path("shared.csv").read_text() == Path("alone.csv").read_text()


def test_an_array_is_searched_here(address, tmp_path):
    witness = Witness(tmp_path)
    found = predictor_of(witness).detect(blobs([[40, 40, 30, 12, 0]], 80, 96), scheduler=address)
    assert len(found) == 1 and witness.processes() == {os.getpid()}


def test_a_scheduler_that_is_not_there_is_named(images, tmp_path, monkeypatch):
    monkeypatch.setattr("kerasrdd.inference.cluster.CONNECTING_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        absent = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{absent}: no Dask scheduler"):
            predictor_of(Witness(tmp_path)).detect(images, scheduler=absent)
