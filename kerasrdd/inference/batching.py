"""Gathers the images that several threads hand to a network, so that a GPU gets them together."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from kerasrdd.inference.networks import RawOutputs

BATCH_PIXELS = 2**23


class Request(NamedTuple):
    image: np.ndarray
    outputs: Future[RawOutputs]


class BatchingNetwork:
    """A `Network`. Calls that arrive while the device is busy form its next batches, by size.

    No call waits for a batch to fill, so a lone image is as quick as without this.
    """

    def __init__(self, run_batch: Callable[[np.ndarray], list[RawOutputs]]) -> None:
        self.run_batch = run_batch
        self.waiting: list[Request] = []
        self.listing = threading.Lock()
        self.device = threading.Lock()

    def __call__(self, images: np.ndarray) -> RawOutputs:
        request = Request(images[0], Future())
        with self.listing:
            self.waiting.append(request)
        with self.device:
            if not request.outputs.done():
                self._serve(self._take_batch(request))
        return request.outputs.result()

    def _take_batch(self, own: Request) -> list[Request]:
        """Its length is a power of two, since a runtime prepares for each."""
        shape = own.image.shape
        with self.listing:
            alike = [r for r in self.waiting if r is not own and r.image.shape == shape]
            most = min(1 + len(alike), max(BATCH_PIXELS // (shape[0] * shape[1]), 1))
            batch = [own, *alike][: 2 ** (most.bit_length() - 1)]
            taken = set(map(id, batch))
            self.waiting = [request for request in self.waiting if id(request) not in taken]
        return batch

    def _serve(self, batch: list[Request]) -> None:
        try:
            results = self.run_batch(np.stack([request.image for request in batch]))
        except BaseException as error:
            for request in batch:
                request.outputs.set_exception(error)
        else:
            for request, outputs in zip(batch, results, strict=True):
                request.outputs.set_result(outputs)
