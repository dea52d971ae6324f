"""Searches images in this process."""

from concurrent.futures import Future
from typing import Protocol

import numpy as np

from kerasrdd.detections import Detections
from kerasrdd.inference.image_search import ImageSearch, OpenedImage
from kerasrdd.inference.networks import Network, Networks


class Runner(Protocol):
    """Where images are searched. Threads may share it.

    Attributes:
        width: How many images to keep on their way.
    """

    width: int

    def start(self) -> None:
        """Makes the network ready. The first images may be read meanwhile."""

    def is_early(self, image: OpenedImage) -> bool:
        """Whether an image may be searched alongside others, before its turn."""

    def boxes_in(self, image: OpenedImage) -> Detections: ...

    def close(self) -> None: ...


class LocalRunner:
    def __init__(self, search: ImageSearch, networks: Networks, width: int) -> None:
        self.search = search
        self.networks = networks
        self.width = width
        self.network: Future[Network] = Future()

    def start(self) -> None:
        try:
            self.network.set_result(self.networks(self.search.demand))
        finally:
            self.network.cancel()  # if it has failed, so that no thread waits for it

    def is_early(self, image: OpenedImage) -> bool:
        return not (image.is_large or self.search.needs_earlier_frames(image))

    def boxes_in(self, image: OpenedImage) -> Detections:
        return self.search.boxes_in(image, self.search.looker(image.scene, self._run, self.width))

    def close(self) -> None:
        """It holds nothing that needs closing."""

    def _run(self, images: np.ndarray) -> tuple:
        return self.network.result()(images)
