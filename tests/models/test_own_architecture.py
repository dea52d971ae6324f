"""An architecture in a user's own file needs nothing but what docs/extending.md says."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from helpers import shapes_scene, tiny_backbone

import kerasrdd
from kerasrdd import Detector, InputError, Record
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.layers import HISPyramid, LightHead
from kerasrdd.losses import DecoupledLoss
from kerasrdd.models.start import start_from

IMAGES = shapes_scene(0)[0][None]
ANCHORS = HISRDDAnchors((8, 16, 32), ((4, 4),))


def parts(classes, width=16, anchors=ANCHORS):
    return {
        "record": Record.of(classes),
        "pyramid": HISPyramid(width, levels=3, norm=None),
        "head": LightHead(len(classes), 5, width, norm=None),
        "anchors": anchors,
        "detection_loss": DecoupledLoss(anchors),
    }


def own_backbone():
    """Keras's own layers, an operator between them, and no names."""
    images = keras.Input((None, None, 3))
    maps = [keras.layers.Conv2D(8, 8, 8, activation="relu")(images / 255)]
    for _ in range(2):
        x = keras.layers.BatchNormalization()(keras.layers.MaxPooling2D()(maps[-1]))
        maps.append(x + keras.layers.DepthwiseConv2D(3, padding="same")(x))
    return keras.Model(images, maps)


class Trial(Detector):
    """It is not registered, names no layer, lists no arguments, and takes none of Keras's."""

    def __init__(self, names, width, anchors=ANCHORS):
        super().__init__(backbone=own_backbone(), **parts(names, width, anchors))


class Positional(Detector):
    def __init__(self, classes, backbone, weights=None, **kwargs):
        record, *others = parts(classes).values()
        start = start_from(backbone, weights, frozen_stages=None)
        super().__init__(record, start, *others, arguments={}, **kwargs)


class Pretrained(Detector):
    def __init__(self, classes):
        super().__init__(backbone="resnet18", **parts(classes))


class Narrow(kerasrdd.HISRDD):
    def __init__(self, classes, **kwargs):
        super().__init__(classes, width=16, **kwargs)


@pytest.mark.parametrize("name", ["model.keras", "folder"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: Trial(["a", "b"], 24, replace(ANCHORS, shapes=((2, 6),))),
        lambda: Positional(["a", "b"], own_backbone()),
        lambda: Narrow(["a", "b"], backbone=tiny_backbone()),
    ],
    ids=["keywords", "positional", "subclass"],
)
def test_it_is_saved_and_takes_new_classes(make, name, tmp_path):
    model = make()
    model.save(tmp_path / name)
    loaded = kerasrdd.load(tmp_path / name, classes=["b"])
    assert type(loaded) is type(model) and loaded.anchors == model.anchors
    expected = model(IMAGES)["logits"].numpy()[..., 1:]
    np.testing.assert_allclose(loaded(IMAGES)["logits"], expected, atol=1e-5)


def test_rebuilding_downloads_nothing_and_keeps_the_backbones_norms(monkeypatch):
    downloads = []
    monkeypatch.setattr("kerasrdd.layers.backbones.fetch_weights", downloads.append)
    model = Pretrained(["a"])
    rebuilt = Pretrained.from_config(model.get_config())
    assert len(downloads) == 1
    assert [w.shape for w in rebuilt.weights] == [w.shape for w in model.weights]


def test_the_saved_anchors_outlive_a_change_to_the_constructor():
    config = Positional(["a"], tiny_backbone()).get_config()
    config["anchors"]["shapes"] = [[3, 5]]
    model = Positional.from_config(config)
    assert model.anchors.shapes == model.detection_loss.anchors.shapes == ((3, 5),)


def test_a_head_that_does_not_suit_the_anchors_is_refused():
    with pytest.raises(InputError, match=r"channels \[\[2, 2, 2\], \[10, 10, 10\]\]"):
        Trial(["a"], 16, replace(ANCHORS, shapes=((2, 6), (6, 2))))
