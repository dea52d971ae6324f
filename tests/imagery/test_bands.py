"""Reading more or fewer bands than red, green and blue. The images are generated."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from affine import Affine
from rasters import write_raster

import kerasrdd
from kerasrdd import InputError, Record
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.data.adapt import adapted
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.squared import squared

ANCHORS = HISRDDAnchors((8, 16, 32), ((4, 4),))
FOUR = (1, 2, 3, 4)
BOX = np.array([[60.0, 50, 40, 20, 0.3]])


def cube(count, seed=0):
    return np.random.default_rng(seed).integers(1, 256, (100, 120, count), np.uint8)


def dataset_of(*images):
    return kerasrdd.make_dataset(images, [BOX] * len(images), [["a"]] * len(images))


def adapted_to(dataset, bands):
    return adapted(Record.of(["a"]), dataset, ANCHORS, bands=bands)


@pytest.mark.parametrize("count", [2, 4, 5, 13])
def test_each_band_is_resized_as_it_would_be_alone(count, tmp_path):
    pixels, bands = cube(count), tuple(range(count, 0, -1))
    tall = {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, 5, 0, -1e-5, 60)}
    path = write_raster(tmp_path / "a.tif", pixels, photometric="MINISBLACK", **tall)
    for source in (path, pixels, np.moveaxis(pixels, -1, 0)):
        scene = squared(open_scene(source, bands))
        for scale in (1, 0.37, 1.5):
            alone = [squared(open_scene(source, (n,))).read(scale=scale)[..., 0] for n in bands]
            np.testing.assert_allclose(scene.read_bands(scale=scale), np.dstack(alone), atol=1)
    shown = pixels[..., ::-1][..., :3] if count > 2 else pixels[..., [1, 1, 1]]
    np.testing.assert_array_equal(open_scene(path, bands).read(), shown)


def test_each_band_has_its_own_stretch_and_three_share_one(tmp_path):
    pixels = cube(4)
    deep = pixels * np.array([1, 2, 4, 200], np.uint16)
    path = write_raster(tmp_path / "a.tif", deep)
    record = adapted_to(dataset_of(path), FOUR)
    assert record.stretch == ((1, 255), (2, 510), (4, 1020), (200, 51_000))
    for stretch in (record.stretch, None):
        np.testing.assert_allclose(open_scene(path, FOUR, stretch).read_bands(), pixels, atol=1)
    plain = adapted_to(dataset_of(path), None)
    assert (plain.channels, plain.bands) == (3, None) and plain.stretch[1] == 1020
    assert open_scene(path, stretch=plain.stretch).read_bands()[..., 0].max() == 64


def test_one_flat_band_keeps_its_stretch_but_a_scene_in_other_units_is_converted(tmp_path):
    pixels, stretch = cube(4).astype(np.float32), [(0, 255)] * 4
    flat = write_raster(tmp_path / "flat.tif", pixels * np.float32([1, 1, 1, 0.02]))
    assert open_scene(flat, FOUR, stretch).read_bands()[..., 3].max() == 5
    fractions = write_raster(tmp_path / "fractions.tif", pixels / 255)
    np.testing.assert_array_equal(open_scene(fractions, FOUR, stretch).read_bands(), pixels)


def test_a_fill_in_one_band_skews_no_stretch(tmp_path):
    pixels = cube(4).astype(np.int16)
    pixels[:60, :, 3] = -9999
    scene = open_scene(write_raster(tmp_path / "a.tif", pixels), FOUR)
    assert scene.stretch == ((1, 255),) * 4
    assert not scene.read_bands()[:60, :, 3].any() and scene.read_bands()[:60, :, 0].any()


def write_four(path, pixels):
    """GDAL marks the fourth 8-bit band as alpha unasked, and in a PNG it can be nothing else."""
    if path.suffix == ".tif":
        return write_raster(path, pixels)
    cv2.imwrite(str(path), cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA))
    return path


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_transparency_is_not_data(name, tmp_path):
    pixels = cube(4)
    pixels[..., 3] = 255
    pixels[:30, :, 3] = 0
    path = write_four(tmp_path / name, pixels)
    assert adapted_to(dataset_of(path), "all").bands == (1, 2, 3)
    assert adapted_to(dataset_of(pixels), "all").channels == 3
    with pytest.raises(InputError, match=f"{name}: its band 4 is transparency"):
        open_scene(path, FOUR).read_bands()


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_data_that_is_marked_as_alpha_hides_nothing(name, tmp_path):
    pixels = cube(4)
    pixels[:30, :, 3] = 0
    path = write_four(tmp_path / name, pixels)
    assert adapted_to(dataset_of(path), "all").bands == FOUR
    np.testing.assert_array_equal(open_scene(path, FOUR).read_bands(), pixels)
    assert not open_scene(path).read()[:30].any()  # to a three-band model it is still alpha


@pytest.mark.parametrize("count", [2, 4, 5, 9])
def test_tiles_and_whole_images_hold_every_band_in_its_place(count):
    levels = np.linspace(40, 160, count).astype(np.uint8)
    dataset = dataset_of(np.full((100, 120, count), levels))
    model = SimpleNamespace(record=replace(adapted_to(dataset, "all"), halvings=2), anchors=ANCHORS)
    for augment in (False, True):
        batches = dataset.batches(model, 8, augment, seed=0)
        images, _ = batches.batch(0)
        assert images.shape[-1] == batches.image_shape[-1] == count
        assert (np.diff(images.mean(axis=(1, 2))) > 0).all()


def test_bands_that_do_not_suit_the_model_are_refused():
    three = Record.of(["a"])
    with pytest.raises(InputError, match="takes one or three bands"):
        replace(three, bands=FOUR)
    with pytest.raises(InputError, match="takes 4 bands"):
        replace(three.with_bands(FOUR), bands=(3, 2, 1))
    with pytest.raises(InputError, match="each of 4 bands"):
        replace(three.with_bands(FOUR), stretch=[(0, 1)] * 3)
    with pytest.raises(InputError, match="so no band 4"):
        open_scene(cube(3), FOUR).read_bands()
    with pytest.raises(InputError, match="name those to take"):
        adapted_to(dataset_of(cube(5), cube(6)), "all")
