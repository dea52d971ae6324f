"""Searches images, and a large scene's windows, on a Dask cluster that sees the same files."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.utils import silence_logging_cmgr

from kerasrdd.boxes.scored import ScoredBoxes
from kerasrdd.detections import Detections
from kerasrdd.errors import UNREADABLE, InputError, SearchError
from kerasrdd.files import expand_home
from kerasrdd.imagery.scene import Scene
from kerasrdd.imagery.windows import Window
from kerasrdd.inference.cpu_networks import CpuNetworks
from kerasrdd.inference.image_search import ImageSearch, OpenedImage
from kerasrdd.inference.local import LocalRunner
from kerasrdd.inference.looking import Looker
from kerasrdd.inference.networks import Networks

CONNECTING_SECONDS = 10
# Images on their way, for each of the workers' threads. Some workers may be yet to join.
TASKS_PER_THREAD, LEAST_WIDTH, MOST_WIDTH = 4, 16, 1024
MOST_OPEN_SCENES = 2  # on a worker
LOST = "the Dask scheduler has gone, or has cancelled the search"


class ClusterRunner:
    """A `Runner`. What is no file, such as an array or a video's frame, is searched by `local`.

    A large scene is led from here: its scales are chosen and its boxes merged, while the workers
    read and search its windows. So the boxes are those of one process.
    """

    def __init__(self, scheduler: str | Client, local: LocalRunner) -> None:
        self.local = local
        self.owns_client = isinstance(scheduler, str)
        self.client = _connect(scheduler) if isinstance(scheduler, str) else scheduler
        self.name = f"kerasrdd-{uuid.uuid4().hex}"
        self.shipped = threading.Event()
        self.futures: set[Any] = set()
        self.is_registered = False
        self.is_closed = False
        threads = sum(self.client.nthreads().values())
        if not threads:
            logging.getLogger("kerasrdd").warning("The cluster has no workers yet; waiting for one")
        self.width = min(max(TASKS_PER_THREAD * threads, LEAST_WIDTH), MOST_WIDTH)

    def start(self) -> None:
        try:
            self.local.start()
            # The scheduler hands a plugin to workers that join or restart later, too.
            shipment = _Shipment(self.local.search, self.local.networks)
            self.client.register_plugin(shipment, self.name)
            self.is_registered = True
        finally:
            self.shipped.set()

    def is_early(self, image: OpenedImage) -> bool:
        if self.local.search.needs_earlier_frames(image):
            return False
        return _file_of(image) is not None or self.local.is_early(image)

    def boxes_in(self, image: OpenedImage) -> Detections:
        file = _file_of(image)
        if file is None:
            return self.local.boxes_in(image)
        self.shipped.wait()
        try:
            if image.is_large or self.local.search.needs_earlier_frames(image):
                return self.local.search.boxes_in(image, partial(self._look, file))
            return self._result(self._submit(_Shipment.search_file, file))
        except KilledWorker as error:
            raise InputError(f"{file}: one worker after another died on it") from error

    def close(self) -> None:
        """Gives up the tasks under way, so that the threads which wait for them end."""
        self.is_closed = True
        if self.client.status == "running":
            self.client.cancel(list(self.futures))
            if self.is_registered:
                self.client.unregister_worker_plugin(self.name)
        if self.owns_client:
            with silence_logging_cmgr(logging.CRITICAL):  # a lost scheduler has been reported
                self.client.close()

    def _look(self, file: Path, windows: list[Window], scale: float) -> Iterator[ScoredBoxes]:
        futures = [self._submit(_Shipment.search_window, file, window, scale) for window in windows]
        futures.reverse()
        while futures:  # each is let go once it is read, which frees its worker's memory
            yield self._result(futures.pop())

    def _submit(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if self.is_closed or self.client.status != "running":
            raise SearchError(LOST)
        future = self.client.submit(_on_worker, self.name, method, *arguments, pure=False)
        self.futures.add(future)
        return future

    def _result(self, future: Any) -> Any:
        try:
            found = future.result()
        except (CancelledError, OSError) as error:
            raise SearchError(LOST) from error
        finally:
            self.futures.discard(future)
        if isinstance(found, Exception):
            raise found
        return found


class _Shipment(WorkerPlugin):
    """Takes a search's settings and network to each worker, once."""

    def __init__(self, search: ImageSearch, networks: Networks) -> None:
        self.search = search
        self.networks = networks

    def setup(self, worker: Any) -> None:
        if isinstance(self.networks, CpuNetworks):
            self.networks.threads = worker.state.nthreads
        self.scene_of = lru_cache(MOST_OPEN_SCENES)(self._loaded_scene)
        self.opening = threading.Lock()

    def search_file(self, file: Path) -> Detections:
        image = self.search.open(file)
        return self.search.boxes_in(image, self._looker(image.scene))

    def search_window(self, file: Path, window: Window, scale: float) -> ScoredBoxes:
        with self.opening:
            scene = self.scene_of(file)
        (found,) = self._looker(scene)([window], scale)
        return found

    def _loaded_scene(self, file: Path) -> Scene:
        return self.search.open(file).scene.load()

    def _looker(self, scene: Scene) -> Looker:
        return self.search.looker(scene, self.networks(self.search.demand), width=1)


def _on_worker(name: str, method: Callable[..., Any], *arguments: Any) -> Any:
    """A bad file is returned, since Dask would log a raised one as a fault of the task."""
    try:
        return method(get_worker().plugins[name], *arguments)
    except UNREADABLE as error:
        return error


def _file_of(image: OpenedImage) -> Path | None:
    """Returns a path that holds from any folder. Bytes that were given have none that is shared."""
    if not isinstance(image.source, str | Path):
        return None
    return expand_home(image.source).absolute()


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there: {error}") from error
