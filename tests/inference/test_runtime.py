import keras
import numpy as np
import pytest
from helpers import tiny_model

from kerasrdd import HISRDD
from kerasrdd.export.network import to_openvino
from kerasrdd.inference.cpu_networks import CpuNetworks
from kerasrdd.inference.runtime import graph_to_bytes, ov


def backbone_with_dilation(padding):
    images = keras.Input((None, None, 3))
    x, maps = keras.layers.Conv2D(4, 4, 4)(keras.layers.Rescaling(1 / 255)(images)), []
    x = x if padding == "same" else keras.layers.ZeroPadding2D(3)(x)
    x = keras.layers.Conv2D(4, 3, padding=padding, dilation_rate=3)(x)
    for _ in range(3):
        x = keras.layers.Conv2D(4, 2, 2)(x)
        maps.append(x)
    return keras.Model(images, maps)


@pytest.mark.parametrize(("padding", "most_left"), [("same", 0), ("valid", 1)])
def test_the_openvino_graph_is_fused_and_exact(padding, most_left):
    model = HISRDD(["a"], backbone_with_dilation(padding), width=16)
    graph = to_openvino(model.forward)
    kinds = [node.get_type_name() for node in graph.get_ops()]
    assert kinds.count("SpaceToBatch") <= most_left and "Tile" not in kinds
    compiled = ov.Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    images = np.random.default_rng(0).integers(0, 256, (1, 96, 160, 3), np.uint8)
    logits, offsets = compiled([images]).to_tuple()
    np.testing.assert_allclose(logits, model(images)["logits"], atol=1e-4)
    np.testing.assert_allclose(offsets, model(images)["offsets"], atol=1e-4)


def test_a_size_that_keeps_coming_is_compiled_for_and_gives_the_same_outputs():
    parts = CpuNetworks(graph_to_bytes(to_openvino(tiny_model().forward))).to_parts()
    network = CpuNetworks.from_parts(*parts).network(full=False)
    image = np.random.default_rng(0).integers(0, 256, (1, 96, 160, 3), np.uint8)
    other = image[:, :64].copy()
    first = network(-np.inf, image)
    assert not network.fixed
    network.seconds_on_shape = network.patience
    *_, last = (network(-np.inf, image) for _ in range(2))
    assert list(network.fixed) == [image.shape]
    np.testing.assert_equal(last, first)
    assert all(network(-np.inf, other)[0].shape[1] < first[0].shape[1] for _ in range(5))
    assert list(network.fixed) == [image.shape]


@pytest.mark.parametrize("full", [False, True])
def test_sizes_that_alternate_get_a_copy_each_and_give_the_same_outputs(full):
    parts = CpuNetworks(graph_to_bytes(to_openvino(tiny_model().forward))).to_parts()
    network = CpuNetworks.from_parts(*parts).network(full)
    random = np.random.default_rng(0)
    images = [random.integers(0, 256, (1, side, side, 3), np.uint8) for side in (96, 192)]
    first, *_, last = ([network(-np.inf, image) for image in images] for _ in range(8))
    assert len(network.by_band) == 2
    np.testing.assert_equal(last, first)
