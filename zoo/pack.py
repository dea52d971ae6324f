"""Makes a training run's model into a preset, and scores it as it will be shipped.

python zoo/pack.py NAME MODEL.keras DATA

The preset's `preset.json` must already give its `summary`, `dataset`, `split` and `licence`.
"""

import argparse
import json

import keras
import numpy as np
import safetensors.numpy

import kerasrdd
from kerasrdd import presets
from kerasrdd.evaluation.voc import FIGURES
from kerasrdd.files import write_atomically
from kerasrdd.layers.backbones import default_frozen_stages


def pack(name: str, source: str, data: str) -> None:
    folder, model = presets.ZOO / name, kerasrdd.load(source)
    weights = {key: w.numpy().astype(np.float16) for key, w in model.named_weights().items()}
    if not all(np.isfinite(value).all() for value in weights.values()):
        raise SystemExit(f"{source}: its weights don't fit in half precision")
    write_atomically(folder / presets.WEIGHTS, safetensors.numpy.save(weights))

    config = model.get_config()
    # A preset is fine-tuned with its early stages frozen, however it was trained.
    del config["frozen"]
    config["arguments"]["frozen_stages"] = default_frozen_stages(config["arguments"]["backbone"])
    preset = json.loads((folder / presets.DESCRIPTION).read_bytes())
    preset["parameters"] = model.count_params()
    preset["model"] = {
        "class_name": type(model).__name__,
        "registered_name": keras.saving.get_registered_name(type(model)),
        "config": config,
    }
    write_atomically(folder / presets.DESCRIPTION, json.dumps(preset))

    scores = kerasrdd.evaluate(kerasrdd.load(name), kerasrdd.open_dataset(data, preset["split"]))
    preset["metrics"] = {key: round(scores[key], 4) for key in FIGURES}
    write_atomically(folder / presets.DESCRIPTION, json.dumps(preset, indent=2) + "\n")
    print(preset["metrics"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("name", "source", "data"):
        parser.add_argument(argument)
    pack(**vars(parser.parse_args()))
