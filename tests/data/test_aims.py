"""Every class and size is shown to the network."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import paint

from kerasrdd import Augmentation, make_dataset
from kerasrdd.boxes.codings import HISRDDAnchors, Locations
from kerasrdd.data.adapt import adapted
from kerasrdd.record import Record

ANCHORS = HISRDDAnchors((8, 16, 32), ((4.0, 4.0),))
CARS = [[20 + 30 * (i % 30), 20 + 30 * (i // 30), 18, 9, i] for i in range(300)]
HARBOUR = [500, 650, 700, 200, 0.3]


def tiles_of(dataset, record, augmentation, count=200):
    model = SimpleNamespace(record=record, anchors=ANCHORS)
    return dataset.batches(model, count, augmentation, 0).batch(0)


@pytest.fixture(scope="module")
def port():
    image = paint([HARBOUR], 1000, 1000)
    return make_dataset([image], [[*CARS, HARBOUR]], [["car"] * 300 + ["harbour"]])


def test_a_rare_class_of_large_objects_is_shown_whole_at_many_sizes(port):
    record = adapted(Record(port.classes), port, ANCHORS)
    assert (record.scale, record.tile_size, record.halvings) == (1.1, 256, 2)
    _, targets = tiles_of(port, record, Augmentation())
    harbours = targets["boxes"][targets["labels"] == 1, 2:4].max(axis=1)
    assert len(harbours) > 20 and harbours.max() > 1.3 * harbours.min()
    cars = targets["boxes"][targets["labels"] == 0, 2:4].max(axis=1)
    assert cars.min() > 11 and cars.max() > 26  # those shrunk out of sight are ignored
    assert set(targets["ignored_labels"][targets["labels"] == -2]) == {0, 1}


def test_a_shrunk_view_keeps_its_label_on_its_object(port):
    record = Record(port.classes, tile_size=256, halvings=2)
    images, targets = tiles_of(port, record, Augmentation(colour=0, mosaic=False), 60)
    shown = [row for row in range(60) if (targets["labels"][row] == 1).any()]
    assert len(shown) > 5
    for row in shown:
        labelled = paint(targets["boxes"][row][targets["labels"][row] == 1], 256, 256) > 0
        assert np.mean((images[row] > 127) != labelled) < 0.005


def test_round_objects_keep_upright_boxes_as_the_image_turns():
    tanks = [[20 + 30 * i, 60, 20, 20, 0] for i in range(30)]
    names = ["car"] * 30 + ["tank"] * 30
    dataset = make_dataset([np.ones((99, 999, 3), "uint8")], [CARS[:30] + tanks], [names])
    _, targets = tiles_of(dataset, Record(dataset.classes, tile_size=96), Augmentation(), 20)
    cars, tanks = (targets["boxes"][targets["labels"] == label, 4] for label in (0, 1))
    assert len(tanks) and not tanks.any() and cars.all()


@pytest.mark.parametrize(("above", "long_side"), [(True, None), (False, 320)])
def test_only_photographs_are_resized_to_a_long_side(above, long_side):
    dataset = make_dataset([np.ones((400, 400, 3), "uint8")], [[[99, 99, 80, 60, 0]]], [["a"]])
    record = adapted(Record(("a",)), dataset, Locations((32,)), seen_from_above=lambda *_: above)
    assert record.long_side == long_side
