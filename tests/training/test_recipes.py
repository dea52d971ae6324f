"""The papers' recipes run on data in each benchmark's own layout, with a small network."""

import time
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import write_coco, write_voc

import kerasrdd
from kerasrdd.boxes import to_corners, to_xyxy
from kerasrdd.data.generated import radar_scene
from kerasrdd.optimizers.schedules import StepSchedule
from kerasrdd.training.job import Job
from kerasrdd.training.recipe import read_recipe
from kerasrdd.training.run import train
from kerasrdd.training.run_folder import RunFolder
from kerasrdd.training.splits import Splits, choose_splits

SCENES = {f"p{seed}": radar_scene(2, 256, seed) for seed in range(4)}
UPRIGHT = {name: (image, to_xyxy(b).tolist(), ["boat"] * 2) for name, (image, b) in SCENES.items()}


def write(folder, images, labels, text):
    for name, (image, boxes) in SCENES.items():
        for part in (images, labels):
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / images.format(name)), image)
        (folder / labels.format(name)).write_text(text(boxes))


def corner_lines(ending):
    return lambda b: "".join(f"{' '.join(map(str, c.ravel()))} {ending}\n" for c in to_corners(b))


def hrsc_xml(boxes):
    tags = ("mbox_cx", "mbox_cy", "mbox_w", "mbox_h", "mbox_ang")
    rows = ("".join(f"<{t}>{v}</{t}>" for t, v in zip(tags, box, strict=True)) for box in boxes)
    return (
        f"<HRSC_Image>{''.join(f'<HRSC_Object>{row}</HRSC_Object>' for row in rows)}</HRSC_Image>"
    )


def dota(folder):
    for split in ("train", "val"):
        write(
            folder / split,
            f"images/{split}{{}}.png",
            f"labelTxt/{split}{{}}.txt",
            corner_lines("ship 0"),
        )


def hrsc2016(folder):
    write(folder / "FullDataSet", "AllImages/{}.bmp", "Annotations/{}.xml", hrsc_xml)
    (folder / "ImageSets").mkdir()
    (folder / "ImageSets/trainval.txt").write_text("\n".join(SCENES))


def ucas_aod(folder):
    for name in ("CAR", "PLANE"):
        write(folder / name, "{}.png", "{}.txt", corner_lines("0 0 0 0 0"))


def voc(folder):
    for year in ("2007", "2012"):
        scenes = {f"{year}_{name}": scene for name, scene in UPRIGHT.items()}
        write_voc(folder / f"VOC{year}", scenes, {"trainval": list(scenes)})


def coco(folder):
    write_coco(folder, "train2017", UPRIGHT)
    # Darker, since copies of training images are not validated on.
    darker = {name: (image // 2, *labels) for name, (image, *labels) in UPRIGHT.items()}
    write_coco(folder, "val2017", darker)


@pytest.mark.parametrize("layout", [dota, hrsc2016, ucas_aod, voc, coco])
def test_a_papers_recipe_takes_steps(layout, tmp_path):
    layout(tmp_path / "data")
    model = "hisfcos_resnet50" if layout in (voc, coco) else "rdd_resnet101"
    recipe = read_recipe(f"{model}_{layout.__name__}")
    splits = choose_splits([tmp_path / "data"], recipe)
    assert len(splits.train) >= 4
    if layout not in (dota, coco):  # one run of each architecture is enough
        return
    small = {"backbone": "mobilenet_v3_large", "weights": None, "width": 32, "frozen_stages": 6}
    small["backbone_norm"] = "frozen"  # the only kind that a MobileNet has
    recipe = replace(
        recipe,
        arguments=recipe.arguments | small,
        epochs=None,
        steps=2,
        batch_size=2,
        tile_size=128,
        long_side=recipe.long_side and 256,
    )
    folder, silent = RunFolder(tmp_path / "run"), SimpleNamespace(say=print, show=print)
    assert np.isfinite(train(Job(splits, recipe, folder), time.monotonic(), silent)["loss"])
    optimizer = kerasrdd.load(folder.model).optimizer
    assert (
        int(optimizer.iterations) == 2
        and float(optimizer.learning_rate) < recipe.learning_rate / 30
    )
    with RunFolder(tmp_path / "b").held(recipe, {}, False):
        assert RunFolder(tmp_path / "b").read_recipe() == recipe


def test_the_step_schedule():
    schedule = StepSchedule(1e-3, 500, [[7500, 1e-4]])
    rates = [float(schedule(step)) for step in (0, 250, 500, 7499, 7500)]
    assert rates == pytest.approx([2e-5, 5.1e-4, 1e-3, 1e-3, 1e-4])


def test_classes_that_only_validation_holds_are_named():
    image, box = np.zeros((8, 8, 3), "uint8"), [[4, 4, 2, 2, 0]]
    train, val = (kerasrdd.make_dataset([image], [box * 2], [names]) for names in ("aa", "ab"))
    assert Splits(train, val, "").unlearnable() == ["b"]
    assert Splits(train, None, "").unlearnable() == []
