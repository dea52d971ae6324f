"""However a generated scene's values are stored, a model sees the same pixels."""

import numpy as np
import pytest
import rasterio
from helpers import read_image
from PIL import Image
from rasters import speckled_sea, write_raster

from kerasrdd.imagery import windows as windowing
from kerasrdd.imagery.opening import open_scene

SEA = speckled_sea()
ROWS, COLS = np.indices(SEA.shape)
COLLARS = {
    "tilted": (ROWS + 2 * COLS < 180) | (2 * ROWS + COLS > 880),
    "thin": (ROWS < 3) | (COLS < 3),
    "gap": (abs(ROWS - 220) < 40) & (abs(COLS - 100) < 70),
}


def grey(path, stretch=None):
    return open_scene(path, stretch=stretch).read()[..., 0].astype(int)


@pytest.mark.parametrize("collar", COLLARS)
@pytest.mark.parametrize(
    ("dtype", "gain", "fill"),
    [
        ("float32", 0.01, -9999),
        ("float32", 257, -9999),
        ("float32", 0.01, -1),
        ("float32", 1, np.finfo("float32").min),
        ("float32", 1, 1e20),
        ("float64", 0.1, 9999),
        ("int16", 8, -32768),
        ("int16", 8, 32767),
        ("uint16", 8, 65535),
        ("uint16", 257, 65535),
    ],
)
def test_an_undeclared_fill_is_no_data(dtype, gain, fill, collar, tmp_path):
    values, outside = SEA.astype(dtype) * gain, COLLARS[collar]
    clean = write_raster(tmp_path / "clean.tif", np.where(outside, 0, values))
    values[outside] = fill
    filled = write_raster(tmp_path / "filled.tif", values)
    np.testing.assert_array_equal(grey(filled), grey(clean))
    np.testing.assert_array_equal(*(open_scene(p).deep_values()[0] for p in (filled, clean)))
    assert not grey(filled, (0, 255 * gain))[outside].any()


def test_any_far_value_that_frames_a_scene_is_a_fill(tmp_path):
    values = np.where(COLLARS["tilted"], 30_000, SEA.astype("uint16"))
    shown = grey(write_raster(tmp_path / "a.tif", values))
    assert np.abs(shown - SEA * ~COLLARS["tilted"]).max() <= 1


def test_a_saturated_cloud_is_no_fill(tmp_path):
    cloud = (70_000 - 100 * np.hypot(ROWS, COLS).clip(0, 600)).clip(0, 65535).astype("uint16")
    cloud = np.maximum(cloud, 65535 * (np.hypot(ROWS, COLS) < 70).astype("uint16"))
    assert grey(write_raster(tmp_path / "a.tif", cloud))[:40, :40].min() == 255


@pytest.mark.parametrize("collar", COLLARS)
@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 65535)])
def test_saturated_ships_outlive_a_white_no_data_value(dtype, white, collar, tmp_path, monkeypatch):
    values = np.where(COLLARS[collar], 255, SEA).astype(dtype) * (white // 255)
    scene = open_scene(write_raster(tmp_path / "a.tif", values, nodata=white), stretch=(0, white))
    expected = SEA * ~COLLARS[collar]
    np.testing.assert_array_equal(scene.read()[..., 0], expected)
    monkeypatch.setattr(windowing, "LARGEST_WINDOW", 128)
    for window in windowing.windows(scene.shape, 1, 16):
        part = expected[window.rows.pixels, window.cols.pixels]
        np.testing.assert_array_equal(scene.read(window)[..., 0], part)


@pytest.mark.parametrize("fill", [np.nan, 0, -9999])
@pytest.mark.parametrize("reference", [255, 1000, 1])  # saturated ships at 0 dB; all below; above
def test_decibels_are_shown_as_amplitude(reference, fill, tmp_path):
    decibels = 20 * np.log10(SEA.astype("float32") / reference)
    decibels[COLLARS["tilted"]] = fill
    shown = grey(write_raster(tmp_path / "a.tif", decibels))
    assert np.abs(shown - SEA * ~COLLARS["tilted"]).max() <= 2


def test_decibels_that_a_file_declares(tmp_path):
    path = write_raster(tmp_path / "a.tif", (2000 * np.log10(SEA * 2.0)).astype("int16"))
    with rasterio.open(path, "r+") as file:
        file.scales, file.units = [0.01], ["dB"]
    assert np.abs(grey(path) - SEA).max() <= 2


@pytest.mark.parametrize(("gain", "offset"), [(0.3, 0), (1 / 50, -2), (1 / 255, 0), (4, -1000)])
def test_other_floats_are_not_taken_for_decibels(gain, offset, tmp_path):
    values = SEA.astype("float32") * gain + offset + 1e-3
    assert np.abs(grey(write_raster(tmp_path / "a.tif", values)) - SEA).max() <= 1


def test_a_model_that_learned_on_decibels_is_shown_decibels(tmp_path):
    amplitude = SEA.astype("float32") / 300
    decibels = write_raster(tmp_path / "a.tif", 20 * np.log10(amplitude))
    low, high = stretch = tuple(np.percentile(open_scene(decibels).deep_values(), [0.1, 99.9]))
    expected = (20 * np.log10(amplitude) - low) * 255 / (high - low)
    for path in (decibels, write_raster(tmp_path / "b.tif", amplitude)):
        assert np.abs(grey(path, stretch) - expected).max() <= 1


@pytest.mark.parametrize(
    ("gain", "stretch"),
    [(1e-3, (0, 2550)), (1 / 255, (0, 255)), (10, (0, 0.255)), (257, (0, 2550)), (1, (7e3, 2e4))],
)
def test_a_scene_in_other_units_than_the_models(gain, stretch, tmp_path):
    path = write_raster(tmp_path / "a.tif", SEA.astype("float32") * gain)
    assert np.abs(grey(path, stretch) - SEA).max() <= 1


def test_a_dark_chip_keeps_the_models_stretch(tmp_path):
    path = write_raster(tmp_path / "a.tif", SEA[:90].astype("uint16"))
    assert np.abs(grey(path, (0, 2550)) - SEA[:90] / 10).max() <= 0.5


@pytest.mark.parametrize("photometric", ["MINISBLACK", "MINISWHITE"])
@pytest.mark.parametrize("bits", [1, 2, 4, 8, 12, 16])
def test_few_bits_and_white_is_zero(bits, photometric, tmp_path):
    white = 2**bits - 1
    values = np.round(SEA / 255 * white).astype("uint8" if bits <= 8 else "uint16")
    stored = white - values if photometric == "MINISWHITE" else values
    options = {"nbits": bits} if bits % 8 else {}
    path = write_raster(tmp_path / "a.tif", stored, photometric=photometric, **options)
    assert np.abs(grey(path, (0, white)) - values * (255 / white)).max() <= 0.5


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_pixels_are_no_data(mode, tmp_path):
    hidden = COLLARS["gap"]
    image = Image.fromarray(np.dstack([SEA, 255 * ~hidden]).astype("uint8"))
    if mode == "P":
        image = Image.fromarray(SEA * ~hidden).convert("P")
        image.putpalette([255, 255, 255, *np.repeat(range(1, 256), 3).tolist()])
        image.info["transparency"] = 0
    image = image.convert("RGBA") if mode == "RGBA" else image
    names = {"RGBA": ["a.png", "a.tif", "a.webp"], "LA": ["a.png", "a.tif"], "P": ["a.png"]}[mode]
    for name in names:
        image.save(tmp_path / name, lossless=True, exact=True, method=0)
    for source in (image, np.array(image.convert("RGBA")), *(tmp_path / name for name in names)):
        np.testing.assert_array_equal(read_image(source)[..., 1], SEA * ~hidden)
