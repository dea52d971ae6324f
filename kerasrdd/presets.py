"""The zoo of trained detectors, and where the files of any model are. Free of Keras."""

import json
import os
import re
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, expand_home
from kerasrdd.hub import HubModel, download

_PACKAGE = Path(__file__).parent
# A wheel holds the zoo inside the package; a checkout holds it alongside.
ZOO = _PACKAGE / "zoo" if (_PACKAGE / "zoo").is_dir() else _PACKAGE.parent / "zoo"
DESCRIPTION, WEIGHTS, RECIPE = "preset.json", "weights.safetensors", "recipe.toml"
CARD, RUN_MODEL = "README.md", "model.keras"
HUB_PREFIX = "hf:/"  # a `Path` leaves one of the two slashes
HUB_ADDRESS = re.compile(r"hf://?(?P<repository>[\w.-]+/[\w.-]+)(@(?P<revision>[\w./-]+))?/?")

DEFAULT = "hisrdd_nano_aerial"

# Names that `kerasrdd train` builds afresh, each a class in `kerasrdd.models` and its arguments.
_NANO = {"width": 64, "levels": 3}
ARCHITECTURES: dict[str, tuple[str, dict[str, Any]]] = {
    "hisrdd_nano": ("HISRDD", {}),
    "rdd_nano": ("RDD", _NANO | {"backbone": "mobilenet_v4_small", "levels": 4}),
    # Telling everyday classes apart takes the larger backbone.
    "hisfcos_nano": ("HISFCOS", _NANO | {"backbone": "mobilenet_v3_large", "norms": False}),
    **{
        f"{model.lower()}_resnet{depth}": (model, {"backbone": f"resnet{depth}"})
        for model in ("RDD", "HISFCOS", "FCOS")
        for depth in (18, 50, 101, 152)
    },
}


def names() -> list[str]:
    return sorted(path.parent.name for path in ZOO.glob(f"*/{DESCRIPTION}"))


def describe(name: str) -> dict[str, Any]:
    """Returns a preset's `parameters`, `dataset`, `split`, `metrics`, `licence` and `model`."""
    return {"name": name, **json.loads((ZOO / name / DESCRIPTION).read_bytes())}


def files_of(model: PathLike) -> list[Path]:
    """Returns a trained model's `.keras` file, or its description and its weights.

    Args:
        model: A preset's name, a `.keras` file, a run's folder, a shared model's folder, or
            `hf://user/name`, perhaps with `@revision`. Only the last reaches the network.
    """
    if model in names():
        return [ZOO / model / DESCRIPTION, ZOO / model / WEIGHTS]
    if os.fspath(model).startswith(HUB_PREFIX):
        return _hub_files(os.fspath(model))
    presets, path = ", ".join(names()), expand_home(model)
    if model in ARCHITECTURES:
        raise InputError(f"{model} is an untrained architecture. The trained presets: {presets}")
    if path.is_dir():
        return _folder_files(path)
    if path.name == DESCRIPTION:
        return _existing([path, path.with_name(WEIGHTS)])
    if path.suffix != ".keras":
        raise InputError(
            f"{model}: neither a .keras file nor a preset ({presets}), "
            "nor a model's folder or hf://user/name"
        )
    return _existing([path])


def _folder_files(folder: Path) -> list[Path]:
    held = [name for name in (DESCRIPTION, RUN_MODEL) if (folder / name).is_file()]
    if not held:
        raise InputError(f"{folder}: holds neither a run's {RUN_MODEL} nor a {DESCRIPTION}")
    if len(held) > 1:
        raise InputError(f"{folder}: holds two models; name its {RUN_MODEL} or its {DESCRIPTION}")
    return files_of(folder / held[0])


def _existing(files: list[Path]) -> list[Path]:
    for file in files:
        if not file.is_file():
            raise InputError(f"{file}: no such file")
    return files


def _hub_files(address: str) -> list[Path]:
    parts = HUB_ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(f"{address}: write it as hf://user/name or hf://user/name@revision")
    model = HubModel(parts["repository"], parts["revision"] or "main")
    advice = "check its name and the network; it must hold what model.save('folder/') writes"
    description, weights = (download(model, name, advice) for name in (DESCRIPTION, WEIGHTS))
    if description.parent != weights.parent:  # the cache has a folder for each commit
        raise InputError(f"{address}: changed while it was being downloaded; try again")
    return [description, weights]
