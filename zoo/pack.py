"""Makes a training run's model into a preset, calibrates it, and scores it as it will be shipped.

python zoo/pack.py NAME MODEL DATA

DATA is what the recipe was given. The preset's `preset.json` must already give its `summary`,
`dataset`, `split` and `licence`. It is left in floats if 8 bits fail on `val` or on that split.
"""

import argparse
import json
from pathlib import Path

import kerasrdd
from kerasrdd import Dataset, Detector, presets
from kerasrdd.evaluation.voc import FIGURES
from kerasrdd.layers.backbones import default_frozen_stages
from kerasrdd.models.calibrating import ALLOWED_LOSS
from kerasrdd.models.sharing import description_of, write_description, write_weights
from kerasrdd.training.recipe import read_recipe
from kerasrdd.training.splits import choose_splits

MOST_CHECKED = 400


def pack(name: str, source: str, data: str) -> None:
    folder, model = presets.ZOO / name, kerasrdd.load(source)
    preset = json.loads((folder / presets.DESCRIPTION).read_bytes()) | description_of(model)
    config = preset["model"]["config"]
    # A preset is fine-tuned with its early stages frozen, however it was trained.
    del config["frozen"]
    config["arguments"]["frozen_stages"] = default_frozen_stages(config["arguments"]["backbone"])
    write_weights(folder, model, half=True)
    write_description(folder, preset)

    model, recipe = kerasrdd.load(name), read_recipe(name)  # with its weights as they are rounded
    splits = choose_splits([data], recipe, None)
    val = (splits.val or splits.train).in_fair_order()[:MOST_CHECKED]
    print(model.calibrate(splits.train, val))
    test_folder = Path(data, preset["dataset"]) if recipe.sources else data
    test = kerasrdd.open_dataset(test_folder, preset["split"])
    exact, default = _scores(model, test, True), _scores(model, test, False)
    if any(abs(exact[key] - default[key]) > allowed for key, allowed in ALLOWED_LOSS.items()):
        model.calibration = None
    preset["int8"] = model.calibration is not None
    preset["metrics"] = default if preset["int8"] else exact
    write_weights(folder, model, half=True)
    write_description(folder, preset)
    print({"float32": exact, "default": default, "int8": preset["int8"]})


def _scores(model: Detector, test: Dataset, full_precision: bool) -> dict[str, float]:
    scores = kerasrdd.evaluate(model, test, full_precision=full_precision)
    print({name: round(row["ap50"], 3) for name, row in scores["per_class"].items()})
    return {key: round(scores[key], 4) for key in FIGURES}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("name", "source", "data"):
        parser.add_argument(argument)
    pack(**vars(parser.parse_args()))
