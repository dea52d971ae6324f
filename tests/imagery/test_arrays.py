"""An image in memory gives the pixels that its file would."""

import numpy as np
import pytest
from helpers import read_image
from PIL import Image

from kerasrdd import InputError
from kerasrdd.imagery.opening import open_scene

PICTURE = np.random.default_rng(0).integers(1, 256, (40, 60, 3), np.uint8)


@pytest.mark.parametrize("mode", ["P", "PA", "1", "LA", "CMYK", "YCbCr", "HSV"])
def test_pillows_modes(mode):
    image = Image.fromarray(PICTURE).convert(mode)
    np.testing.assert_array_equal(read_image(image), image.convert("RGB"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGB"), ("a.png", "RGBA"), ("a.tif", "RGB")])
def test_pillows_image_is_turned_as_its_file_is(orientation, name, mode, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PICTURE).convert(mode).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        pixels = read_image(image)
    np.testing.assert_array_equal(pixels, read_image(tmp_path / name))
    assert open_scene(tmp_path / name).shape == pixels.shape[:2]
    assert np.array_equal(pixels, PICTURE) == (orientation == 1)


@pytest.mark.parametrize("count", [3, 4, 8, 13, 20])
@pytest.mark.parametrize("bands", [(3, 2, 1), (2,)])
def test_bands_may_come_first_or_last(count, bands):
    last = np.resize(PICTURE.transpose(2, 0, 1), (count, 40, 60)).transpose(1, 2, 0)
    expected = np.broadcast_to(PICTURE[..., np.subtract(bands, 1)], PICTURE.shape)
    for array in (last, last.transpose(2, 0, 1)):
        np.testing.assert_array_equal(open_scene(array, bands).read(), expected)


def test_rasterios_arrays_need_no_bands_and_keep_their_masks():
    first = PICTURE.transpose(2, 0, 1)
    np.testing.assert_array_equal(read_image(first), PICTURE)
    np.testing.assert_array_equal(read_image(first[:1])[..., 2], PICTURE[..., 0])
    masked = np.ma.masked_greater(first, 200)
    np.testing.assert_array_equal(read_image(masked), PICTURE * (PICTURE <= 200))


def test_a_float_array_past_255_is_stretched_as_its_file_is(tmp_path):
    values = PICTURE[..., 0] * np.float32(30)
    values[:5] = -9999
    Image.fromarray(values).save(tmp_path / "a.tif")
    np.testing.assert_array_equal(read_image(values), read_image(tmp_path / "a.tif"))


def test_a_cube_whose_band_axis_is_unclear_is_refused():
    with pytest.raises(InputError, match="which axis"):
        open_scene(np.ones((50, 60, 70), np.uint8), (1,)).read()
