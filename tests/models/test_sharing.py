"""A model as a folder, here or on a mock of the Hub that listens on the loopback address."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import run, shapes_scene, tiny_backbone, tiny_model

import kerasrdd
from kerasrdd import InputError, presets

IMAGES = shapes_scene(0)[0][None]
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    model, folder = tiny_model(), tmp_path_factory.mktemp("shared") / "shapes"
    model.terms = "For <b>research</b> only"
    model.save(f"{folder}/")
    return model, folder


@pytest.fixture
def hub(shared, tmp_path, monkeypatch):
    """Serves the shared folder as `user/shapes`, and yields the requests that it has had."""
    requests = []

    class Files(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            file = shared[1] / self.path.rpartition("/")[2]
            found = self.path.startswith("/user/shapes/resolve/") and file.is_file()
            content = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Files) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        constants = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }
        for name, value in constants.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield requests
        server.shutdown()


def assert_same(loaded, model):
    assert (loaded.record, loaded.terms) == (model.record, model.terms)
    np.testing.assert_array_equal(loaded(IMAGES)["offsets"], model(IMAGES)["offsets"])


def test_a_folder_holds_the_model_its_card_and_its_terms(shared):
    model, folder = shared
    assert_same(kerasrdd.load(folder), model)
    card = (folder / "README.md").read_text()
    assert f"\n    {model.terms}\n" in card and "\n    bar\n    square\n" in card


def test_a_presets_terms_reach_the_folder_of_a_model_made_from_it(tmp_path):
    kerasrdd.load("hisrdd_nano_ssdd", classes=["boat"]).save(tmp_path / "boats")
    terms = presets.describe("hisrdd_nano_ssdd")["licence"]
    assert terms in (tmp_path / "boats/README.md").read_text()
    assert kerasrdd.load(tmp_path / "boats").terms == terms


def test_a_model_loads_from_the_hub(shared, hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 2 * 10**9)  # for ever
    loaded = kerasrdd.load("hf://user/shapes")
    assert_same(loaded, shared[0])
    assert loaded.initialised_from == "the shared model hf://user/shapes"
    presets.files_of("hf://user/shapes@v1")
    assert hub[-1] == "/user/shapes/resolve/v1/weights.safetensors"
    assert all(path.startswith("/user/shapes/resolve/") for path in hub)


@pytest.mark.parametrize(
    ("address", "message"), [("hf://user/other", "can't download"), ("hf://shapes", "write it as")]
)
def test_a_wrong_address_gets_one_line(address, message, hub, tmp_path):
    result = run("export", address, tmp_path / "a.onnx")
    assert result.exit_code == 1 and message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_runs_folder_gives_its_best_model(shared, tmp_path):
    with pytest.raises(InputError, match="holds neither"):
        presets.files_of(tmp_path)
    shutil.copy(SAVED / "format2.keras", tmp_path / "model.keras")
    assert kerasrdd.load(tmp_path).record.bands == (3, 2, 1)
    with pytest.raises(InputError, match="holds a run"):
        shared[0].save(tmp_path)


def test_saving_again_keeps_a_card_that_was_edited(shared, tmp_path):
    model, card = shared[0], tmp_path / "README.md"
    model.save(tmp_path)
    card.write_text("My own words")
    model.save(tmp_path)
    assert card.read_text() == "My own words"
    with pytest.raises(InputError, match="holds a model already"):
        model.save(tmp_path, overwrite=False)


def edited(folder, target, change):
    shutil.copytree(folder, target)
    preset = json.loads((target / "preset.json").read_text())
    change(preset["model"])
    (target / "preset.json").write_text(json.dumps(preset))
    return target


@pytest.mark.parametrize(
    "named",
    [
        {"module": "collections", "class_name": "Counter", "config": {}},
        {"module": "math", "class_name": "function", "config": "sqrt"},
        {"module": "keras.layers", "class_name": "Lambda", "config": {}},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {}},
        {"module": "keras.callbacks", "class_name": "CSVLogger", "config": {}},
        {"class_name": "Lambda", "registered_name": "kerasrdd>ConvUnit", "config": {}},
        {"class_name": "__lambda__", "config": {}},
    ],
)
def test_a_description_can_name_no_other_class_or_function(named, shared, tmp_path):
    def as_a_layer(model):
        model["config"]["arguments"]["backbone"]["config"]["layers"].append(named)

    with pytest.raises(InputError, match=r"preset\.json: it names"):
        kerasrdd.load(edited(shared[1], tmp_path / "layer", as_a_layer))
    as_the_model = edited(shared[1], tmp_path / "model", lambda m: m.update(registered_name=None))
    with pytest.raises(InputError, match="not a kerasrdd detector"):
        kerasrdd.load(as_the_model)


def test_weights_that_are_cut_or_anothers_are_refused(shared, tmp_path):
    weights = shutil.copytree(shared[1], tmp_path / "copy") / presets.WEIGHTS
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match="not a model that can be opened"):
        kerasrdd.load(weights.parent)
    shutil.copy(presets.ZOO / "hisrdd_nano_ssdd" / presets.WEIGHTS, weights)
    with pytest.raises(InputError, match="weights of another model"):
        kerasrdd.load(weights.parent)


def test_a_model_that_nobody_could_load_is_not_written(tmp_path):
    backbone = tiny_backbone()
    maps = [keras.layers.Lambda(lambda x: x)(output) for output in backbone.outputs]
    model = kerasrdd.HISRDD(["a"], keras.Model(backbone.input, maps), width=16)
    with pytest.raises(InputError, match="nobody could load it"):
        model.save(tmp_path / "shared")
    assert not list(tmp_path.iterdir())
