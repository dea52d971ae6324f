"""The zoo: trained detectors that install with the package. Free of Keras."""

import json
from pathlib import Path
from typing import Any

from kerasrdd.errors import InputError
from kerasrdd.files import PathLike

_PACKAGE = Path(__file__).parent
# A wheel holds the zoo inside the package; a checkout holds it alongside.
ZOO = _PACKAGE / "zoo" if (_PACKAGE / "zoo").is_dir() else _PACKAGE.parent / "zoo"
DESCRIPTION, WEIGHTS, RECIPE = "preset.json", "weights.safetensors", "recipe.toml"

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
    """Returns the files that hold a trained model, given a preset's name or a `.keras` path."""
    if model in names():
        return [ZOO / model / DESCRIPTION, ZOO / model / WEIGHTS]
    presets, path = ", ".join(names()), Path(model).expanduser()
    if model in ARCHITECTURES:
        raise InputError(f"{model} is an untrained architecture. The trained presets: {presets}")
    if path.suffix != ".keras":
        raise InputError(f"{model}: neither a .keras file nor a preset ({presets})")
    if not path.is_file():
        raise InputError(f"{model}: no such file")
    return [path]
