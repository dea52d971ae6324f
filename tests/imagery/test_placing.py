"""World files, RPCs, control points, and pixels that aren't square on the ground."""

import json
import pickle

import cv2
import numpy as np
import pytest
from affine import Affine
from helpers import paint, random_boxes, read_image
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC
from rasterio.warp import transform
from rasters import NORTH_UP, TURNED, UTM, write_raster

from kerasrdd import Detections, InputError
from kerasrdd.boxes import from_corners, iou, to_corners
from kerasrdd.imagery.georeference import Georeference, metres_between
from kerasrdd.imagery.ground import mapped_boxes
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.squared import squared
from kerasrdd.imagery.windows import window_around
from kerasrdd.inference.attaching import attach_source

BLANK = np.ones((300, 400), np.uint8)
POINTS = np.random.default_rng(0).uniform(0, 300, (50, 2))


def lonlat_of(x, y, crs=UTM):
    return np.transpose(transform(crs, "EPSG:4326", x, y))


def metres_apart(a, b):
    return np.linalg.norm(metres_between(a, b), axis=-1)


def write_world(path, newline="\n", encoding="utf-8"):
    x, y = TURNED @ (0.5, 0.5)
    numbers = (TURNED.a, TURNED.d, TURNED.b, TURNED.e, x, y)
    path.write_bytes("".join(f" {number}{newline}" for number in numbers).encode(encoding))
    path.with_suffix(".prj").write_text(CRS.from_string(UTM).to_wkt(version="WKT1_ESRI"), encoding)


@pytest.mark.parametrize("style", [("\n", "utf-8"), ("\r\n\r\n", "utf-8-sig")])
@pytest.mark.parametrize(
    "names", ["a.png a.pgw", "a.b.JPG a.b.JGW", "a.jpeg a.jpegw", "a.bmp a.wld", "a.tif a.tfw"]
)
def test_world_files(names, style, tmp_path):
    image, world = (tmp_path / name for name in names.split())
    Image.fromarray(BLANK).save(image)
    write_world(world, *style)
    placed = open_scene(image).georeference.to_lonlat(POINTS)
    assert metres_apart(placed, lonlat_of(*TURNED @ POINTS.T)).max() < 0.001


def test_a_world_file_places_the_stored_pixels_and_bad_sidecars_are_named(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(BLANK).save(tmp_path / "a.jpg", exif=exif)
    write_world(tmp_path / "a.jgw")
    assert open_scene(tmp_path / "a.jpg").shape == read_image(tmp_path / "a.jpg").shape[:2]
    assert open_scene(tmp_path / "a.jpg").shape == BLANK.shape
    for name in ("a.prj", "a.jgw"):
        (tmp_path / name).write_text("1 2 3")
        with pytest.raises(InputError, match=name):
            open_scene(tmp_path / "a.jpg")


@pytest.mark.parametrize("longitude", [4.0, 179.9995])
def test_rpcs(longitude, tmp_path):
    def terms(**given):
        order = {"one": 0, "lon": 1, "lat": 2, "height": 3, "lon_lat": 4}
        return np.bincount([order[name] for name in given], list(given.values()), 20).tolist()

    rpcs = RPC(
        height_off=800, height_scale=500, lat_off=50, lat_scale=0.001,
        long_off=longitude, long_scale=0.002, line_off=150, line_scale=150,
        samp_off=200, samp_scale=200, line_den_coeff=terms(one=1), samp_den_coeff=terms(one=1),
        line_num_coeff=terms(lat=-1, height=0.2), samp_num_coeff=terms(lon=1, lon_lat=0.05),
    )  # fmt: skip
    east, north = np.random.default_rng(0).uniform(-1, 1, (2, 50))
    # RPCs count from the centre of the first pixel.
    pixels = np.transpose([200 + 200 * (east + 0.05 * east * north), 150 - 150 * north]) + 0.5
    lonlat = np.transpose([(longitude + 0.002 * east + 180) % 360 - 180, 50 + 0.001 * north])
    place = open_scene(write_raster(tmp_path / "a.tif", BLANK, rpcs=rpcs)).georeference
    assert metres_apart(place.to_lonlat(pixels), lonlat).max() < 0.01
    np.testing.assert_allclose(place.to_pixels(lonlat), pixels, atol=0.01)


@pytest.mark.parametrize("centre", [(20, 70), (180, 70), (-179.5, -20), (0, 89.5)])
def test_control_points_on_a_grid_like_sentinel_1s(centre):
    shape, swath = (16_700, 25_000), "+proj=aeqd +lon_0={} +lat_0={} +datum=WGS84".format(*centre)

    def truth(pixels):
        x, y = (10 * (pixels - np.array(shape[::-1]) / 2)).T
        return lonlat_of(*Affine.rotation(15) @ (x + 30 * np.sin(x / 40_000), -y), swath)

    grid = np.stack(np.meshgrid(np.linspace(0, 25_000, 21), np.linspace(0, 16_700, 10)), -1)
    grid = grid.reshape(-1, 2)
    points = [GroundControlPoint(y, x, *at) for (x, y), at in zip(grid, truth(grid), strict=True)]
    place = Georeference(CRS.from_epsg(4326), points + points[:1], shape)
    pixels = np.random.default_rng(0).uniform(0, shape[::-1], (300, 2))
    errors = metres_apart(place.to_lonlat(pixels), truth(pixels))
    assert np.median(errors) < 0.3 and errors.max() < 3
    np.testing.assert_allclose(place.to_pixels(truth(pixels)), pixels, atol=0.3)
    assert place.metres_per_pixel == pytest.approx(10, abs=0.02) and place.squaring is None
    assert np.abs(place.to_pixels(np.array([[100.0, 10.0]]))).max() > 100_000
    copy = pickle.loads(pickle.dumps(place))
    np.testing.assert_array_equal(copy.to_lonlat(pixels), place.to_lonlat(pixels))


def test_labels_reach_a_raster_in_degrees_past_the_antimeridian():
    place = Georeference("EPSG:4326", Affine(0.01, 0, 179, 0, -0.01, 10), (300, 400))
    np.testing.assert_allclose(place.to_pixels(np.array([[-179.0, 9.0]])), [[200, 100]])


def test_mapped_boxes_keep_their_area_and_come_back():
    random = np.random.default_rng(0)
    for _ in range(20):
        boxes, matrix = random_boxes(random, 30), np.eye(2) + random.uniform(-0.4, 0.4, (2, 2))
        there = mapped_boxes(boxes, matrix)
        areas = boxes[:, 2] * boxes[:, 3] * np.linalg.det(matrix)
        np.testing.assert_allclose(there[:, 2] * there[:, 3], areas)
        assert np.diag(iou(mapped_boxes(there, np.linalg.inv(matrix)), boxes)).min() > 0.9999


@pytest.mark.parametrize(
    ("crs", "pixels"),
    [
        ("EPSG:4326", Affine(1e-5, 0, 5, 0, -1e-5, 60)),
        (UTM, TURNED @ Affine.scale(3, 1)),
        (UTM, NORTH_UP @ Affine.shear(25, 0)),
    ],
)
def test_a_ship_is_seen_and_placed_as_a_rectangle_on_the_ground(crs, pixels, tmp_path):
    place = Georeference(crs, pixels, BLANK.shape)
    middle = place.to_lonlat(np.array([200, 150]))
    ground = to_corners([[0, 0, 70, 16, 0.6]])[0]
    local = "+proj=aeqd +lon_0={} +lat_0={} +datum=WGS84".format(*middle)
    outline = place.to_pixels(ground, local)
    large = cv2.fillPoly(np.zeros((2400, 3200), np.uint8), [np.int32(outline * 8)], (255,))
    image = cv2.resize(large, (400, 300), interpolation=cv2.INTER_AREA)
    view = squared(open_scene(write_raster(tmp_path / "a.tif", image, crs=crs, transform=pixels)))

    box = from_corners(view.from_source(outline))
    np.testing.assert_allclose(np.sort(box[0, 2:4]) * view.metres_per_pixel, [16, 70], rtol=0.01)
    assert (view.read()[..., 0] > 127)[paint(box, *view.shape)[..., 0] > 127].mean() > 0.95
    window = window_around(box[0, :2], 190, view.shape)
    for scale in (0.4, 1, 1.7):
        seen = view.read(window, scale)[..., 0]
        centre = [np.average(axis, weights=seen) for axis in np.indices(seen.shape)[::-1] + 0.5]
        np.testing.assert_allclose(np.array(centre) / scale + window.origin, box[0, :2], atol=0.15)

    found = attach_source(Detections(box, [0.9], [0], ["ship"]), view)
    assert found.shape == BLANK.shape
    np.testing.assert_allclose(found.boxes[0, :2], [200, 150], atol=0.01)
    found.save(tmp_path / "a.geojson")
    (feature,) = json.loads((tmp_path / "a.geojson").read_text())["features"]
    ring = metres_between(middle, np.array(feature["geometry"]["coordinates"][0]))
    assert np.linalg.norm(ring[:, None] - ground, axis=2).min(axis=0).max() < 0.2


def test_square_pixels_are_left_alone(tmp_path):
    scene = open_scene(write_raster(tmp_path / "a.tif", BLANK))
    assert squared(scene) is scene
