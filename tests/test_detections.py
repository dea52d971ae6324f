import csv
import json
import pickle
import sys

import cv2
import numpy as np
import pytest
from rasters import found_in, write_raster
from stand_ins import blobs

from kerasrdd import Detections, InputError


@pytest.fixture
def found():
    boxes = [[30, 40, 40, 10, np.pi / 2], [80, 60, 20, 10, 0]]
    return Detections(
        boxes, [0.9, 0.4], [1, 0], ["=1+1", "návy"], image=np.zeros((90, 120, 3), "uint8")
    )


def test_fields_and_indexing(found):
    np.testing.assert_allclose(found.boxes[0], [30, 40, 10, 40, 0])
    np.testing.assert_allclose(found.xyxy[1], [70, 55, 90, 65])
    assert found.names == ["návy", "=1+1"]
    assert found[found.scores < 0.5].names == found[1].names == ["=1+1"]
    assert found[:0].corners.shape == (0, 4, 2)


def test_mismatched_fields_are_refused():
    with pytest.raises(ValueError, match="one score and label each"):
        Detections([[0, 0, 1, 1, 0]], [0.5, 0.5], [0], ["a"])


def test_outlines_are_drawn_on_a_copy(found):
    picture = found.plot().images[0].get_array()
    assert picture[64, 80].any() and not picture[60, 80].any()
    assert not found.image.any()


def test_saved_files(found, tmp_path):
    for name in ("a.png", "a.json", "a.jsonl", "a.csv"):
        found.save(tmp_path / name)
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "a.png"))[..., ::-1], found.draw())
    line = json.loads((tmp_path / "a.jsonl").read_text())
    assert json.loads((tmp_path / "a.json").read_text()) == [line]
    assert line["detections"][1]["corners"] == [[70, 55], [90, 55], [90, 65], [70, 65]]
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines()))
    assert [row["class"] for row in rows] == ["návy", "'=1+1"]
    assert len(list(tmp_path.iterdir())) == 4


def test_the_source_is_never_overwritten(found, tmp_path):
    found.path = tmp_path / "source.png"
    found.path.write_bytes(b"mine")
    with pytest.raises(InputError, match="overwrite an input"):
        found.save(tmp_path / "source.png")
    with pytest.raises(InputError, match="can't write"):
        found.save(tmp_path / "a.docx")


def test_names_are_a_list_that_compares_as_an_array(found):
    assert isinstance(found.names, list) and json.dumps(found.names) == '["n\\u00e1vy", "=1+1"]'
    assert found[found.names == "návy"].scores.tolist() == [0.9]
    assert found[(found.names != "návy") & (found.scores > 0.1)].scores.tolist() == [0.4]
    assert len(found[:0][found[:0].names == "ship"]) == 0
    assert found.names != ["návy"] and found[[1, 0, 0]].counts() == {"návy": 2, "=1+1": 1}


def test_it_prints_as_a_short_table_and_shows_its_picture(found):
    lines = repr(found[[0] * 500]).splitlines()
    assert lines[0] == "Detections: 500 návy" and lines[-1] == "... and 490 more"
    assert lines[2].split() == ["návy", "0.90", "30.0", "40.0", "10.0", "40.0", "0.00"]
    shown = cv2.imdecode(np.frombuffer(found._repr_png_(), np.uint8), cv2.IMREAD_COLOR_RGB)
    np.testing.assert_array_equal(shown, found.draw())
    found.image = None
    assert found._repr_png_() is None


def test_the_surest_box_is_drawn_on_top():
    twins = Detections([[50, 50, 60, 40, 0]] * 2, [0.3, 0.9], [0, 1], ["a", "b"])
    colours = {"a": "red", "B": (0, 0, 255)}
    picture = twins.draw(np.zeros((99, 99, 3)), colours=colours, line_width=5, captions=False)
    assert picture[30, 50].tolist() == picture[28, 50].tolist() == [0, 0, 255]
    assert not picture[:24].any()
    for bad in ({"colours": "blurple"}, {"colours": {"c": "red"}}, {"captions": ["one"]}):
        with pytest.raises(InputError):
            twins.draw(picture, **bad)


def test_captions_do_not_bury_small_objects():
    boxes = [[x, y, 12, 12, 0] for x in range(80, 170, 18) for y in range(80, 170, 18)]
    cars = Detections(boxes, [0.9] * 25, [0] * 25, ["car"], image=np.zeros((250, 250, 3), "uint8"))
    x, y = cars.boxes[:, :2].astype(int).T
    assert not cars.draw()[y, x].any() and cars.draw(captions=True)[y, x].any()
    assert (cars.draw() != cars.draw(captions=False)).any()


@pytest.mark.parametrize("angle", [0, 0.5, -0.7])
def test_crops_are_upright_and_at_full_resolution(angle, tmp_path):
    box = [4300, 60, 60, 20, angle]
    end = [4300 + 20 * np.cos(angle), 60 + 20 * np.sin(angle), 20, 20, angle]
    image = blobs([box, end], 120, 4400, cars=[1])
    (crop,) = found_in(write_raster(tmp_path / "wide.tif", image), [box]).crops(margin=4)
    assert crop.shape == (28, 68, 3) and crop[:2].max() < 40 and crop[:, :2].max() < 40
    assert (crop[6:22, 6:42] == 255).all() and (crop[6:22, 47:62] == (255, 0, 0)).all()


def test_a_crop_at_the_edge_is_exact_and_padded():
    image = np.random.default_rng(0).integers(1, 256, (40, 40, 3), np.uint8)
    (crop,) = Detections([[5, 20, 20, 10, 0]], [1], [0], ["a"], image=image).crops()
    np.testing.assert_array_equal(crop, np.pad(image[15:25, :15], [(0, 0), (5, 0), (0, 0)]))


def test_to_pandas_and_geopandas(found, tmp_path):
    pytest.importorskip("geopandas")
    table = found.to_pandas()
    assert table["class"].tolist() == found.names and table.loc[1, "x1"] == 70
    assert list(found[:0].to_pandas()) == list(table) and found.to_geopandas().crs is None
    placed = found_in(write_raster(tmp_path / "a.tif", found.image), [[0, 0, 40, 10, 0.3]])
    layer = pickle.loads(pickle.dumps(placed)).to_geopandas()
    assert layer.crs.to_epsg() == 32631 and layer.area[0] == pytest.approx(100)
    assert layer.centroid[0].coords[0] == pytest.approx((500_000, 5_750_000), abs=1e-3)
    assert len(placed[:0].to_geopandas()) == len(placed[:0].to_pandas()) == 0


def test_to_supervision_keeps_corners_and_ids(found):
    supervision = pytest.importorskip("supervision")
    found.extra["track"] = np.array([7, 3])
    theirs = found.to_supervision()
    np.testing.assert_allclose(theirs.data["xyxyxyxy"], found.corners)
    assert theirs.tracker_id.tolist() == [7, 3] and list(theirs["class_name"]) == found.names
    assert supervision.OrientedBoxAnnotator().annotate(found.image.copy(), theirs).any()
    assert len(found[:0].to_supervision()) == 0


@pytest.mark.parametrize("library", ["pandas", "geopandas", "supervision"])
def test_a_missing_library_is_named(library, found, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=f"pip install {library}"):
        getattr(found, f"to_{library}")()
