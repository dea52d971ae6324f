import numpy as np
import pytest
from helpers import random_boxes, shapely_iou

from kerasrdd import boxes
from kerasrdd.boxes.neighbours import touching_pairs
from kerasrdd.boxes.overlap import indexed_iou


def test_corners_worked_out_by_hand():
    # A 3-4-5 turn, clockwise on screen: the right end of the box goes down.
    corners = boxes.to_corners([[100, 50, 20, 10, np.arctan2(3, 4)]])
    np.testing.assert_allclose(corners[0], [[95, 40], [111, 52], [105, 60], [89, 48]])
    np.testing.assert_allclose(boxes.to_xyxy(boxes.from_corners(corners)), [[89, 40, 111, 60]])


@pytest.mark.parametrize(
    ("degrees", "expected"),
    [
        (0, (40, 10, 0)),
        (30, (40, 10, 30)),
        (45, (10, 40, -45)),
        (-45, (40, 10, -45)),
        (90, (10, 40, 0)),
    ],
)
def test_all_eight_vertex_orders_give_one_box(degrees, expected):
    corners = boxes.to_corners([[700, 300, 40, 10, np.radians(degrees)]])[0]
    orders = [np.roll(way, shift, axis=0) for way in (corners, corners[::-1]) for shift in range(4)]
    w, h, angle = expected
    np.testing.assert_allclose(
        boxes.from_corners(orders), [[700, 300, w, h, np.radians(angle)]] * 8, atol=1e-8
    )


@pytest.mark.parametrize("seed", range(3))
def test_canonical_form_is_the_same_rectangle(seed):
    given = random_boxes(np.random.default_rng(seed), 200)
    given[:20, 4] = np.arange(-10, 10) * np.pi / 4
    result = boxes.canonical(given)
    assert ((result[:, 4] >= -np.pi / 4) & (result[:, 4] < np.pi / 4)).all()
    np.testing.assert_allclose(np.diag(boxes.iou(given, result)), 1, atol=1e-9)
    np.testing.assert_allclose(boxes.from_corners(boxes.to_corners(given)), result, atol=1e-8)


@pytest.mark.parametrize(
    ("box_format", "row"),
    [
        ("xyxy", [10, 20, 50, 30]),
        ("yxyx", [20, 10, 30, 50]),
        ("xywh", [10, 20, 40, 10]),
        ("center_xywh", [30, 25, 40, 10]),
    ],
)
def test_upright_formats(box_format, row):
    np.testing.assert_array_equal(boxes.from_upright([row], box_format), [[30, 25, 40, 10, 0]])


@pytest.mark.parametrize("offset", [0, 100_000])
@pytest.mark.parametrize("sides", [(2, 60), (0.001, 200)])
def test_iou_agrees_with_shapely(offset, sides):
    random = np.random.default_rng(0)
    a, b = random_boxes(random, 60, sides=sides), random_boxes(random, 50, sides=sides)
    a[:10, 3] = 0.001  # slivers
    b[:20] = a[:20] + 10.0 ** random.uniform(-7, -1, (20, 5))  # near twins
    expected = shapely_iou(boxes.to_corners(a), boxes.to_corners(b))
    a[:, :2] += offset
    b[:, :2] += offset
    np.testing.assert_allclose(boxes.iou(a, b), expected, atol=1e-7)
    np.testing.assert_allclose(boxes.iou(b, a).T, expected, atol=1e-7)
    twins = np.diag(boxes.iou(a, a))
    assert (twins <= 1).all() and (twins > 1 - 1e-9).all()


def test_iou_of_touching_nested_and_empty_boxes():
    square = [[0, 0, 10, 10, 0]]
    others = [[10, 0, 10, 10, 0], [10, 10, 10, 10, 0], [0, 0, 5, 4, 1], [0, 0, 0, 5, 1], [0] * 5]
    np.testing.assert_allclose(boxes.iou(square, others), [[0, 0, 0.2, 0, 0]], atol=1e-12)
    assert boxes.iou([[0] * 5], [[0] * 5]) == 0
    assert boxes.iou([], square).shape == (0, 1)


def test_overlap_with_a_concave_polygon():
    arrow = np.array([[[0, 0], [30, 10], [0, 20], [12, 10]]], float)
    probes = random_boxes(np.random.default_rng(1), 100, spread=30, sides=(2, 30))
    found = indexed_iou(probes, np.arange(100), arrow, np.zeros(100, int))
    np.testing.assert_allclose(
        found, shapely_iou(boxes.to_corners(probes), arrow)[:, 0], atol=1e-12
    )


@pytest.mark.parametrize("bad", [[1, 2, np.nan, 4, 0], [1, 2, -3, 4, 0]])
def test_a_bad_box_is_shown(bad):
    with pytest.raises(ValueError, match=r"b\[1\]"):
        boxes.iou([[0, 0, 1, 1, 0]], [[0, 0, 1, 1, 0], bad])


@pytest.mark.parametrize("seed", range(4))
def test_the_sweep_finds_each_touching_pair_once(seed):
    random = np.random.default_rng(seed)
    a, b = (boxes.to_xyxy(random_boxes(random, n, 900)).round(-(seed % 2)) for n in (500, 700))
    a[0] = [-50, -50, 2000, 2000]
    expected = (a[:, None, :2] <= b[:, 2:]).all(axis=2) & (a[:, None, 2:] >= b[:, :2]).all(axis=2)
    found = np.column_stack(touching_pairs(a, b))
    assert sorted(found.tolist()) == np.argwhere(expected).tolist()


@pytest.mark.parametrize(("threshold", "classes"), [(0.1, 1), (0.5, 1), (0.8, 1), (0.3, 3)])
def test_nms_is_greedy_nms(threshold, classes):
    random = np.random.default_rng(2)
    given = np.repeat(random_boxes(random, 90, 500, (15, 70)), 10, axis=0)
    given += random.normal(0, [4, 4, 2, 2, 0.1], given.shape)
    scores, labels = random.random(900).round(2), random.integers(classes, size=900)
    overlaps = boxes.iou(given, given) * (labels[:, None] == labels)
    expected = []
    for index in np.argsort(-scores, kind="stable"):
        if not (overlaps[index, expected] > threshold).any():
            expected.append(index)
    assert boxes.nms(given, scores, threshold, labels).tolist() == expected


def test_nms_of_upright_boxes_is_the_same_as_of_turned_ones():
    random = np.random.default_rng(0)
    upright, scores = random_boxes(random, 900) * [1, 1, 1, 1, 0], random.random(900)
    kept = boxes.nms(upright, scores, 0.4).tolist()
    assert (
        kept == boxes.nms(upright + np.array([0, 0, 0, 0, np.pi]), scores, 0.4).tolist()
        and len(kept) < 500
    )


def test_nms_keeps_diagonal_neighbours_and_crowds():
    pair = [[0, 0, 100, 10, np.pi / 4], [8, -8, 100, 10, np.pi / 4]]
    assert boxes.nms(pair, [0.5, 0.9], 0.1).tolist() == [1, 0]
    crowd = [[12 * (i % 50), 12 * (i // 50), 10, 5, 0.3] for i in range(1500)]
    assert len(boxes.nms(crowd, np.ones(1500), 0.1)) == 1500
    assert boxes.nms([], [], 0.5).tolist() == []
