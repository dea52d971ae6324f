"""Areas, classes, totals and layers, on generated rasters."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio.warp
import shapely
from affine import Affine
from helpers import run
from rasters import NORTH_UP, TURNED, UTM, found_in, write_raster
from stand_ins import BlobModel, blobs

import kerasrdd
from kerasrdd import InputError
from kerasrdd.imagery import windows
from kerasrdd.inference import region

GRID = np.array([[x, y, 30, 12, 0.4] for x in range(50, 1600, 100) for y in range(50, 1600, 100)])
RING = shapely.box(400, 400, 700, 700) - shapely.box(500, 500, 600, 600)  # round eight objects


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(windows, "LARGEST_WINDOW", 320)
    model = BlobModel()
    model.serve_the_command_line(monkeypatch)
    write_raster(Path("scene.tif"), blobs(GRID, 1600, 1600, cars=range(0, 256, 2)))
    return model


def detect(*arguments):
    return run("detect", "--model", "model.keras", *arguments)


def on_map(shape, transform=TURNED, crs=UTM, target=None):
    placed = shapely.affinity.affine_transform(shape, transform.to_shapely())
    return rasterio.warp.transform_geom(crs, target or crs, placed)


def write_area(name, shape, **place):
    if name.endswith(".geojson"):
        Path(name).write_text(json.dumps(on_map(shape, target="EPSG:4326", **place)))
    else:
        outline = shapely.geometry.shape(on_map(shape, target="EPSG:3857", **place))
        layer = {"geometry_type": "Polygon", "crs": "EPSG:3857"}
        pyogrio.raw.write(name, shapely.to_wkb([outline]), [np.array([1])], ["id"], **layer)
    return name


def in_order(found):
    return found.boxes[np.lexsort(found.boxes[:, :2].round().T)]


def read_layer(name):
    meta, _, outlines, columns = pyogrio.raw.read(name)
    return meta["crs"], shapely.from_wkb(outlines), dict(zip(meta["fields"], columns, strict=True))


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp"])
def test_an_area_gives_the_same_boxes_from_few_windows(name, model):
    whole = kerasrdd.detect("scene.tif", model)
    windows_in_all, model.shown = len(model.shown), []
    found = kerasrdd.detect("scene.tif", model, area=write_area(name, RING))
    inside = whole[shapely.contains_xy(RING, *whole.boxes[:, :2].T)]
    assert len(found) == 8 and len(model.shown) <= windows_in_all / 5
    np.testing.assert_array_equal(in_order(found), in_order(inside))


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(2e-5, 0, 10, 0, -2e-5, 60)),  # pixels twice as tall as wide
        ("EPSG:32660", Affine(1, 0, 833_400, 0, -1, 1000)),  # the area crosses 180 degrees
    ],
)
def test_an_area_on_an_awkward_map(crs, transform, model):
    write_raster(Path("b.tif"), blobs(GRID, 800, 800), crs=crs, transform=transform)
    for name in ("a.geojson", "world"):
        whole = name == "world"
        area = shapely.box(-180, -90, 180, 90)
        area = area if whole else write_area(name, RING, crs=crs, transform=transform)
        assert len(kerasrdd.detect("b.tif", model, area=area)) == (64 if whole else 8)


def test_only_the_area_decides_the_scales_and_is_looked_at(model, monkeypatch):
    monkeypatch.setattr(region, "LARGEST_UNTRIMMED", 400**2)
    specks = [[x, y, 7, 7, 0] for x in range(1300, 1500, 40) for y in (1300, 1400)]
    image, model = (
        blobs([*GRID[:128], *specks], 1600, 1600),
        BlobModel(finds_scale=True, halvings=2),
    )
    assert max(kerasrdd.detect(image, model, area=(400, 400, 700, 700)).scales) < 2
    model.shown = []
    found = kerasrdd.detect(image, model, area=(1280, 1280, 1480, 1420))
    assert len(found) == 10 and found.scales == (0.25, 0.5, 1, 2)
    assert max(model.shown[0]) < 0.25 * 800  # of the image at that scale


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--area far.geojson", "far.geojson lies outside scene.tif"),
        ("--area 5000,0,6000,10", "lies outside scene.tif"),
        ("--area 9,9,1,1", "is empty"),
        ("--area point.geojson", "holds no polygon"),
        ("--area metres.geojson", "not in longitude and latitude"),
        ("--area missing.shp", "no such file"),
        ("--classes ship,whale", "no class 'whale'; it knows ship, car"),
    ],
)
def test_a_bad_option_gives_one_line_and_no_file(options, cause, model):
    Path("far.geojson").write_text(shapely.to_geojson(shapely.box(-100, -40, -99, -39)))
    Path("point.geojson").write_text(shapely.to_geojson(shapely.Point(3, 51.9)))
    Path("metres.geojson").write_text(json.dumps(on_map(RING)))
    before = sorted(os.listdir())
    result = detect("scene.tif", "--output", "out.gpkg", *options.split())
    assert result.exit_code == 1 and cause in result.stderr and result.stderr.count("\n") == 1
    assert sorted(os.listdir()) == before and not model.shown


def test_tiles_outside_the_area_are_passed_over_unless_all_are(model):
    write_raster(
        Path("far.tif"), blobs(GRID, 99, 99), transform=Affine.translation(9e3, 0) @ TURNED
    )
    area = write_area("a.geojson", RING)
    assert [len(f) for f in kerasrdd.detect(["far.tif", "scene.tif"], model, area=area)] == [0, 8]
    assert "far.tif: outside the area" in detect(".", "--area", area).stdout
    with pytest.raises(InputError, match="lies outside all 2 images"):
        kerasrdd.detect(["far.tif", "far.tif"], model, area=area)
    with pytest.raises(InputError, match="no georeference"):
        kerasrdd.detect(blobs(GRID, 99, 99), model, area=area)
    assert "overwrite an input" in detect(".", "--area", area, "--output", area).stderr


@pytest.mark.parametrize("name", ["cars.gpkg", "cars.shp"])
def test_a_layer_is_in_the_rasters_own_crs(name, model):
    for _ in range(2):  # our own is replaced
        assert detect("scene.tif", "--classes", "Car", "--output", name).exit_code == 0
    crs, outlines, columns = read_layer(name)
    assert crs == UTM and list(columns["class"]) == ["car"] * 128
    truth = shapely.points([TURNED @ tuple(centre) for centre in GRID[::2, :2]])
    assert shapely.distance(shapely.centroid(outlines)[:, None], truth).min(axis=0).max() < 0.4
    np.testing.assert_allclose(columns["length_m"], 15.5, atol=0.6)
    assert len(kerasrdd.open_dataset(name)[0].labels) == 128


def test_an_edited_shapefile_is_kept_and_a_stale_index_is_not(model):
    found = found_in("scene.tif", GRID[:2])
    found.classes = ["船 é"]
    found.save("a.shp")
    assert list(read_layer("a.shp")[2]["class"]) == ["船 é"] * 2
    Path("a.dbf").write_bytes(Path("a.dbf").read_bytes().replace(b"scene", b"SCENE"))
    Path("a.qix").write_text("an index")
    with pytest.raises(InputError, match=r"a\.dbf: was made or changed"):
        found.save("a.shp")
    found[:0].save("a.shp", overwrite=True)
    assert len(read_layer("a.shp")[1]) == 0 and not Path("a.qix").exists()


def test_a_layer_and_the_total_count_overlapping_tiles_objects_once(model):
    image = blobs(GRID, 100, 500)
    image += np.random.default_rng(0).integers(0, 90, image.shape, np.uint8) * (image < 99)
    for left in (0, 200):
        place = NORTH_UP @ Affine.translation(left, 0)
        write_raster(Path(f"tiles/{left}.tif"), image[:, left : left + 300], transform=place)
    assert detect("tiles").stdout.endswith("Total of 2 files: 6 ship\n")
    assert detect("tiles", "--output", "a.gpkg").stdout.endswith("Total of 2 files: 5 ship\n")
    assert len(read_layer("a.gpkg")[1]) == 5
    assert detect("tiles", "--json").stderr == "Total of 2 files: 6 ship\n"


def test_rasters_on_different_maps_and_on_none(model):
    other = write_raster(Path("other.tif"), blobs(GRID, 99, 99), crs="EPSG:32750")
    plain = kerasrdd.detect(blobs(GRID, 99, 99), model)
    results = [plain, found_in("scene.tif", [[0, 0, 8, 4, 0]]), found_in(other, GRID[:1])]
    kerasrdd.save_detections(results, "a.gpkg")
    crs, outlines, _ = read_layer("a.gpkg")
    assert crs == "EPSG:4326" and outlines[0] is None
    np.testing.assert_allclose(shapely.get_x(shapely.centroid(outlines[1:])), [3, 117], atol=1e-3)
    with pytest.raises(InputError, match="no georeference"):
        plain.save("b.shp")
    assert not list(Path().glob("b.*"))

    kerasrdd.save_detections(results, "a.csv")
    unplaced, row, _ = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert unplaced["longitude"] == "" and row["crs"] == UTM
    numbers = [float(row[key]) for key in ("map_x", "map_y", "longitude", "length_m")]
    np.testing.assert_allclose(numbers, [500_000, 5_750_000, 3, 4], atol=0.01)
