"""Makes a training run's model into a preset, and scores it as it will be shipped.

python zoo/pack.py NAME MODEL.keras DATA

The preset's `preset.json` must already give its `summary`, `dataset`, `split` and `licence`.
"""

import argparse
import json

import kerasrdd
from kerasrdd import presets
from kerasrdd.evaluation.voc import FIGURES
from kerasrdd.layers.backbones import default_frozen_stages
from kerasrdd.models.sharing import description_of, write_description, write_weights


def pack(name: str, source: str, data: str) -> None:
    folder, model = presets.ZOO / name, kerasrdd.load(source)
    preset = json.loads((folder / presets.DESCRIPTION).read_bytes()) | description_of(model)
    config = preset["model"]["config"]
    # A preset is fine-tuned with its early stages frozen, however it was trained.
    del config["frozen"]
    config["arguments"]["frozen_stages"] = default_frozen_stages(config["arguments"]["backbone"])
    write_weights(folder, model, half=True)
    write_description(folder, preset)

    scores = kerasrdd.evaluate(kerasrdd.load(name), kerasrdd.open_dataset(data, preset["split"]))
    preset["metrics"] = {key: round(scores[key], 4) for key in FIGURES}
    write_description(folder, preset)
    print(preset["metrics"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("name", "source", "data"):
        parser.add_argument(argument)
    pack(**vars(parser.parse_args()))
