"""Labels mean what their tool meant: turns, masks, parts, classes and frames."""

import base64
import json

import cv2
import hotcoco
import numpy as np
import pyogrio.raw
import pytest
import shapely
from helpers import run
from label_files import (
    BARGES,
    CORNERS,
    HEIGHT,
    UTM,
    WIDTH,
    assert_barges,
    coco_content,
    coco_polygons,
    corner_tags,
    dota_text,
    layer,
    map_rings,
    masks,
    names_in,
    put,
    put_raster,
    runs_of,
    tags,
    voc_text,
    yolo_text,
)
from PIL import Image

from kerasrdd import InputError, make_dataset, open_dataset
from kerasrdd.boxes import to_corners
from kerasrdd.imagery.georeference import Georeference

UNTURNED = [([40, 70, 140, 90], 35), ([180, 148, 260, 172], 120)]


def cvat_text(shapes, size=(WIDTH, HEIGHT)):
    image = f'<image name="a.png" width="{size[0]}" height="{size[1]}">{"".join(shapes)}</image>'
    return tags(annotations=image)


def studio_tasks(results, address="/data/upload/3/0a1b2c3d-a.png"):
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return [{"data": {"image": address}, "annotations": [{"result": [size | r for r in results]}]}]


def coco_rotations():
    boxes = (([x, y, r - x, b - y], turn) for (x, y, r, b), turn in UNTURNED)
    return "x.json", coco_content({"bbox": b, "attributes": {"rotation": t}} for b, t in boxes)


def coco_masks_from_cvat():
    runs = ({"counts": runs_of(mask.T), "size": [HEIGHT, WIDTH]} for mask in masks())
    more = {"iscrowd": 1, "attributes": {"occluded": False}}
    entries = zip(coco_polygons(), runs, strict=True)
    return "x.json", coco_content(entry | more | {"segmentation": rle} for entry, rle in entries)


def coco_compressed_masks():
    encoded = (hotcoco.mask.encode(np.asfortranarray(mask, np.uint8)) for mask in masks())
    runs = ({**rle, "counts": rle["counts"].decode()} for rle in encoded)
    return "x.json", coco_content({"segmentation": rle} for rle in runs)


def voc_rotations():
    objects = (
        tags(
            name="barge",
            bndbox=tags(xmin=x, ymin=y, xmax=right, ymax=bottom),
            attributes=tags(attribute=tags(name="rotation", value=turn)),
        )
        for (x, y, right, bottom), turn in UNTURNED
    )
    return "a.xml", tags(annotation="".join(tags(object=text) for text in objects))


def drone_vehicle():
    point = tags(object=tags(name="barge", point=tags(x=1, y=2)))
    return "a.xml", voc_text(head=point)


def voc_polygons_beside_boxes():
    box = tags(bndbox=tags(xmin=1, ymin=1, xmax=9, ymax=9))
    objects = (tags(name="barge") + box + tags(polygon=corner_tags(row)) for row in CORNERS)
    return "a.xml", tags(annotation="".join(tags(object=text) for text in objects))


def fair1m():
    rings = ("".join(tags(point=f"{x},{y}") for x, y in [*row, row[0]]) for row in CORNERS)
    objects = (
        tags(object=tags(coordinate="pixel", possibleresult=tags(name="barge"), points=ring))
        for ring in rings
    )
    return "labelXml/a.xml", tags(annotation=tags(objects="".join(objects)))


def cvat_masks():
    place = f'left="20" top="10" width="{WIDTH - 20}" height="{HEIGHT - 10}"'
    runs = (", ".join(map(str, runs_of(mask[10:, 20:]))) for mask in masks())
    return "x.xml", cvat_text(f'<mask label="barge" rle="{rle}" {place}/>' for rle in runs)


def labelme_masks():
    pictures = (cv2.imencode(".png", mask[10:, 20:].astype(np.uint8))[1] for mask in masks())
    shape = {"label": "barge", "shape_type": "mask", "points": [[20, 10], [WIDTH - 1, HEIGHT - 1]]}
    return "a.json", {"shapes": [shape | {"mask": base64.b64encode(p).decode()} for p in pictures]}


def studio_rectangle(corners, w, h, degrees):
    x, y = corners[0] / [WIDTH, HEIGHT] * 100
    sides = {"width": w / WIDTH * 100, "height": h / HEIGHT * 100}
    return {"x": x, "y": y, "rotation": degrees, **sides}


def studio_rectangles():
    first, second = (
        studio_rectangle(CORNERS[0], 100, 20, 35),
        studio_rectangle(CORNERS[1], 80, 24, 120),
    )
    results = [
        {"id": "p", "value": first | {"rectanglelabels": ["barge"]}},
        {"id": "q", "value": second},
        {"id": "q", "value": second | {"labels": ["barge"]}},
        {"id": "r", "value": {"choices": ["sunny"]}},
        {"type": "relation", "from_id": "p", "to_id": "q"},
    ]
    return "project.json", studio_tasks(results)


def studio_minimal():
    more = {"rectanglelabels": ["barge"], "original_width": WIDTH, "original_height": HEIGHT}
    boxes = [studio_rectangle(CORNERS[0], 100, 20, 35), studio_rectangle(CORNERS[1], 80, 24, 120)]
    task = {
        "image": "s3://bucket/a.png",
        "label": [box | more for box in boxes],
        "annotation_id": 1,
    }
    return "project.json", [task]


def studio_polygon_and_ellipse():
    polygon = {"points": (CORNERS[0] / [WIDTH, HEIGHT] * 100).tolist(), "polygonlabels": ["barge"]}
    ellipse = {"x": 220 / 3.2, "y": 160 / 2.4, "radiusX": 40 / 3.2, "radiusY": 12 / 2.4}
    ellipse |= {"rotation": 120, "ellipselabels": ["barge"]}
    results = [{"value": polygon}, {"value": ellipse}]
    return "project.json", studio_tasks(results, "/data/local-files/?d=old%20home/a.png")


def studio_brush():
    """One layer holds both barges. Its runs are all repeats, with 16 bits for their lengths."""
    rgba = np.repeat(np.logical_or(*masks()), 4)
    bits = f"{rgba.size:032b}{7:05b}" + "1111" * 4
    for index, run_length in enumerate(runs_of(rgba)):
        for start in range(0, run_length, 2**16):
            bits += f"100{min(run_length - start, 2**16) - 1:016b}{255 * (index % 2):08b}"
    packed = np.packbits(list(map(int, bits))).tolist()
    return "project.json", studio_tasks([{"value": {"rle": packed, "brushlabels": ["barge"]}}])


def yolo_with_confidence():
    return "a.txt", yolo_text(ending=" 0.87")


EXACT = [coco_rotations, voc_rotations, drone_vehicle, voc_polygons_beside_boxes, fair1m]
EXACT += [studio_rectangles, studio_minimal, studio_polygon_and_ellipse, yolo_with_confidence]
MASKED = [coco_masks_from_cvat, coco_compressed_masks, cvat_masks, labelme_masks, studio_brush]


@pytest.mark.parametrize("make", EXACT + MASKED)
def test_geometry_outside_the_main_box(make, tmp_path):
    name, content = make()
    put(tmp_path / name, content)
    put(tmp_path / "classes.txt", "barge")
    image = put(tmp_path / "images/a.png")
    dataset = open_dataset(tmp_path)
    assert_barges(dataset[0], 0.92 if make in MASKED else 0.999)
    assert names_in(dataset) == [["barge"] * 2]
    assert dataset[0].path == image and not dataset[0].difficult.any()


@pytest.mark.parametrize("make", EXACT + MASKED)
def test_damaged_files_of_each_tool_never_crash(make, tmp_path):
    name, content = make()
    text = put(tmp_path / name, content).read_text()
    put(tmp_path / "images/a.png")
    random, refused = np.random.default_rng(0), 0
    for _ in range(30):
        place = random.integers(len(text))
        put(tmp_path / name, text[:place] + random.choice(list('<[{"-e.9:, é')) + text[place + 1 :])
        try:
            assert all(np.isfinite(sample.boxes).all() for sample in open_dataset(tmp_path))
        except InputError:
            refused += 1
    assert refused


def test_a_real_crowd_stays_a_crowd_and_an_unknown_angle_is_refused(tmp_path):
    crowd = {"bbox": [1, 1, 9, 9], "iscrowd": 1, "segmentation": {"counts": [6], "size": [2, 3]}}
    put(tmp_path / "x.json", coco_content([crowd, {"bbox": [5, 5, 9, 9]}]))
    assert open_dataset(tmp_path)[0].difficult.tolist() == [True, False]
    put(tmp_path / "x.json", coco_content([{"bbox": [5, 5, 9, 9], "angle": 0.5}]))
    with pytest.raises(InputError, match="annotation 1: its 'angle' follows no standard"):
        open_dataset(tmp_path)


def halves(box):
    """The two ends of a box, as when a bridge hides its middle fifth."""
    cx, cy, w, h, angle = box
    shifts = np.outer([-0.3 * w, 0.3 * w], [np.cos(angle), np.sin(angle)])
    return to_corners([[cx + dx, cy + dy, 0.4 * w, h, angle] for dx, dy in shifts])


def grouped_labelme(root, parts):
    shapes = [{"label": "barge", "points": part.tolist(), "group_id": 0} for part in parts]
    put(root / "a.json", {"shapes": shapes})


def grouped_cvat(root, parts):
    points = (";".join(f"{x},{y}" for x, y in part) for part in parts)
    shapes = (f'<polygon label="barge" group_id="4" points="{text}"/>' for text in points)
    put(root / "x.xml", cvat_text(shapes))


def grouped_geojson(root, parts):
    put_raster(root / "a.tif")
    put(root / "a.geojson", layer({"class": "barge"}, map_rings(parts), together=True))


@pytest.mark.parametrize("write", [grouped_labelme, grouped_cvat, grouped_geojson])
def test_grouped_parts_are_one_object_unless_they_are_distant(write, tmp_path):
    write(tmp_path, np.concatenate([halves(BARGES[0]), CORNERS[1:]]))
    assert_barges(open_dataset(tmp_path)[0])


def test_each_label_takes_the_nearest_list_of_names(tmp_path):
    put(tmp_path / "classes.txt", "ferry")
    for folder, names in (("a", "barge\ntug"), ("b", "tug\nbarge"), ("c", None)):
        put(tmp_path / folder / "images/x.png")
        put(tmp_path / folder / "labels/x.txt", yolo_text())
        if names:
            put(tmp_path / folder / "classes.txt", names)
    assert [names[0] for names in names_in(open_dataset(tmp_path))] == ["barge", "tug", "ferry"]
    (tmp_path / "classes.txt").unlink()
    with pytest.raises(InputError, match="its classes may be those of"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("ending", "name", "difficult"),
    [
        ("Boeing 737", "Boeing 737", False),
        ("Boeing 737 1", "Boeing 737", True),
        ("7 0", "7", False),
    ],
)
def test_a_number_in_a_dota_class_is_no_flag(ending, name, difficult, tmp_path):
    put(tmp_path / "labelTxt/a.txt", f"0 0 9 0 9 4 0 4 {ending}")
    dataset = open_dataset(tmp_path)
    assert (dataset.classes, dataset[0].difficult.tolist()) == ([name], [difficult])


@pytest.mark.parametrize(
    "properties", [{"class": 3}, {"class": 3.0}, {"class_id": 3, "by": "Ann"}, {"id": 9, "kind": 3}]
)
def test_a_numeric_property_is_a_class(properties, tmp_path):
    put_raster(tmp_path / "a.tif")
    put(tmp_path / "a.geojson", layer(properties))
    assert open_dataset(tmp_path).classes == ["3"]


def test_classes_are_renamed_and_dropped_on_opening(tmp_path):
    put(tmp_path / "labelTxt/a.txt", dota_text("boat") + dota_text("buoy") + dota_text("tug"))
    dataset = open_dataset(tmp_path, classes={"boat": "ship", "buoy": None})
    assert names_in(dataset) == [["ship", "ship", "tug", "tug"]]


def stated_coco(corners, size):
    return "x.json", coco_content(coco_polygons(corners), size=size)


def stated_voc(corners, size):
    return "a.xml", voc_text(corners=corners, head=tags(size=tags(width=size[0], height=size[1])))


def stated_labelme(corners, size):
    shapes = [{"label": "barge", "points": row.tolist()} for row in corners]
    return "a.json", {"shapes": shapes, "imageWidth": size[0], "imageHeight": size[1]}


def stated_cvat(corners, size):
    points = (";".join(f"{x},{y}" for x, y in row) for row in corners)
    return "x.xml", cvat_text((f'<polygon label="barge" points="{p}"/>' for p in points), size)


@pytest.mark.parametrize("make", [stated_coco, stated_voc, stated_labelme, stated_cvat])
def test_the_stated_size_is_checked(make, tmp_path):
    def opened(corners, size):
        name, content = make(corners, size)
        put(tmp_path / name, content)
        return open_dataset(tmp_path)

    put(tmp_path / "a.png")
    scaled = opened(CORNERS * 2, (640, 480))
    assert_barges(scaled[0])
    assert "640 x 480, and a.png is 320 x 240" in scaled.problems[0]
    for mistaken in ((0, 0), (HEIGHT, WIDTH), (100, 100)):
        assert_barges(opened(CORNERS, mistaken)[0])
    with pytest.raises(InputError, match="cut or stretched"):
        opened(CORNERS, (640, 640))
    with pytest.raises(InputError, match="look like fractions"):
        opened(CORNERS / [WIDTH, HEIGHT], (WIDTH, HEIGHT))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_drawn_before_exif_turned_the_image_turn_with_it(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(masks()[0].astype(np.uint8) * 255).save(tmp_path / "a.jpg", exif=exif)
    name, text = stated_voc(CORNERS[:1], (WIDTH, HEIGHT))
    put(tmp_path / name, text)
    (sample,) = open_dataset(tmp_path)
    rows, cols = np.nonzero(sample.read()[..., 0] > 127)
    assert (
        shapely.contains_xy(shapely.Polygon(sample.corners[0]), cols + 0.5, rows + 0.5).mean()
        > 0.98
    )


def test_fractions_are_not_taken_for_pixels(tmp_path):
    fractions = CORNERS / [WIDTH, HEIGHT]
    put(tmp_path / "labelTxt/a.txt", dota_text(corners=fractions))
    with pytest.raises(InputError, match=r"a\.txt: the coordinates look like fractions"):
        open_dataset(tmp_path)
    with pytest.raises(InputError, match="image 0: the coordinates look like fractions"):
        make_dataset([np.zeros((HEIGHT, WIDTH, 3), np.uint8)], [fractions], [["a", "a"]])


@pytest.mark.parametrize(
    ("labels", "raster"),
    [
        ("{}/a", "{}/a"),
        ("{}/ships", "{}/a"),
        ("labels/{}/a", "images/{}/a"),
        ("labels/{}/x", "images/{}/a"),
    ],
)
def test_a_geojson_labels_the_raster_beside_it(labels, raster, tmp_path):
    for year in ("2020", "2021"):
        put_raster(tmp_path / f"{raster.format(year)}.tif")
        put(tmp_path / f"{labels.format(year)}.geojson", layer({"class": year}))
    assert names_in(open_dataset(tmp_path)) == [["2020"] * 2, ["2021"] * 2]


def test_a_raster_costs_only_the_polygons_near_it(tmp_path, monkeypatch):
    placed, to_pixels = [], Georeference.to_pixels
    monkeypatch.setattr(
        Georeference, "to_pixels", lambda *given: placed.append(len(given[1])) or to_pixels(*given)
    )
    for number in range(12):
        put_raster(tmp_path / f"{number}.tif", east=1000 * number)
    rings = [ring for number in range(12) for ring in map_rings(east=1000 * number)]
    put(tmp_path / "ships.geojson", layer({}, rings))
    for sample in open_dataset(tmp_path):
        assert_barges(sample)
    assert sum(placed) == 5 * len(rings)


@pytest.mark.parametrize(("suffix", "format"), [(".shp", "shapefile"), (".gpkg", "geopackage")])
def test_shapefiles_and_geopackages(suffix, format, tmp_path):
    put_raster(tmp_path / "a.tif")
    file = tmp_path / f"ships{suffix}"
    shapes = shapely.to_wkb(shapely.polygons(map_rings()))
    names = np.array(["péniche", "船"], object)
    pyogrio.raw.write(file, shapes, [names], ["class"], geometry_type="Polygon", crs=UTM)
    for path in (tmp_path, file):
        dataset = open_dataset(path)
        assert (dataset.format, names_in(dataset)) == (format, [names.tolist()])
        assert_barges(dataset[0])
    put(file, "<OGRVRTDataSource/>")
    with pytest.raises(InputError, match="not a Shapefile or a GeoPackage"):
        open_dataset(tmp_path)


def test_xview(tmp_path):
    put(tmp_path / "train_images/5.tif")
    rows = [{"bounds_imcoords": "10,20,50,30", "type_id": n, "image_id": "5.tif"} for n in (45, 75)]
    put(tmp_path / "xView_train.geojson", {"features": [{"properties": row} for row in rows]})
    dataset = open_dataset(tmp_path, "train")
    assert (dataset.format, names_in(dataset)) == ("xview", [["Barge", "75"]])
    assert dataset[0].xyxy[0].tolist() == [10, 20, 50, 30] and dataset[0].path.name == "5.tif"


def test_visdrone(tmp_path):
    folder = tmp_path / "VisDrone2019-DET-val"
    put(folder / "images/a.jpg")
    put(folder / "annotations/a.txt", "10,20,40,10,1,4,0,0\n5,5,9,9,0,0,0,0,\n")
    dataset = open_dataset(tmp_path, "val")
    assert (dataset.format, names_in(dataset)) == ("visdrone", [["car", "ignored region"]])
    assert dataset[0].xyxy[0].tolist() == [10, 20, 50, 30]
    assert dataset[0].difficult.tolist() == [False, True]


def test_labelme_names_or_holds_its_image(tmp_path):
    shapes = stated_labelme(CORNERS, (0, 0))[1]
    image = put(tmp_path / "photos/quay.png")
    put(tmp_path / "one/a.json", shapes | {"imagePath": "..\\photos\\quay.png"})
    held = base64.b64encode(image.read_bytes()).decode()
    put(tmp_path / "two/b.json", shapes | {"imagePath": "gone.png", "imageData": held})
    named, embedded = open_dataset(tmp_path)
    assert named.path == image and embedded.path is None
    np.testing.assert_array_equal(embedded.read(), named.read())


def test_label_studio_reads_the_latest_annotation_and_no_prediction(tmp_path):
    _, (task,) = studio_rectangles()
    done = task["annotations"][0] | {"updated_at": "2024-02"}
    task["annotations"] = [done, {"result": [], "updated_at": "2024-01"}]
    task["annotations"].append({"result": [], "updated_at": "2024-03", "was_cancelled": True})
    put(tmp_path / "p.json", [task, {"data": {"image": "b.png"}, "predictions": [done]}])
    assert [len(names) for names in names_in(open_dataset(tmp_path))] == [2, 0]


@pytest.mark.parametrize("encoding", ["GBK", "Shift_JIS", "Big5", "UTF-16"])
def test_a_declared_encoding_is_honoured(encoding, tmp_path):
    text = f'<?xml version="1.0" encoding="{encoding}"?>{voc_text("船")}'
    put(tmp_path / "a.xml", text.encode(encoding))
    assert open_dataset(tmp_path).classes == ["船"]


def test_xml_opens_no_other_file(tmp_path):
    other = put(tmp_path / "other.dat", "tug")
    put(
        tmp_path / "a.xml", f'<!DOCTYPE a [<!ENTITY e SYSTEM "{other.as_uri()}">]>{voc_text("&e;")}'
    )
    with pytest.raises(InputError, match="not valid XML"):
        open_dataset(tmp_path)


def bad_geojson():
    content = layer({"class": "barge"}, map_rings() * 2)
    for feature in content["features"][:2]:
        feature["geometry"] = {"type": "Polygon", "coordinates": [[[1, 2]]]}
    return content


BAD_LABELS = {
    "dota": ("labelTxt/a.txt", "1 2 x\n" * 2 + dota_text()),
    "yolo": ("a.txt", yolo_text() + "0 5 5 9 9\n0 .5"),
    "voc": ("a.xml", voc_text(head=tags(object="") * 2)),
    "coco": ("x.json", coco_content([{"image_id": 7}, {"bbox": [1]}, *coco_polygons()])),
    "cvat": ("x.xml", stated_cvat(CORNERS, (0, 0))[1].replace("<poly", "<box/><poly")),
    "labelme": ("a.json", {"shapes": [{}, 7, *stated_labelme(CORNERS, (0, 0))[1]["shapes"]]}),
    "label-studio": ("p.json", [*studio_rectangles()[1], {"data": {}}, 7]),
    "geojson": ("a.geojson", bad_geojson()),
}


@pytest.mark.parametrize("format", BAD_LABELS)
def test_inspect_lists_every_bad_label_and_keeps_the_good(format, tmp_path):
    name, content = BAD_LABELS[format]
    data = tmp_path / "data"
    file = put(data / name, content)
    put_raster(data / "a.tif") if format == "geojson" else put(data / "a.png")
    report = json.loads(run("inspect", data, "--json", "--output", tmp_path / "s.png").stdout)
    assert report["objects"] == 2
    assert [problem.startswith(str(file)) for problem in report["problems"]] == [True, True]
    with pytest.raises(InputError, match=file.name):
        open_dataset(data)
