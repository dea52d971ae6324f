"""Damaged files are refused, by `check` as by `read`, and sound ones are not."""

import cv2
import numpy as np
import pytest
from helpers import read_image
from PIL import Image
from rasters import speckled_sea, write_raster

from kerasrdd import InputError
from kerasrdd.imagery.opening import open_scene

SEA = speckled_sea()
JPEG = cv2.imencode(".jpg", SEA)[1].tobytes()
JPEG_OPTIONS = {
    "progressive.jpg": [cv2.IMWRITE_JPEG_PROGRESSIVE, 1],
    "marked.jpg": [cv2.IMWRITE_JPEG_RST_INTERVAL, 1],
}
TIFFS = {
    "deflate.tif": {"compress": "deflate", "tiled": True},
    "lzw.tif": {"compress": "lzw"},
    "jpeg.tif": {"compress": "jpeg"},
    "plain.tif": {},
}


def write(path):
    if path.name in TIFFS:
        write_raster(path, SEA, **TIFFS[path.name])
    else:
        cv2.imwrite(str(path), SEA, JPEG_OPTIONS.get(path.name, []))
    open_scene(path).check()
    return path.read_bytes()


def with_a_hole(path):
    content = bytearray(write(path))
    middle = len(content) // 2
    content[middle : middle + 2048] = bytes(2048)
    path.write_bytes(content)
    return path


def assert_refused(path):
    for action in ("check", "read"):
        with pytest.raises(InputError, match=path.name):
            getattr(open_scene(path), action)()


@pytest.mark.parametrize("name", ["a.jpg", "progressive.jpg", "a.png", "a.bmp", "a.webp", *TIFFS])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.98])
def test_a_file_that_is_cut_short(name, share, tmp_path):
    content = write(tmp_path / name)
    (tmp_path / name).write_bytes(content[: int(share * len(content))])
    assert_refused(tmp_path / name)


@pytest.mark.parametrize("name", ["a.jpg", *JPEG_OPTIONS, "a.png", "lzw.tif", "jpeg.tif"])
def test_a_file_with_a_hole_in_the_middle(name, tmp_path):
    assert_refused(with_a_hole(tmp_path / name))


def test_deflates_checksums_are_checked(tmp_path):
    with pytest.raises(InputError, match=r"deflate\.tif: damaged"):
        open_scene(with_a_hole(tmp_path / "deflate.tif")).check()


@pytest.mark.parametrize(
    "content",
    [
        JPEG + b"a camera's trailer",
        JPEG[:-2] + bytes(500) + JPEG[-2:],
        JPEG[:20] + bytes(3) + JPEG[20:],
    ],
    ids=["trailer", "padding", "odd header"],
)
def test_harmless_oddities_of_a_jpeg_pass(content, tmp_path):
    (tmp_path / "clean.jpg").write_bytes(JPEG)
    (tmp_path / "odd.jpg").write_bytes(content)
    open_scene(tmp_path / "odd.jpg").check()
    np.testing.assert_array_equal(*(read_image(tmp_path / n) for n in ("odd.jpg", "clean.jpg")))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("mode", "subsampling"), [("RGB", 0), ("RGB", 2), ("L", 0)])
def test_a_sound_jpeg_has_opencvs_pixels(mode, subsampling, orientation, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise).convert(mode).save(
        tmp_path / "a.jpg", exif=exif, subsampling=subsampling
    )
    wanted = cv2.imread(str(tmp_path / "a.jpg"), cv2.IMREAD_COLOR_RGB)
    np.testing.assert_array_equal(open_scene(tmp_path / "a.jpg").read(), wanted)


def test_a_jpeg_of_rare_subsampling_is_read(tmp_path):
    grey = np.full((64, 64, 3), 90, np.uint8)
    options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411]
    content = bytearray(cv2.imencode(".jpg", grey, options)[1])
    content[content.index(b"\xff\xc0") + 11] = 0x14  # 4:4:1, as after a lossless quarter turn
    (tmp_path / "a.jpg").write_bytes(content)
    open_scene(tmp_path / "a.jpg").check()
    np.testing.assert_array_equal(open_scene(tmp_path / "a.jpg").read(), grey)
