"""Georeferenced rasters in, and GeoJSON out and in again."""

import json
import struct
import zlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from affine import Affine
from helpers import paint, random_boxes, read_image
from rasterio.control import GroundControlPoint
from rasterio.warp import transform
from rasters import TURNED, UTM, found_in, write_raster

from kerasrdd import Augmentation, InputError, open_dataset
from kerasrdd.boxes import iou
from kerasrdd.boxes.codings import HISRDDAnchors
from kerasrdd.data import tiles
from kerasrdd.data.adapt import adapted
from kerasrdd.imagery import raster
from kerasrdd.imagery import windows as windowing
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.windows import windows
from kerasrdd.record import Record

ANCHORS = HISRDDAnchors((32,), ((1.0, 1.0),))
PICTURE = np.random.default_rng(0).integers(1, 256, (300, 400, 3), np.uint8)


def features_of(found, path):
    found.save(path)
    return json.loads(path.read_text())["features"]


@pytest.mark.parametrize(
    "options", [{}, {"tiled": True, "compress": "deflate"}, {"compress": "lzw"}]
)
@pytest.mark.parametrize(("dtype", "nodata"), [("uint8", 0), ("uint16", 65535), ("float32", -9999)])
def test_every_window_follows_one_rule(options, dtype, nodata, tmp_path, monkeypatch):
    pixels = PICTURE.astype(dtype) * (1 if dtype == "uint8" else 7)
    pixels[:, :150] = nodata
    scene = open_scene(write_raster(tmp_path / "a.tif", pixels, nodata=nodata, **options))
    whole = scene.read()
    assert not whole[:, :150].any() and np.abs(whole - PICTURE.astype(int))[:, 150:].max() <= 1
    monkeypatch.setattr(windowing, "LARGEST_WINDOW", 128)
    for window in windows(scene.shape, 1, 16):
        np.testing.assert_array_equal(
            scene.read(window), whole[window.rows.pixels, window.cols.pixels]
        )


def test_bands_are_chosen_and_a_models_stretch_holds_for_a_chip(tmp_path):
    pixels = np.dstack([PICTURE, PICTURE[..., :2]]).astype("uint16") * 10
    path = write_raster(tmp_path / "a.tif", pixels)
    np.testing.assert_array_equal(open_scene(path, (3, 2, 4), (0, 2550)).read(), PICTURE[..., ::-1])
    chip = open_scene(pixels[:2, :2], (5,), (0, 2550)).read()
    np.testing.assert_array_equal(chip, PICTURE[:2, :2, [1, 1, 1]])
    with pytest.raises(InputError, match=r"a.tif: has 5 band\(s\), so no band 6"):
        open_scene(path, (6,))


def test_a_window_too_large_to_read_is_shrunk_in_place(tmp_path, monkeypatch):
    path = write_raster(tmp_path / "a.tif", paint([[280, 150, 60, 40, 0]], 301, 403))
    monkeypatch.setattr(raster, "LARGEST_READ", 100)
    image = open_scene(path).read(scale=0.22)[..., 0]
    centre = [np.average(axis, weights=image) for axis in np.indices(image.shape)[::-1] + 0.5]
    np.testing.assert_allclose(centre, np.array([280, 150]) * 0.22, atol=0.05)


@pytest.mark.parametrize("control_points", [False, True])
def test_geojson_corners_land_within_half_a_pixel(control_points, tmp_path):
    points = [GroundControlPoint(y, x, *TURNED @ (x, y)) for x in (0, 400) for y in (0, 300)]
    options = {"gcps": points, "crs": UTM} if control_points else {}
    path = write_raster(tmp_path / "a.tif", PICTURE, **options)
    found = found_in(path, random_boxes(np.random.default_rng(0), 20, 300))
    for feature, corners, box in zip(
        features_of(found, tmp_path / "a.geojson"), found.corners, found.boxes, strict=True
    ):
        (ring,) = feature["geometry"]["coordinates"]
        assert ring[0] == ring[-1] and shapely.LinearRing(ring).is_ccw
        pixels = np.transpose(~TURNED @ np.array(transform("EPSG:4326", UTM, *np.transpose(ring))))
        assert np.linalg.norm(pixels[:, None] - corners, axis=2).min(axis=0).max() < 0.01
        sizes = [feature["properties"][key] for key in ("width_m", "length_m")]
        np.testing.assert_allclose(sizes, np.sort(box[2:4]) / 2, rtol=2e-3)


def test_bearing_is_clockwise_from_north_and_metres_are_true_on_mercator(tmp_path):
    at_60_north = Affine(1, 0, 0, 0, -1, 8_399_738)
    path = write_raster(tmp_path / "a.tif", PICTURE, crs="EPSG:3857", transform=at_60_north)
    (feature,) = features_of(found_in(path, [[50, 50, 10, 80, np.pi / 6]]), tmp_path / "a.geojson")
    assert feature["properties"]["bearing"] == pytest.approx(30, abs=0.1)
    assert feature["properties"]["length_m"] == pytest.approx(40, abs=0.2)


def test_a_box_across_the_antimeridian_is_cut_and_pixels_never_pass_for_degrees(tmp_path):
    degrees = Affine(1e-5, 0, 179.999, 0, -1e-5, 10)
    path = write_raster(tmp_path / "a.tif", PICTURE, crs="EPSG:4326", transform=degrees)
    found = found_in(path, [[100, 50, 60, 20, 0.3]])
    shape = shapely.geometry.shape(features_of(found, tmp_path / "a.geojson")[0]["geometry"])
    assert len(shape.geoms) == 2 and shape.area == pytest.approx(1200e-10, rel=1e-3)
    assert (
        features_of(replace(found, georeference=None), tmp_path / "b.geojson")[0]["geometry"]
        is None
    )


@pytest.mark.parametrize("name", ["scene", "ships"])
def test_what_we_write_labels_the_raster(name, tmp_path):
    boxes = random_boxes(np.random.default_rng(1), 9, 280)
    found_in(write_raster(tmp_path / "scene.tif", PICTURE), boxes).save(
        tmp_path / f"{name}.geojson"
    )
    dataset = open_dataset(tmp_path)
    assert (dataset.format, dataset.classes) == ("geojson", ["ship"])
    assert np.diag(iou(dataset[0].boxes, boxes)).min() > 0.999


def test_a_projected_layer_names_its_crs(tmp_path):
    write_raster(tmp_path / "a.tif", PICTURE)
    ring = [TURNED @ point for point in ((10, 20), (50, 20), (50, 30), (10, 30), (10, 20))]
    geometry = {"type": "MultiPolygon", "coordinates": [[ring]]}
    layer = {
        "type": "FeatureCollection",
        "features": [{"properties": {"id": 1, "kind": "tug"}, "geometry": geometry}],
    }
    (tmp_path / "a.geojson").write_text(json.dumps(layer))
    with pytest.raises(InputError, match="feature 1: not longitude and latitude"):
        open_dataset(tmp_path)
    layer["crs"] = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32631"}}
    (tmp_path / "a.geojson").write_text(json.dumps(layer))
    dataset = open_dataset(tmp_path / "a.geojson")
    assert dataset.classes == ["tug"]
    np.testing.assert_allclose(dataset[0].boxes, [[30, 25, 40, 10, 0]], atol=1e-4)


def test_a_large_raster_trains_within_a_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(windowing, "LARGEST_WINDOW", 400)
    monkeypatch.setattr(tiles, "CACHE_BYTES", 2 * 2**20)
    boxes = np.array(
        [[x, y, 50, 20, x + y] for x in range(60, 1200, 150) for y in range(60, 900, 150)]
    )
    path = write_raster(tmp_path / "a.tif", paint(boxes, 900, 1200).astype("uint16") * 8 + 100)
    found_in(path, boxes).save(tmp_path / "a.geojson")
    dataset = open_dataset(tmp_path)
    record = replace(adapted(Record(("ship",)), dataset, ANCHORS), tile_size=64)
    assert record.stretch == (100, 2140) and record.metres_per_pixel == pytest.approx(0.5, abs=1e-3)
    model = SimpleNamespace(record=record, anchors=ANCHORS)
    batches = dataset.batches(model, 4, Augmentation(colour=0, mosaic=False), 0)
    for number in range(0, 120, 6):
        images, targets = batches.batch(number)
        assert batches.sampler.cache.bytes <= tiles.CACHE_BYTES
        for image, found, labels in zip(images, targets["boxes"], targets["labels"], strict=True):
            assert (
                image[paint(found[labels == 0] - [0, 0, 3, 3, 0], 64, 64) > 0].min(initial=255)
                > 127
            )
    assert len(batches.sampler.groups) > 1
    whole = dataset.batches(model, 4, False, 0)
    targets = [whole.batch(number)[1] for number in range(whole.length)]
    assert sum(((t["labels"] == 0) & ~t["difficult"]).sum() for t in targets) == len(boxes)


def test_a_scene_of_another_resolution_is_scaled_to_match(tmp_path):
    scene = open_scene(write_raster(tmp_path / "a.tif", PICTURE))
    assert scene.scale_for(Record(("a",), 0.8, metres_per_pixel=1.0)) == pytest.approx(0.4)
    with pytest.raises(InputError, match=r"a.tif: its pixels of 0.5 m are too coarse"):
        scene.scale_for(Record(("a",), metres_per_pixel=0.01))


def test_a_mosaic_reads_local_files_alone(tmp_path):
    write_raster(tmp_path / "a.tif", PICTURE)
    text = (
        '<VRTDataset rasterXSize="400" rasterYSize="300"><VRTRasterBand dataType="Byte" band="1">'
        '<SimpleSource><SourceFilename relativeToVRT="1">{}</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )
    for name, source in (
        ("ok.vrt", "a.tif"),
        ("far.vrt", "/vsimem/a.tif"),
        ("posing.tif", "a.tif"),
    ):
        (tmp_path / name).write_text(text.format(source))
    np.testing.assert_array_equal(read_image(tmp_path / "ok.vrt")[..., 0], PICTURE[..., 0])
    for name, message in (("far.vrt", "not a local image file"), ("posing.tif", "not an image")):
        with pytest.raises(InputError, match=message):
            read_image(tmp_path / name)


def test_bad_files_get_a_clear_error(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 10**6, 10**6, 8, 2, 0, 0, 0)
    chunks = (
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c))
        for c in (header, b"IDAT" + zlib.compress(bytes(99)), b"IEND")
    )
    files = {
        "terapixel.png": b"\x89PNG\r\n\x1a\n" + b"".join(chunks),
        "empty.tif": b"",
        "text.tif": b"hello",
        "cut.tif": write_raster(tmp_path / "a.tif", PICTURE).read_bytes()[:100_000],
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=name):
            read_image(tmp_path / name)


@pytest.mark.parametrize("name", ["rgb", "uint16_one_band", "float64_four_bands"])
def test_real_rasters_are_neither_black_nor_flat(real_data, name):
    scene = open_scene(real_data / f"samples/geotiff/{name}.tif")
    assert scene.read().std() > 15
    np.testing.assert_allclose(
        scene.georeference.to_lonlat(np.zeros((1, 2))), [[4.37, 51.9]], atol=0.05
    )
