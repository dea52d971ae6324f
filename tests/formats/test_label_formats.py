"""Each labelling tool's files, in their usual layouts, give the same boxes."""

import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import random_boxes, run
from PIL import Image

from kerasrdd import InputError, make_dataset, open_dataset
from kerasrdd.boxes import iou, to_corners, to_xyxy

WIDTH, HEIGHT = 200, 120
NAMES = ["tug é", "no", "tug é"]  # YAML would take `no` for false
BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)


def put(path, content=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = content is None and cv2.imencode(path.suffix.lower(), BLACK)[1].tobytes()
    path.write_bytes(picture or content.encode())


def tags(names, values):
    return "".join(f"<{n}>{v}</{n}>" for n, v in zip(names, values, strict=True))


def voc_like(boxes, inner):
    rows = (
        f"<object><name>{n}</name>{inner(b)}</object>" for n, b in zip(NAMES, boxes, strict=True)
    )
    return f"<annotation>{''.join(rows)}</annotation>"


def rolabelimg(root, boxes):
    text = voc_like(
        boxes, lambda b: f"<robndbox>{tags(['cx', 'cy', 'w', 'h', 'angle'], b)}</robndbox>"
    )
    put(root / "train/a b.xml", text)
    put(root / "train/a b.JPG")


def dior_r(root, boxes):
    corners = ("left_top", "right_top", "right_bottom", "left_bottom")
    names = [f"{axis}_{corner}" for corner in corners for axis in "xy"]
    text = voc_like(boxes, lambda b: f"<robndbox>{tags(names, to_corners([b]).ravel())}</robndbox>")
    put(root / "Annotations/Oriented Bounding Boxes/a.xml", text)
    put(root / "Annotations/Horizontal Bounding Boxes/a.xml", "<annotation/>")
    put(root / "JPEGImages-trainval/a.jpg")
    put(root / "ImageSets/Main/train.txt", "a\n")


def yolo_lines(boxes):
    rows = zip([0, 1, 0], to_corners(boxes) / [WIDTH, HEIGHT], strict=True)
    return "".join(f"{label}\t{' '.join(map(str, row.ravel()))}\r\n" for label, row in rows)


def yolo_obb(root, boxes):
    put(
        root / "d.yaml",
        "path: C:\\old\\d\ntrain: /home/x/d/images/train\nnames:\n  0: tug é\n  1: no",
    )
    put(root / "labels/train/a.txt", "\ufeff" + yolo_lines(boxes))
    put(root / "images/train/a.png")


def yolo_obb_roboflow(root, boxes):
    splits = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    put(root / "data.yaml", splits + "nc: 2\nnames: ['tug é', 'no']\n")
    put(root / "README.roboflow.txt", "1 2 3 4 5")
    put(root / "train/labels/a.rf.1.txt", yolo_lines(boxes))
    put(root / "train/images/a.rf.1.jpg")
    put(root / "valid/images/background.jpg")


def yolo_obb_listed(root, boxes):
    put(root / "data.yaml", "path: .\ntrain: train.txt\nnames: [tug é, no]")
    put(root / "train.txt", "data/images/train/a.png\n")
    put(root / "labels/train/a.txt", yolo_lines(boxes))
    put(root / "images/train/a.png")


def yolo_obb_loose(root, boxes):
    put(root / "train/classes.txt", "tug é\nno\n")
    put(root / "train/a.txt", yolo_lines(boxes))
    put(root / "train/a.png")


def labelme(root, boxes):
    outlines = [[*c.tolist(), c.mean(axis=0).tolist()] for c in to_corners(boxes)]
    shapes = [{"label": n, "points": p} for n, p in zip(NAMES, outlines, strict=True)]
    shapes.append({"label": "mast", "points": [[1, 2]], "shape_type": "point"})
    put(root / "train/a.json", json.dumps({"shapes": shapes, "imagePath": "a.png"}))
    put(root / "train/a.png")


def cvat(root, boxes):
    shapes = [
        f'<box label="{name}" xtl="{x - w / 2}" ytl="{y - h / 2}" xbr="{x + w / 2}" '
        f'ybr="{y + h / 2}" rotation="{np.degrees(angle) % 360}"/>'
        for name, (x, y, w, h, angle) in zip(NAMES[:2], boxes, strict=False)
    ]
    points = ";".join(f"{x},{y}" for x, y in to_corners(boxes)[2])
    shapes.append(f'<polygon label="{NAMES[2]}" points="{points}"/><tag label="sunny"/>')
    image = f'<image name="day/a.png" subset="Train">{"".join(shapes)}</image>'
    put(root / "annotations.xml", f"<annotations><version>1.1</version>{image}</annotations>")
    put(root / "images/Train/day/a.png")


def coco(root, boxes):
    annotations = [
        {"image_id": 5, "category_id": i, "bbox": [x, y, r - x, b - y], "segmentation": [c]}
        for i, (x, y, r, b), c in zip(
            [42, 7, 42],
            to_xyxy(boxes).tolist(),
            to_corners(boxes).reshape(-1, 8).tolist(),
            strict=True,
        )
    ]
    content = {
        "images": [{"id": 5, "file_name": "D:\\old\\a.png"}],
        "categories": [{"id": 42, "name": "tug é"}, {"id": 7, "name": "no"}],
        "annotations": annotations,
    }
    put(root / "train/_annotations.coco.json", json.dumps(content))
    put(root / "train/a.png")


WRITERS = [rolabelimg, dior_r, labelme, cvat, coco]
WRITERS += [yolo_obb, yolo_obb_roboflow, yolo_obb_listed, yolo_obb_loose]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("seed", range(2))
def test_boxes_round_trip(write, seed, tmp_path):
    boxes = random_boxes(np.random.default_rng(seed), 3)
    write(tmp_path, boxes)
    dataset = open_dataset(tmp_path, "train")
    (sample,) = dataset
    assert write.__name__.replace("_", "-").startswith(dataset.format)
    assert [dataset.classes[label] for label in sample.labels] == NAMES
    assert np.diag(iou(sample.boxes, boxes)).min() > 0.9999
    assert sample.read().shape == BLACK.shape
    (upright,) = open_dataset(tmp_path, "train", boxes="upright")
    np.testing.assert_allclose(to_xyxy(upright.boxes), to_xyxy(boxes), atol=1e-3)


@pytest.mark.parametrize("write", WRITERS)
def test_damaged_files_never_crash(write, tmp_path):
    random, refused = np.random.default_rng(0), 0
    write(tmp_path, random_boxes(random, 3))
    for file in [
        f for f in tmp_path.rglob("*.*") if f.suffix in (".txt", ".xml", ".json", ".yaml")
    ]:
        text = file.read_text("utf-8")
        for _ in range(25):
            characters = list(text)
            characters[random.integers(len(text))] = random.choice(list('<[{"-e.9:, \n\0é'))
            put(file, "".join(characters))
            try:
                assert all(np.isfinite(sample.boxes).all() for sample in open_dataset(tmp_path))
            except InputError:
                refused += 1
        put(file, text)
    assert refused > 5


def test_yolo_boxes_are_fractions_of_the_image_as_exif_turns_it(tmp_path):
    put(tmp_path / "labels/a.txt", "3 0.5 0.25 0.5 0.1")
    (tmp_path / "images").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(BLACK).save(tmp_path / "images/a.jpg", exif=exif)
    dataset = open_dataset(tmp_path)
    assert (dataset.format, dataset.classes, dataset.upright) == ("yolo", ["3"], True)
    np.testing.assert_allclose(dataset[0].boxes, [[60, 50, 60, 20, 0]], atol=1e-9)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 100 60 20 10", "fractions of the image"),
        ("2 0.5 0.5 0.1 0.1", "no class number 2"),
        ("0 0.5 0.5 0.1 0.1 45", "45, is no confidence"),
        ("0 0.1 0.1 0.2 0.1 0.2 0.2 0.1", "expected a class number"),
        ("0 0,5 0,5 0,1 0,1", "expected a number, found '0,5'"),
    ],
)
def test_ambiguous_yolo_lines_are_refused(line, message, tmp_path):
    yolo_obb(tmp_path, np.ones((3, 5)))
    put(tmp_path / "labels/train/a.txt", f"\n{line}")
    with pytest.raises(InputError, match=rf"a\.txt: line 2: .*{message}"):
        open_dataset(tmp_path)


def test_class_names_that_look_alike_are_one(tmp_path):
    rolabelimg(tmp_path, np.ones((3, 5)))
    file = tmp_path / "train/a b.xml"
    put(file, file.read_text("utf-8").replace("tug é", " tug\u00a0e\u0301", 1))
    assert open_dataset(tmp_path).classes == ["no", "tug é"]


def test_a_yaml_file_runs_no_code(tmp_path):
    yolo_obb(tmp_path, np.ones((3, 5)))
    with (tmp_path / "d.yaml").open("a") as file:
        file.write(f"\ndownload: !!python/object/apply:os.mkdir [{tmp_path / 'ran'}]")
    assert len(open_dataset(tmp_path / "d.yaml")) == 1 and not (tmp_path / "ran").exists()


def test_labelme_rectangles_and_circles_and_cvat_tracks(tmp_path):
    shapes = [
        {"label": "a", "shape_type": "rectangle", "points": [[30, 40], [10, 20]]},
        {"label": "a", "shape_type": "circle", "points": [[50, 50], [53, 54]]},
    ]
    put(tmp_path / "me/a.json", json.dumps({"shapes": shapes}))
    expected = [[20, 30, 20, 20, 0], [50, 50, 10, 10, 0]]
    np.testing.assert_allclose(open_dataset(tmp_path / "me")[0].boxes, expected, atol=1e-9)
    box = '<box frame="{}" outside="{}" xtl="10" ytl="20" xbr="30" ybr="40"/>'
    track = f'<track label="a">{box.format(3, 0)}{box.format(4, 1)}</track>'
    put(tmp_path / "video/annotations.xml", f"<annotations>{track}</annotations>")
    put(tmp_path / "video/images/frame_000003.PNG")
    (frame,) = open_dataset(tmp_path / "video")
    assert frame.path.name == "frame_000003.PNG" and frame.boxes.tolist() == expected[:1]


def test_images_of_one_name_in_two_splits_are_both_kept(tmp_path):
    for split, seed in (("train", 0), ("valid", 1)):
        rolabelimg(tmp_path / "new", random_boxes(np.random.default_rng(seed), 3))
        shutil.move(tmp_path / "new/train", tmp_path / split)
    assert len({sample.name for sample in open_dataset(tmp_path)}) == 2
    assert len(open_dataset(tmp_path, "val")) == 1


def test_own_paths_and_arrays(tmp_path):
    put(tmp_path / "a.png")
    images, labels = [tmp_path / "a.png", BLACK, BLACK], [["b"], np.array([0]), []]
    dataset = make_dataset(images, [[[0, 0, 10, 4]], [[5, 2, 10, 4, 0]], []], labels, "ab", "xyxy")
    assert [sample.labels.tolist() for sample in dataset] == [[1], [0], []]
    np.testing.assert_allclose(dataset[0].boxes, dataset[1].boxes, atol=1e-9)
    assert all(sample.read().shape == BLACK.shape for sample in dataset)
    with pytest.raises(InputError, match="image 0: four-column boxes need box_format"):
        make_dataset([BLACK], [[[0, 0, 10, 4]]], [["a"]])
    with pytest.raises(InputError, match="the label -1 is not an index"):
        make_dataset([BLACK], [[[5, 2, 10, 4, 0]]], [[-1]], ["a"])


def test_inspect_lists_every_problem_and_draws_a_sheet(tmp_path):
    data = tmp_path / "data"
    lines = ["0 0 9 0 9 4 0 4 car"] * 2 + ["0 0 9 0 9 0 0 0 Car", "300 0 309 0 309 4 300 4 car"]
    for name, text in (("a", "\n".join(lines)), ("b", "1 2 3"), ("c", lines[0])):
        put(data / f"labelTxt/{name}.txt", text)
    put(data / "images/a.png")
    put(data / "images/b.png", "not an image")
    report = json.loads(run("inspect", data, "--output", tmp_path / "s.png", "--json").stdout)
    assert (report["format"], report["images"], report["objects"]) == ("dota", 3, 5)
    assert report["classes"] == {"Car": 1, "car": 4}
    faults = [
        "b.txt: line 1",
        "spelt two ways",
        "b.png: not an image",
        "labels for c, but no image",
    ]
    faults += ["object 3 is one pixel", "object 4 lies wholly outside", "object 2 repeats"]
    assert all(fault in found for fault, found in zip(faults, report["problems"], strict=True))
    assert cv2.imread(report["sheet"]).max() > 200
    assert "overwrite an input" in run("inspect", data, "--output", data / "images/a.png").stderr


@pytest.mark.parametrize(
    ("name", "kind", "files", "marker"),
    [
        ("dota8", "yolo-obb", "labels/*/*.txt", None),
        ("dior-r", "dior-r", "*/*/*.xml", "<object>"),
        ("rolabelimg", "rolabelimg", "*.xml", "<object>"),
        ("ucas-aod", "ucas-aod", "*/*.txt", None),
        ("coco", "coco", "*/*.json", '"bbox"'),
    ],
)
def test_real_samples_hold_as_many_objects_as_their_files(real_data, name, kind, files, marker):
    dataset = open_dataset(real_data / "samples" / name)
    texts = [file.read_text() for file in (real_data / "samples" / name).glob(files)]
    count = sum(text.count(marker) if marker else len(text.strip().splitlines()) for text in texts)
    assert (dataset.format, sum(len(sample.labels) for sample in dataset)) == (kind, count)
    assert all(sample.path for sample in dataset) and dataset.upright == (
        name in ("coco", "dior-r")
    )
