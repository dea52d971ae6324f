"""An image of any size and depth, read a window at a time as 8-bit RGB."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

import numpy as np

from kerasrdd.boxes.georeference import Georeference
from kerasrdd.data.images import decode_image, header_shape, scale_image
from kerasrdd.data.pixels import band_numbers, measure_stretch, some_values, to_rgb
from kerasrdd.data.windows import Window, whole
from kerasrdd.errors import InputError
from kerasrdd.record import Bands, Record, Stretch


class Scene(ABC):
    """Opening one reads no pixels.

    Attributes:
        windowed: Whether reading a part costs less than reading it all.
    """

    windowed = False

    def __init__(self, path: Path | None, bands: Bands, stretch: Stretch) -> None:
        self.path, self.bands, self.given_stretch = path, bands, stretch
        self.georeference: Georeference | None = None

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The height and width."""

    @abstractmethod
    def deep_values(self) -> np.ndarray:
        """Returns a fair sample of the values that are data; none if the image is 8-bit."""

    @abstractmethod
    def _read(self, window: Window, scale: float) -> np.ndarray: ...

    def read(self, window: Window | None = None, scale: float = 1.0) -> np.ndarray:
        """Returns a window, by default the whole image, resized. No-data is black."""
        return self._read(window or whole(self.load().shape), scale)

    def load(self) -> "Scene":
        """Does now what the first `read` would have to."""
        _ = self.stretch
        return self

    @cached_property
    def stretch(self) -> Stretch:
        """The values that become 0 and 255: the model's, or else this whole scene's own."""
        return self.given_stretch or measure_stretch(self.deep_values())

    @property
    def metres_per_pixel(self) -> float | None:
        return self.georeference.metres_per_pixel(self.shape) if self.georeference else None

    def scale_for(self, record: Record) -> float:
        """Returns the factor that makes this image look like the model's training images."""
        metres = self.metres_per_pixel if record.metres_per_pixel else None
        try:
            return record.scale_for(self.shape, metres)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error


class Picture(Scene):
    """An array, or a file that is decoded whole."""

    def __init__(self, source: Path | np.ndarray, bands: Bands, stretch: Stretch) -> None:
        super().__init__(source if isinstance(source, Path) else None, bands, stretch)
        self.source = source

    @cached_property
    def pixels(self) -> np.ndarray:
        if isinstance(self.source, Path):
            return self._chosen_bands(decode_image(self.source))
        array, image = self.source, np.atleast_3d(self.source)
        known = image.shape[2] in (1, 3, 4) or self.bands
        if array.ndim not in (2, 3) or not known or not image.size or array.dtype.kind not in "uif":
            raise InputError(
                f"an image array must be numbers of shape (H, W, 3) or (H, W), not {array.shape}; "
                "for more bands, name three with bands="
            )
        image = self._chosen_bands(image)
        deep = self.given_stretch or (image.dtype.itemsize == 2 and image.dtype.kind != "f")
        return image if deep or image.dtype == np.uint8 else _as_bytes(image)

    @cached_property
    def shape(self) -> tuple[int, int]:
        if self.path is not None and "pixels" not in vars(self):
            return header_shape(self.path)
        return self.pixels.shape[0], self.pixels.shape[1]

    def load(self) -> Scene:
        self.shape = self.pixels.shape[:2]
        return super().load()

    def deep_values(self) -> np.ndarray:
        return np.zeros(0) if self.pixels.dtype == np.uint8 else some_values(self.pixels)

    def _read(self, window: Window, scale: float) -> np.ndarray:
        part = self.pixels[window.rows.pixels, window.cols.pixels]
        return scale_image(to_rgb(part, self.stretch), scale)

    def _chosen_bands(self, image: np.ndarray) -> np.ndarray:
        numbers = band_numbers(self.bands, image.shape[2], self.path or "the array")
        every = numbers == list(range(1, image.shape[2] + 1))
        return image if every else image[..., np.subtract(numbers, 1)]


def _as_bytes(image: np.ndarray) -> np.ndarray:
    low, high = image.min(), image.max()
    if not (low >= 0 and (high == 0 or 1 < high <= 255)):
        raise InputError(
            f"an image array must hold values from 0 to 255; this one runs from {low:g} to "
            f"{high:g}. Multiply an image from 0 to 1 by 255"
        )
    return np.round(image).astype(np.uint8)
