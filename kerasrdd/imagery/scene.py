"""An image of any size and depth, read a window at a time as 8-bit pixels."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.imagery.georeference import Georeference
from kerasrdd.imagery.pixels import colours_of
from kerasrdd.imagery.windows import Window, whole
from kerasrdd.record import Bands, Record, Stretch, channels_of


class Scene(ABC):
    """Opening one reads no pixels.

    Attributes:
        channels: The depth of what `read_bands` returns.
        windowed: Whether reading a part costs less than reading it all.
        lossy: Whether its compression may have changed its pixels.
    """

    windowed = False
    lossy = False

    def __init__(self, path: Path | None, bands: Bands, stretch: Stretch) -> None:
        self.path, self.bands, self.given_stretch = path, bands, stretch
        self.channels = channels_of(bands)
        self.georeference: Georeference | None = None

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The height and width."""

    @abstractmethod
    def load(self) -> Scene:
        """Does now what the first `read` would have to."""

    @abstractmethod
    def check(self) -> None:
        """Raises an InputError if the file is cut short or damaged. It keeps no pixels."""

    @abstractmethod
    def data_bands(self) -> list[int]:
        """Returns the number of every band but alpha, with red, green and blue first."""

    @abstractmethod
    def deep_values(self) -> list[np.ndarray]:
        """Returns a fair sample of the data for each stretch; none if the image is 8-bit."""

    @abstractmethod
    def _read(self, window: Window, scale: float) -> np.ndarray: ...

    def read(self, window: Window | None = None, scale: float = 1.0) -> np.ndarray:
        """Returns a window, by default the whole image, resized, as RGB. No-data is black."""
        return colours_of(self.read_bands(window, scale))

    def read_bands(self, window: Window | None = None, scale: float = 1.0) -> np.ndarray:
        """Like `read`, with all the channels that a model takes."""
        return self._read(window or whole(self.load().shape), scale)

    @property
    def metres_per_pixel(self) -> float | None:
        return self.georeference.metres_per_pixel if self.georeference else None

    def scale_for(self, record: Record) -> float:
        """Returns the factor that makes this image look like the model's training images."""
        metres = self.metres_per_pixel if record.metres_per_pixel else None
        try:
            return record.scale_for(self.shape, metres)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
