"""Each export, run in a new process without kerasrdd, gives its source's boxes."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from helpers import on_keras, random_boxes, run, shapes_dataset, shapes_model, shapes_scene

from kerasrdd import InputError
from kerasrdd.boxes import nms
from kerasrdd.export import exporting, graph, onnx
from kerasrdd.export.export_formats import check_target
from kerasrdd.imagery.images import scale_image

RUNNERS = {
    "a.onnx": "import onnxruntime as r; s = r.InferenceSession(path); "
    "out = dict(zip([o.name for o in s.get_outputs()], s.run(None, {'images': x})))",
    "a.xml": "import openvino as r; out = r.compile_model(path, 'CPU')(x)",
    "a.tflite": "from ai_edge_litert.interpreter import Interpreter as I; "
    "out = I(path).get_signature_runner()(images=x)",
    "saved": "import tensorflow as tf; m = tf.saved_model.load(path); "
    "out = m.signatures['serving_default'](images=tf.constant(x))",
}
SCRIPT = (
    "import sys, numpy as np; sys.modules['kerasrdd'] = None; path = sys.argv[1]; "
    "x = np.load('image.npy')[None]; {}; "
    "np.savez('out', **{{k: np.array(out[k]) for k in sys.argv[2:]}})"
)


@pytest.fixture(scope="module", params=["HISRDD", "HISFCOS"])
def model(request):
    model = shapes_model(request.param)
    scaling = {"long_side": 352} if model.anchors.upright else {"scale": 0.9}
    model.record = replace(model.record, threshold=0.45, **scaling)
    return model


@pytest.mark.parametrize("name", RUNNERS)
def test_an_export_gives_the_sources_boxes(name, model, tmp_path):
    image = np.tile(shapes_scene(99, model.anchors.upright)[0], (2, 3, 1))[:187, :379]
    if name == "a.xml":
        (tmp_path / "a.bin").write_text("replaced on request")
    images = None if name == "a.onnx" else [image, 0 * image]
    report = model.export(tmp_path / name, images=images, overwrite=name == "a.xml")
    check_target(tmp_path / name, report["format"], overwrite=False)  # a rerun may replace it
    assert report["boxes_compared"] and report["largest_difference"] < 0.5
    np.save(tmp_path / "image.npy", image)
    command = [sys.executable, "-c", SCRIPT.format(RUNNERS[name]), name, *graph.OUTPUTS]
    subprocess.run(command, cwd=tmp_path, check=True)
    out = np.load(tmp_path / "out.npz")
    (found,) = on_keras(model).search([image])
    assert out["num_detections"].tolist() == [len(found)] and len(found) >= 10
    nearest = np.abs(found.boxes[:, None] - out["boxes"][0]).max(axis=2).argmin(axis=1)
    np.testing.assert_allclose(out["boxes"][0, nearest], found.boxes, atol=0.5)
    np.testing.assert_array_equal(out["labels"][0, nearest], found.labels)
    described = tmp_path / ("saved/kerasrdd.json" if name == "saved" else f"{name}.json")
    assert json.loads(described.read_text())["classes"] == model.classes
    if name == "a.onnx":
        batch = onnx.load(tmp_path / name)(np.stack([0 * image, image]))
        assert (
            batch["num_detections"].tolist() == [0, len(found)] and (batch["labels"][0] == -1).all()
        )


def test_the_graphs_nms_is_exact_and_keeps_1500_boxes():
    random = np.random.default_rng(0)
    boxes, labels = random_boxes(random, 2501, 1200, (10, 40)), random.integers(2, size=2501)
    boxes[::20] = random_boxes(random, 126, 30, (3, 40))  # more rivals than meet in one turn
    suppress = tf.function(graph._greedy_nms)
    kept = suppress(tf.constant(boxes, tf.float32), tf.constant(labels, tf.int32), 0.2)
    expected = nms(boxes[:-1], -np.arange(2500), 0.2, labels[:-1])
    assert 1500 < len(expected) < 2400 and np.flatnonzero(kept).tolist() == expected.tolist()


@pytest.mark.parametrize("scale", [0.23, 0.5, 0.8, 1.2, 2.0])
def test_the_graph_resizes_as_detect_does(scale):
    image = np.random.default_rng(0).integers(0, 256, (57, 83, 3), np.uint8)
    resized = graph._resized(graph._resized(tf.cast(image[None], tf.float32), scale, 1), scale, 2)
    np.testing.assert_allclose(resized[0], scale_image(image, scale), atol=1.01)


def test_a_wrong_export_is_not_written(tmp_path, monkeypatch):
    model, write = shapes_model("HISRDD"), exporting.detection_graph
    shifted = lambda m: lambda x: write(m)(tf.roll(x, 3, axis=2))  # noqa: E731
    monkeypatch.setattr("kerasrdd.export.exporting.detection_graph", shifted)
    with pytest.raises(InputError, match="fails its check"):
        model.export(tmp_path / "saved", images=shapes_scene(99)[0])
    assert not list(tmp_path.iterdir())


def test_int8_reports_its_speed_and_cost(tmp_path):
    dataset = shapes_dataset(range(100, 116))
    report = shapes_model("HISRDD").export(tmp_path / "a.xml", images=dataset, int8=True)["int8"]
    assert (report["images"], report["truth"]) == (8, "labels") and report["int8"]["ms"] > 0
    assert report["int8"]["ap50"] > report["float32"]["ap50"] - 0.1 > 0.7
    assert "FakeQuantize" in (tmp_path / "a.xml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["a.pt"], "name a .onnx"), (["a.xml", "--int8"], "needs images"), (["."], "holds more than")],
)
def test_mistakes_get_one_line(arguments, message, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    result = run("export", "hisrdd_nano_ssdd", tmp_path / arguments[0], *arguments[1:])
    assert result.exit_code and message in result.stderr and len(result.stderr.splitlines()) == 1
