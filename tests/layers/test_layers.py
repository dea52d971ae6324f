import json

import keras
import numpy as np
from helpers import fill_units, generated_weight

from kerasrdd import layers


def test_parameter_counts_are_the_papers():
    def trainable(layer, shapes):
        layer.build(shapes)
        return sum(np.prod(weight.shape) for weight in layer.trainable_weights)

    assert trainable(layers.HISBlock(256), (1, 8, 8, 256)) == 961_312
    shapes = [(1, 16, 16, 512), (1, 8, 8, 1024), (1, 4, 4, 2048)]
    assert trainable(layers.HISPyramid(), shapes) == 7_648_224


def test_layers_work_in_anyones_model(tmp_path):
    images = keras.Input((64, 96, 3))
    maps = layers.HISPyramid(32, levels=3)(
        layers.build_backbone("mobilenet_v3_large", None)(images)
    )
    logits, _ = layers.LightHead(2, 5, 32)(maps)
    model = keras.Model(images, logits[0])
    model.save(tmp_path / "own.keras")
    batch = np.random.default_rng(0).uniform(0, 255, (1, 64, 96, 3))
    assert model(batch).shape == (1, 8, 12, 2)
    np.testing.assert_array_equal(
        keras.saving.load_model(tmp_path / "own.keras")(batch), model(batch)
    )


def test_the_his_block_equals_its_authors(real_data):
    folder = real_data / "oracles/hisfcos_network"
    shapes, expected = (
        json.loads((folder / "keys.json").read_text()),
        np.load(folder / "expected.npz"),
    )
    state = {name: generated_weight(name, shape) for name, shape in shapes["block"].items()}
    block = layers.HISBlock(64)
    block.build((1, None, None, 64))
    units = [
        (block.main, "conv1", "bn1"),
        (block.bypass, "conv2", None),
        (block.depthwise, "conv1_1", "bn2"),
        (block.attention.squeeze, "conv1_2.excitation.0", None),
        (block.attention.excite, "conv1_2.excitation.2", None),
        (block.mix, "conv3", "bn3"),
        (block.dilated, "conv4", "bn4"),
    ]
    fill_units(units, state)
    found = block(expected["features"][None])
    np.testing.assert_allclose(found[0], expected["block"], atol=1e-4)
