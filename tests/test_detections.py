import csv
import json

import cv2
import numpy as np
import pytest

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
