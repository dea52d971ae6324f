"""Makes training batches in several processes, since threads can't keep up with a GPU."""

import math
import shutil
import signal
import tempfile
import weakref
from pathlib import Path
from typing import Any

import cv2
import loky
import numpy as np

from kerasrdd.data.batches import Batch, Row, TrainingBatches
from kerasrdd.data.held_images import CACHE_BYTES

_own_batches: TrainingBatches  # in a worker


class BatchesInProcesses:
    """Each process makes every `count`th batch, and all of them hold no more pixels than one would.

    So where they can't each hold the whole dataset, it is dealt among them.
    """

    def __init__(self, batches: TrainingBatches, count: int) -> None:
        self.keys, self.image_shape, self.length = batches.keys, batches.image_shape, batches.length
        sampler = batches.sampler
        needed = math.ceil(sampler.held_bytes * count / CACHE_BYTES)
        # Each part must be drawn from equally often.
        parts = next(n for n in range(min(needed, count), count + 1) if count % n == 0)
        self.processes = []
        for number in range(count):
            part = sampler.part(number % parts, parts, CACHE_BYTES // count)
            # Loky doesn't fork, which a GPU's runtime can't bear, or run the user's script again.
            process = loky.ProcessPoolExecutor(
                1, initializer=_keep, initargs=(batches.drawn_from(part),)
            )
            self.processes.append(process)
        self.folder = tempfile.mkdtemp(prefix="kerasrdd-")
        weakref.finalize(self, _stop, self.processes, self.folder)

    def batch(self, number: int) -> Batch:
        turn, process = divmod(number, len(self.processes))
        path, targets = self.processes[process].submit(_make, number, turn, self.folder).result()
        images = np.load(path)
        path.unlink()
        return images, targets


def _keep(batches: TrainingBatches) -> None:
    global _own_batches
    _own_batches = batches
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run saves first, and then ends us


def _make(number: int, turn: int, folder: str) -> tuple[Path, Row]:
    """The pixels go back in a file: through a pipe, they would be copied under Python's lock."""
    images, targets = _own_batches.batch(number, turn)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        np.save(file.file, images)
    return Path(file.name), targets


def _stop(processes: list[Any], folder: str) -> None:
    for process in processes:
        process.shutdown(wait=False, kill_workers=True)
    shutil.rmtree(folder, ignore_errors=True)
