from types import SimpleNamespace

import numpy as np
import pytest
from helpers import paint

import kerasrdd
from kerasrdd import Augmentation, Detections, InputError, combine, make_dataset
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.boxes.convert import envelopes
from kerasrdd.names import class_key
from kerasrdd.record import Record

ANCHORS = HISRDDAnchors((8, 16, 32), ((4.0, 4.0),))
TURNED = np.array([[100.0, 100, 60, 16, 0.7]])


def one_class(name, boxes=TURNED, count=2, grey=0):
    image = paint(TURNED, 200, 200) | grey
    return make_dataset([image] * count, [boxes] * count, [[name] * len(boxes)] * count)


def tiles_of(dataset, count):
    model = SimpleNamespace(record=Record(dataset.classes, tile_size=64), anchors=ANCHORS)
    return dataset.batches(model, count, Augmentation(colour=0, mosaic=False), 0).batch(0)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("tennis court", "Tennis_Court", True),
        ("small-vehicle", "SmallVehicle", True),
        ("B-52", "b 52", True),
        ("A+", "A-", False),
        ("A-", "A", False),
        ("C++", "C", False),
        ("1.5", "15", False),
        ("船", "车", False),
    ],
)
def test_case_and_punctuation_make_no_other_class(one, other, same):
    assert (class_key(one) == class_key(other)) == same


def test_classes_are_paired_by_name_and_images_stay_apart():
    both = combine([one_class("Tennis court"), one_class("ship"), one_class("tennis_court")])
    assert both.classes == ["Tennis court", "ship"]
    assert [sample.labels[0] for sample in both] == [0, 0, 1, 1, 0, 0]
    assert len({sample.name for sample in both}) == 6


def test_classes_are_renamed_merged_and_dropped():
    dataset = one_class("x", np.repeat(TURNED, 3, axis=0))
    dataset.classes, dataset[0].labels[:] = ["boat", "buoy", "ship"], [0, 1, 2]
    renamed = dataset.renamed({"Boat": "ship", "buoy": None})
    assert renamed.classes == ["ship"] and renamed[0].labels.tolist() == [0, 0]
    assert len(renamed[0].boxes) == len(renamed[0].difficult) == 2
    assert dataset.renamed({"buoy": "mark"}, keep_others=False).classes == ["mark"]
    with pytest.raises(InputError, match="has no class bote; it has boat"):
        dataset.renamed({"bote": "ship"})


def test_tiles_follow_the_weights_and_say_what_their_set_labels():
    background = make_dataset([np.full((200, 200, 3), 30, "uint8")], [[]], [[]])
    parts = [one_class("ship", grey=10), one_class("car", count=40, grey=20), background]
    images, targets = tiles_of(combine(parts, [6, 3, 1]), 400)
    for grey, share, labelled in ((10, 0.6, [1, 0]), (20, 0.3, [0, 1]), (30, 0.1, [1, 1])):
        own = (images == grey).mean(axis=(1, 2, 3)) > 0.3
        assert own.mean() == pytest.approx(share, abs=0.07)
        assert (targets["labelled"][own] == labelled).all()


def test_upright_labels_stay_envelopes_beside_turned_ones():
    _, targets = tiles_of(combine([one_class("ship"), one_class("ship", envelopes(TURNED))]), 64)
    flagged, real = targets["envelopes"][:, 0], targets["labels"] == 0
    assert 10 < flagged.sum() < 54
    np.testing.assert_allclose(targets["boxes"][flagged][real[flagged], 4], 0, atol=1e-6)
    assert np.abs(targets["boxes"][~flagged][real[~flagged], 4]).mean() > 0.2


def test_a_score_counts_only_what_each_set_labels():
    def search(sources, *options):
        for _ in sources:
            yield Detections(np.repeat(TURNED, 2, 0), [0.9, 0.9], [0, 1], ["Ship", "Car"])

    model = SimpleNamespace(record=Record(("Ship", "Car")), anchors=ANCHORS, search=search)
    both = combine([one_class("ship"), one_class("car", envelopes(TURNED))])
    assert kerasrdd.evaluate(model, both)["ap75"] == 1
