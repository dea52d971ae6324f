"""What a run does differently on a GPU, run on the CPU."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import shapes_dataset
from stand_ins import ANCHORS

from kerasrdd import Augmentation, Record
from kerasrdd.data import tile_processes
from kerasrdd.data.tile_processes import BatchesInProcesses
from kerasrdd.training.batch_size import batch_size_for

NANO, RESNET = 1_600_000, 50_000_000
MODEL = SimpleNamespace(record=Record(("bar", "square"), tile_size=96), anchors=ANCHORS)


@pytest.mark.parametrize(
    ("devices", "parameters", "tile_size", "run_tiles", "wanted"),
    [
        (0, NANO, 256, math.inf, 8),
        (1, NANO, 256, math.inf, 32),
        (4, NANO, 256, math.inf, 128),
        (3, NANO, 256, math.inf, 96),
        (1, NANO, 256, 40_000, 16),  # a short run keeps its steps
        (1, NANO, 256, 600, 8),
        (1, RESNET, 640, math.inf, 8),
        (3, RESNET, 640, math.inf, 12),
    ],
)
def test_the_batch_suits_the_devices(devices, parameters, tile_size, run_tiles, wanted):
    assert batch_size_for(devices, parameters, tile_size, run_tiles) == wanted


def test_processes_make_the_batches_that_threads_do():
    batches = shapes_dataset(range(12)).batches(MODEL, 4, Augmentation(), seed=3)
    shared_out = BatchesInProcesses(batches, 2)
    for number in (0, 5, 2):
        np.testing.assert_equal(shared_out.batch(number), batches.batch(number))


def test_a_dataset_too_large_for_each_process_is_dealt_among_them(monkeypatch):
    dataset = shapes_dataset(range(16))
    for number, sample in enumerate(dataset):
        sample.array[..., 2] = 10 + number  # tells the images apart
    plain = Augmentation(rotation=0, zoom=1, colour=0, mosaic=False)
    batches = dataset.batches(MODEL, 8, plain, seed=0)
    monkeypatch.setattr(tile_processes, "CACHE_BYTES", int(1.1 * batches.sampler.held_bytes))
    shared_out = BatchesInProcesses(batches, 2)
    seen = [set(), set()]
    for number in range(40):
        seen[number % 2] |= set(shared_out.batch(number)[0][:, 48, 48, 2].tolist())
    assert seen == [set(range(10, 26, 2)), set(range(11, 26, 2))]
