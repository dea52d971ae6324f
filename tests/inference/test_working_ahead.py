"""Several images on their way at once: their order, their batches, and live sources."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from stand_ins import ANCHORS, BlobModel, blob_finder, blobs

from kerasrdd import Predictor, Record
from kerasrdd.imagery import windows
from kerasrdd.inference.batching import BatchingNetwork
from kerasrdd.inference.networks import RawOutputs


def image_with(count):
    return blobs([[20 + 30 * n, 30, 20, 10, 0] for n in range(count)], 64, 160)


class BusyDevice:
    """Holds its first batch until `others` more calls are waiting."""

    def __init__(self, others):
        self.others, self.batches = others, []
        self.network = BatchingNetwork(self.run)

    def run(self, images):
        while not self.batches and len(self.network.waiting) + len(images) <= self.others:
            threading.Event().wait(0.005)
        self.batches.append(images.shape)
        return [RawOutputs(*blob_finder(image[None])) for image in images]


def test_images_reach_a_busy_device_in_batches_and_come_back_in_order():
    counts = [1, 5, 2, 4, 3, 0, 2, 1, 4, 3, 5, 1]
    device = BusyDevice(others=8)
    predictor = Predictor(lambda _: device.network, Record(("a",)), ANCHORS, width=12)
    assert list(map(len, predictor.detect(list(map(image_with, counts))))) == counts
    sizes = [shape[0] for shape in device.batches]
    assert sum(sizes) == len(counts) and max(sizes) >= 4 and set(sizes) <= {1, 2, 4, 8}


def test_a_scenes_windows_reach_it_in_batches(monkeypatch):
    monkeypatch.setattr(windows, "LARGEST_WINDOW", 256)
    boxes = [[x, y, 40, 14, x] for x in range(40, 800, 90) for y in range(40, 800, 90)]
    device = BusyDevice(others=8)
    predictor = Predictor(lambda _: device.network, Record(("a",), tile_size=64), ANCHORS, width=12)
    assert len(predictor.detect(blobs(boxes, 800, 800))) == len(boxes)
    assert max(shape[0] for shape in device.batches) >= 4


def test_a_batchs_failure_reaches_every_caller():
    def fail(images):
        raise MemoryError

    network = BatchingNetwork(fail)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(network, image_with(1)[None]) for _ in range(8)]
    assert all(isinstance(call.exception(), MemoryError) for call in calls)


def test_a_camera_may_fill_one_array_again_and_is_not_waited_for():
    frame, seen = np.zeros_like(image_with(0)), threading.Event()

    def camera():
        for count in (1, 2, 3, 4):
            frame[:] = image_with(count)
            yield frame
            assert count > 1 or seen.wait(10)

    results = []
    for found in BlobModel().predictor().stream(camera()):
        seen.set()
        results.append(found)
    assert [len(found) for found in results] == [1, 2, 3, 4]
    np.testing.assert_array_equal(results[1].image(), image_with(2))


def test_a_network_that_cannot_be_made_ends_the_call():
    def networks(demand):
        raise MemoryError

    with pytest.raises(MemoryError):
        Predictor(networks, Record(("a",)), ANCHORS).detect([image_with(1)] * 5)
