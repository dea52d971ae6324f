from types import SimpleNamespace

import numpy as np
import pytest
from helpers import paint, write_dataset

from kerasrdd import Augmentation, InputError, make_dataset, open_dataset
from kerasrdd.boxes import to_xyxy
from kerasrdd.boxes.codings import Locations
from kerasrdd.data.adapt import adapted
from kerasrdd.data.augment import crop_boxes
from kerasrdd.models.hisrdd import ANCHORS
from kerasrdd.record import Record

PAINTED = np.array([[110, 80, 120, 36, 0.4], [250, 170, 30, 60, -0.7], [60, 200, 44, 24, 1.2]])


def model_like(classes=("ship",), **settings):
    return SimpleNamespace(record=Record(classes, **settings), anchors=ANCHORS)


@pytest.fixture(scope="module")
def painted(tmp_path_factory):
    scenes = {str(i): (paint(PAINTED, 251, 333), PAINTED) for i in range(24)}
    return open_dataset(write_dataset(tmp_path_factory.mktemp("painted"), scenes))


@pytest.mark.parametrize(("scale", "mosaic"), [(0.6, False), (1.3, False), (0.6, True)])
def test_painted_rectangles_stay_under_their_labels(painted, scale, mosaic):
    model = model_like(scale=scale, tile_size=224)
    pipeline = painted.pipeline(model, 8, Augmentation(colour=0, mosaic=mosaic))
    angles = []
    for images, targets in pipeline.as_numpy_iterator():
        for image, boxes, labels in zip(images, targets["boxes"], targets["labels"], strict=True):
            white = image > 127
            grown = paint(boxes[labels != -1] + [0, 0, 3, 3, 0], 224, 224) > 0
            assert (white & ~grown).sum() <= 0.04 * white.sum() + 100
            if not mosaic:  # a mosaic's box may reach into the next view
                shrunk = paint(boxes[labels == 0] - [0, 0, 3, 3, 0], 224, 224) > 0
                assert not (shrunk & ~white).any()
            angles += boxes[labels == 0, 4].tolist()
    assert np.histogram(angles, 4, (-np.pi / 4, np.pi / 4))[0].all()


def test_cut_objects_keep_their_angle_or_are_ignored():
    boxes = np.array([[10, 50, 40, 10, 0.3], [-10, 20, 60, 10, 0.3], [-90, 50, 40, 10, 0.3]])
    rows, kept, cut = crop_boxes(boxes, 100)
    assert rows.tolist() == [0, 1] and cut.tolist() == [False, True]
    np.testing.assert_array_equal(kept[0], boxes[0])
    assert kept[1, 4] == 0.3 and kept[1, 0] > 0 and kept[1, 2] < 30


def test_tiles_for_an_upright_model_are_not_turned_and_have_boxes_cut_at_the_edge(tmp_path):
    boxes = PAINTED * [1, 1, 1, 1, 0]
    scenes = {str(i): (paint(boxes, 251, 333) | 40, boxes) for i in range(16)}
    model = model_like(long_side=320, tile_size=160)
    model.anchors = Locations((32,))
    pipeline = open_dataset(write_dataset(tmp_path, scenes)).pipeline(model, 16, True)
    ((images, targets),) = pipeline.as_numpy_iterator()
    assert not targets["boxes"][..., 4].any()
    for image, found, labels in zip(images, targets["boxes"], targets["labels"], strict=True):
        assert image.all()  # the view stays inside the picture
        assert np.mean((image > 127) != (paint(found[labels != -1], 160, 160) > 0)) < 0.02
        assert np.abs(to_xyxy(found) - 80).max() <= 80.001


def test_epochs_are_finite_fresh_and_seeded(painted):
    pipeline, again = (painted.pipeline(model_like(tile_size=64), 5, True, seed=3) for _ in "ab")
    first, second, repeat = (
        [x for x, _ in p.as_numpy_iterator()] for p in (pipeline, pipeline, again)
    )
    assert len(pipeline) == len(first) == 5
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(first, repeat)


def test_whole_images_come_once_with_labels_by_name(ships):
    dataset = open_dataset(ships, "test")
    batches = list(dataset.pipeline(model_like(("buoy", "ship"), scale=0.5), 3).as_numpy_iterator())
    assert sum(len(images) for images, _ in batches) == len(dataset)
    assert sum((targets["labels"] == 1).sum() for _, targets in batches) == 3 * len(dataset)
    assert {images.shape[1] for images, _ in batches} == {128, 160}
    with pytest.raises(InputError, match="the model has no class ship"):
        dataset.pipeline(model_like(("buoy",)))


def test_1500_objects_survive_padding(tmp_path):
    crowd = [[6 + 12 * (i % 50), 6 + 12 * (i // 50), 9, 5, 0.3] for i in range(1500)]
    dataset = open_dataset(
        write_dataset(tmp_path, {"a": (np.zeros((360, 600, 3), "uint8"), crowd)})
    )
    ((_, targets),) = dataset.pipeline(model_like()).as_numpy_iterator()
    assert (targets["labels"] == 0).sum() == 1500


@pytest.mark.parametrize(("side", "scale"), [(4, 2.0), (10, 1.4), (30, 1.0), (400, 0.1)])
def test_the_scale_follows_the_objects(side, scale, tmp_path):
    scenes = {"a": (np.zeros((8, 8, 3), "uint8"), [[0, 0, 2 * side, side / 2, 0]])}
    record = adapted(Record(("ship",)), open_dataset(write_dataset(tmp_path, scenes)), ANCHORS)
    assert (record.scale, record.tile_size) == (scale, 224)


@pytest.mark.parametrize(("spread", "rotation"), [(0, 0), (0.1, 15), (3, 180)])
def test_only_what_is_seen_from_above_is_turned_upside_down(spread, rotation):
    angles = np.random.default_rng(0).uniform(-spread, spread, 50)
    boxes = [[9, 9, 8, 2, angle] for angle in angles]
    dataset = make_dataset([np.zeros((20, 20, 3), "uint8")], [boxes], [["a"] * 50])
    assert dataset.augmentation() == Augmentation(rotation=rotation)


def test_every_training_batch_has_one_shape(painted):
    batches = painted.batches(model_like(scale=0.3, tile_size=224), 8, True, 0)
    assert len({batches.batch(number)[1]["boxes"].shape for number in range(20)}) == 1


def crowded_scenes():
    """Cars every 9 px in one corner of a large scene, and a few elsewhere."""
    centres = np.mgrid[5:400:9, 5:60:9].reshape(2, -1).T
    boxes = np.column_stack([centres, np.tile([7, 4, 0.3], (len(centres), 1))])
    images = [np.zeros((900, 900, 3), np.uint8)] * 2
    return make_dataset(images, [boxes] * 2, [["car"] * len(boxes)] * 2)


def test_a_crowds_batches_have_one_shape_and_few_empty_slots():
    batches = crowded_scenes().batches(model_like(("car",), tile_size=224), 8, True, 0)
    labels = np.concatenate([batches.batch(number)[1]["labels"] for number in range(60)])
    assert labels.shape[1] / 2 < (labels != -1).sum(axis=1).max() <= labels.shape[1]


def test_a_tile_is_never_cut_to_fit_its_slots():
    batches = crowded_scenes().batches(model_like(("car",), tile_size=224), 8, True, 0)
    batches.slots = 8
    labels = batches.batch(0)[1]["labels"]
    assert (labels != -1).sum(axis=1).max() > 8
