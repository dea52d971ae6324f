"""Large scenes: windows, seams and flips, searched by stand-ins that know where objects are."""

import cv2
import numpy as np
import pytest
from helpers import paint
from stand_ins import ANCHORS, blob_finder, fitted, outputs_for

import kerasrdd
from kerasrdd.boxes import iou
from kerasrdd.evaluation import evaluate_results
from kerasrdd.imagery import windows as windowing
from kerasrdd.imagery.windows import LARGEST_WINDOW, windows
from kerasrdd.inference.predictor import Predictor
from kerasrdd.inference.sizes import in_few_sizes
from kerasrdd.options import SearchOptions
from kerasrdd.record import Record


@pytest.mark.parametrize("seed", range(5))
def test_windows_are_alike_and_each_point_has_one_owner(seed):
    random = np.random.default_rng(seed)
    length, scale = int(random.integers(9000, 30_000)), random.uniform(0.3, 2)
    parts = windows((10, length), scale, 200, 32)
    points = np.column_stack([np.arange(length), np.zeros(length)])
    assert (sum(window.owns(points) for window in parts) == 1).all()
    assert len({window.shape for window in parts}) == 1
    for window in parts:
        mine, span = points[window.owns(points), 0], window.cols.pixels
        assert window.shape[1] * scale <= LARGEST_WINDOW and span.stop <= length
        assert span.start == 0 or (mine[0] - span.start) * scale > 98
        assert span.stop == length or (span.stop - mine[-1]) * scale > 98


@pytest.mark.parametrize("length", [1, 100, 321, 2048])
def test_a_small_image_is_one_window(length):
    assert [window.shape for window in windows((length, length), 1, 288, 32)] == [(length, length)]


@pytest.mark.parametrize(("scale", "flips"), [(1.0, False), (0.7, False), (1.2, True)])
def test_objects_on_seams_appear_once_and_whole(scale, flips, monkeypatch):
    monkeypatch.setattr(windowing, "LARGEST_WINDOW", 320)
    random = np.random.default_rng(0)
    centres = np.mgrid[130:1000:240, 130:1000:240].reshape(2, -1).T + random.uniform(-8, 8, (16, 2))
    lengths = random.uniform(30, 210, 16)
    boxes = np.column_stack([centres, lengths, np.full(16, 22), random.uniform(0, np.pi, 16)])
    boxes[0] = [120, 120, 150, 14, 0.7]
    boxes = np.vstack([boxes, boxes[0] + [-14, 17, 0, 0, 0]])  # a diagonal neighbour
    predictor = Predictor(lambda _: blob_finder, Record(("a",), scale, tile_size=128), ANCHORS)
    (found,) = predictor.search([paint(boxes, 1000, 1000)], SearchOptions(flips=flips))
    assert len(found) == len(boxes) and iou(boxes, found.boxes).max(axis=1).min() > 0.8


def test_windows_of_no_data_are_skipped():
    calls, scene = [], np.zeros((300, 9000, 3), np.uint8)
    scene[100:130, 8800:8900] = 255
    network = lambda images: calls.append(images.shape) or blob_finder(images)  # noqa: E731
    (found,) = Predictor(lambda _: network, Record(("a",)), ANCHORS).search([scene])
    np.testing.assert_allclose(found.boxes, [[8850, 115, 100, 30, 0]], atol=1e-3)
    assert len(calls) == 1


def test_padding_to_few_sizes_keeps_each_anchors_place():
    def network(images):
        assert images.shape == (1, 512, 512, 3)
        cells = images[:, ::8, ::8].reshape(1, -1, 3)
        return cells, cells

    image = np.random.default_rng(0).integers(0, 256, (1, 96, 504, 3), np.uint8)
    logits = in_few_sizes(network, ANCHORS)(image).logits
    np.testing.assert_array_equal(logits, image[:, ::8, ::8].reshape(1, -1, 3))


def test_dota_truth_tiled_merged_written_and_scored(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(windowing, "LARGEST_WINDOW", 512)
    dataset, results = kerasrdd.open_dataset(real_data / "samples/dota"), []
    for sample in dataset:
        # Each pixel holds its own position, so the stand-in can tell which window it is shown.
        y, x = np.indices(sample.read().shape[:2])
        positions = np.dstack([x % 256, y % 256, 128 + x // 256 * 8 + y // 256]).astype(np.uint8)

        def seen_truth(images, sample=sample):
            low, high, both = images[0, 0, 0].astype(int)
            origin = np.array([low + (both - 128) // 8 * 256, high + both % 8 * 256])
            width, height = (np.count_nonzero(v) for v in (images[0, 0, :, 2], images[0, :, 0, 2]))
            frame = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
            parts = [
                cv2.intersectConvexConvex(np.float32(c - origin), frame) for c in sample.corners
            ]
            seen = [index for index, (area, _) in enumerate(parts) if area > 4]
            boxes = fitted([parts[index][1] for index in seen])
            return outputs_for(boxes, sample.labels[seen], len(dataset.classes), images)

        predictor = Predictor(lambda _: seen_truth, Record(dataset.classes, tile_size=224), ANCHORS)
        (found,) = predictor.search([positions])
        found.path = sample.path
        results.append(found)
        assert len(found) == len(sample.labels)
    kerasrdd.save_detections(results, tmp_path, "dota")
    assert evaluate_results(tmp_path, dataset)["ap50"] == pytest.approx(1)
