"""Tiles of one generated image count an object once; other dates don't merge."""

import json
from itertools import product

import cv2
import numpy as np
import pytest
from affine import Affine
from helpers import paint
from rasters import TURNED, UTM, found_in, speckled_sea, write_raster

from kerasrdd import save_detections
from kerasrdd.boxes import from_upright, to_xyxy
from kerasrdd.formats.common.mosaic import without_repeats

BOATS = np.array([[x, y, 30, 8, 0] for x in range(25, 390, 44) for y in range(20, 290, 37)], float)
SIDE = 180
ACROSS_THE_ANTIMERIDIAN = {"crs": "EPSG:4326", "place": Affine(1e-5, 0, 179.998, 0, -1e-5, 1)}


def harbour(date):
    return np.maximum(speckled_sea(date), paint(BOATS, 300, 400)[..., 0] // 4 * 3)


def tiles_of(image, folder, place=TURNED, crs=UTM, shown=lambda tile, _: tile, **options):
    """Returns each tile's boats, those that its edge cuts scoring best."""
    results = []
    for number, (left, top) in enumerate(product((0, 111, 220), (0, 120))):
        tile = shown(image[top : top + SIDE, left : left + SIDE], number)
        moved = place @ Affine.translation(left, top)
        path = write_raster(folder / f"{number}.tif", tile, crs=crs, transform=moved, **options)
        boxes = from_upright((to_xyxy(BOATS) - [left, top] * 2).clip(0, SIDE), "xyxy")
        found = found_in(path, boxes[boxes[:, 2:4].min(axis=1) > 2])
        found.scores[found.boxes[:, 2] < 30] = 0.99
        results.append(found)
    return results


def count(results):
    return sum(map(len, without_repeats(results)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compress": "jpeg"},
        {"shown": lambda tile, number: cv2.convertScaleAbs(tile, alpha=1 + number / 10)},
        {"shown": lambda tile, number: tile.astype("uint16") * 9},
        ACROSS_THE_ANTIMERIDIAN,
    ],
    ids=["plain", "jpeg", "stretched apart", "16-bit", "antimeridian"],
)
def test_each_boat_is_kept_once_and_whole_on_each_date(options, tmp_path):
    first, second = (tiles_of(harbour(date), tmp_path / str(date), **options) for date in (0, 1))
    assert sum(map(len, first)) > 1.3 * len(BOATS)
    kept = np.concatenate([found.boxes for found in without_repeats(first)])
    np.testing.assert_allclose(kept[:, 2:4], BOATS[:, 2:4])
    assert count(first + second) == 2 * len(BOATS)


def test_a_layer_holds_each_boat_once(tmp_path):
    save_detections(tiles_of(harbour(0), tmp_path), tmp_path / "boats.geojson")
    assert len(json.loads((tmp_path / "boats.geojson").read_text())["features"]) == len(BOATS)


def test_images_of_the_very_same_ground_are_never_tiles(tmp_path):
    paths = [write_raster(tmp_path / name, harbour(0)) for name in ("may.tif", "june.tif")]
    assert count([found_in(path, BOATS) for path in paths]) == 2 * len(BOATS)


def test_results_outlive_their_files(tmp_path, caplog):
    results = tiles_of(harbour(0), tmp_path)
    results[0].path.unlink()
    assert len(without_repeats(results)[0]) == len(results[0])
    assert "0.tif" in caplog.text


def test_a_tile_that_was_resampled_onto_another_grid(tmp_path):
    turn = Affine.translation(150, 20) @ Affine.rotation(10)
    warp = Affine.translation(-0.5, -0.5) @ turn @ Affine.translation(0.5, 0.5)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    matrix = np.reshape(warp[:6], (2, 3))
    first = found_in(write_raster(tmp_path / "a.tif", harbour(0)), [[200, 150, 30, 8, 0]])
    for date, expected in ((0, 1), (1, 2)):
        pixels = cv2.warpAffine(harbour(date), matrix, (SIDE, SIDE), None, flags)
        pixels[:30] = 0
        path = write_raster(tmp_path / f"{date}.tif", pixels, transform=TURNED @ turn)
        second = found_in(path, [[*~turn @ (200, 150), 30, 8, np.radians(-10)]])
        assert count([first, second]) == expected
