"""Slow, obvious references, and small generated datasets."""

import json
import zlib
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import shapely
from click.testing import CliRunner

import kerasrdd
from kerasrdd.boxes import to_corners
from kerasrdd.cli import main
from kerasrdd.data.generated import radar_scene
from kerasrdd.imagery.opening import open_scene
from kerasrdd.inference.predictor import Predictor

SMALL_MODELS = {
    "HISRDD": {},
    "RDD": {"levels": 3, "aspects": (1, 3)},
    "HISFCOS": {"levels": 3},
    "FCOS": {"levels": 3, "head": "plain2"},
}


def run(*arguments):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)


def random_boxes(random, count, spread=100, sides=(2, 60)):
    centres, sizes = random.uniform(0, spread, (count, 2)), random.uniform(*sides, (count, 2))
    return np.column_stack([centres, sizes, random.uniform(-7, 7, count)])


def shapely_iou(corners, other_corners):
    a, b = shapely.polygons(corners)[:, None], shapely.polygons(other_corners)[None]
    shared = shapely.area(shapely.intersection(a, b))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


def paint(boxes, height, width):
    """Returns a black RGB image, white at the pixels whose centres lie in a box."""
    y, x = np.mgrid[:height, :width] + 0.5
    mask = np.zeros((height, width), bool)
    for polygon in shapely.polygons(to_corners(boxes)):
        mask |= shapely.contains_xy(polygon, x, y)
    return np.repeat(mask[..., None], 3, axis=2).astype(np.uint8) * 255


def ssdd_xml(boxes, names=None):
    objects = ""
    for corners, name in zip(to_corners(boxes), names or ["ship"] * len(boxes), strict=True):
        tags = "".join(f"<x{i}>{x}</x{i}><y{i}>{y}</y{i}>" for i, (x, y) in enumerate(corners, 1))
        objects += f"<object><name>{name}</name><rotated_bndbox>{tags}</rotated_bndbox></object>\n"
    return f"<annotation>\n{objects}</annotation>\n"


def write_dataset(folder, scenes, splits=None):
    """Writes {name: (image, boxes, optional class names)} in SSDD's layout."""
    for part in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (folder / part).mkdir(parents=True)
    for name, (image, *labels) in scenes.items():
        (folder / "JPEGImages" / f"{name}.png").write_bytes(cv2.imencode(".png", image)[1])
        (folder / "Annotations" / f"{name}.xml").write_text(ssdd_xml(*labels), "utf-8")
    for split, names in (splits or {}).items():
        (folder / "ImageSets/Main" / f"{split}.txt").write_text("\n".join(names), "utf-8")
    return folder


def write_ships(folder):
    scenes = {f"s{seed:02}": radar_scene(3, 256 + 20 * (seed % 3), seed) for seed in range(23)}
    names = list(scenes)
    return write_dataset(folder, scenes, {"train": names[:16], "test": names[16:]})


def tiny_backbone():
    """A few convolutions that learn simple shapes in seconds."""
    import keras

    from kerasrdd.layers import ConvUnit

    images = keras.Input((None, None, 3))
    x, maps = keras.layers.Rescaling(1 / 128, -0.5)(images), []
    for index, filters in enumerate((8, 16, 32, 32, 32)):
        x = ConvUnit(filters, 3, 2, activation="relu", name=f"conv{index}")(x)
        maps.append(x)
    return keras.Model(images, maps[2:])


def shapes_scene(seed, upright=False):
    """A square and a bar, at any angle."""
    random = np.random.default_rng(seed)
    centres = np.array([[32, 48], [94, 48]]) + random.uniform(-6, 6, (2, 2))
    sides = np.array([[28, 28], [46, 14]]) * random.uniform(0.9, 1.1)
    boxes = np.column_stack([centres, sides, random.uniform(0, 0 if upright else np.pi, 2)])
    return paint(boxes, 96, 128), boxes, ["square", "bar"]


def tiny_model(kind="HISRDD"):
    import keras

    keras.utils.set_random_seed(0)
    model = getattr(kerasrdd, kind)(
        ["bar", "square"], tiny_backbone(), width=32, **SMALL_MODELS[kind]
    )
    model.record = replace(model.record, tile_size=96)
    return model


def shapes_dataset(seeds, upright=False):
    return kerasrdd.make_dataset(*zip(*(shapes_scene(s, upright) for s in seeds), strict=True))


def ready_to_learn(kind="HISRDD"):
    """Its backbone is random, so learns fast. Its tiles show open ground, far from any border."""
    from kerasrdd.models import ConvMuon

    model = tiny_model(kind)
    model.record = replace(model.record, tile_size=160)
    model.compile(ConvMuon(backbone_rate=0.5))
    return model


@cache
def _trained_on_shapes(kind):
    model = ready_to_learn(kind)
    upright = model.anchors.upright
    augment = kerasrdd.Augmentation(0 if upright else 180, zoom=1.1, colour=0, mosaic=False)
    model.fit(shapes_dataset(range(48), upright).pipeline(model, 8, augment).repeat(60), verbose=0)
    return model, model.record


def shapes_model(kind):
    """Returns a tiny model that has learned `shapes_scene`, in 360 steps. Tests share it."""
    model, model.record = _trained_on_shapes(kind)
    return model


def write_voc(folder, scenes, splits):
    """Writes {name: (image, rows of xmin, ymin, xmax, ymax, class names)} in VOC's layout."""
    write_dataset(folder, {name: (image, []) for name, (image, *_) in scenes.items()}, splits)
    for name, (_, rows, names) in scenes.items():
        box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
        objects = (
            f"<object><name>{label}</name>{box.format(*row)}</object>"
            for row, label in zip(rows, names, strict=True)
        )
        text = f"<annotation>{''.join(objects)}</annotation>"
        (folder / "Annotations" / f"{name}.xml").write_text(text)
    return folder


def write_coco(folder, split, scenes):
    """Like `write_voc`, with ids that are neither small nor in order."""
    classes = sorted({label for *_, names in scenes.values() for label in names})
    ids = {label: 42 - 7 * index for index, label in enumerate(classes)}
    content = {
        "images": [],
        "annotations": [],
        "categories": [{"id": i, "name": n} for n, i in ids.items()],
    }
    for part in (split, "annotations"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, (name, (image, rows, names)) in enumerate(scenes.items(), start=10):
        cv2.imwrite(str(folder / split / f"{name}.png"), image)
        content["images"].append({"id": number, "file_name": f"{name}.png"})
        content["annotations"] += [
            {"image_id": number, "category_id": ids[label], "bbox": [x, y, right - x, bottom - y]}
            for (x, y, right, bottom), label in zip(rows, names, strict=True)
        ]
    (folder / "annotations" / f"instances_{split}.json").write_text(json.dumps(content))
    return folder


def fill_units(units, state):
    """Sets (unit, convolution's name, norm's name) from weights named as PyTorch names them."""
    for unit, conv, norm in units:
        kernel = state[f"{conv}.weight"].transpose((2, 3, 1, 0) if unit.filters else (2, 3, 0, 1))
        parts = ("weight", "bias", "running_mean", "running_var")
        names = [f"{conv}.bias", *(f"{norm}.{part}" for part in parts)]
        unit.set_weights([kernel, *(state[name] for name in names if name in state)])


def generated_weight(name, shape):
    random = np.random.RandomState(zlib.crc32(name.encode()))
    if len(shape) == 4:
        return random.standard_normal(shape) * np.sqrt(1.5 / np.prod(shape[1:]))
    if name.endswith("running_var"):
        return random.uniform(0.5, 1.5, shape)
    if name.endswith(("weight", "scale")):
        return random.uniform(0.4, 1.0, shape)
    return random.standard_normal(shape) * 0.1


def read_image(source):
    return open_scene(source).read()


def on_keras(model):
    """Returns a predictor that runs on Keras's back end, as one on a GPU does."""
    return Predictor(partial(model._engine.keras_network, model), model.record, model.anchors)
