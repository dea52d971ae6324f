"""Oriented object detection for Keras 3.

Names are imported on first use, so that a bare `import kerasrdd` does not load TensorFlow.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kerasrdd.boxes import Detections
    from kerasrdd.data import Augmentation, open_dataset
    from kerasrdd.errors import InputError
    from kerasrdd.evaluation import evaluate
    from kerasrdd.models import FCOS, HISFCOS, HISRDD, RDD, load

__version__ = "0.1.0"
__all__ = [
    "FCOS",
    "HISFCOS",
    "HISRDD",
    "RDD",
    "Augmentation",
    "Detections",
    "InputError",
    "evaluate",
    "load",
    "open_dataset",
]

_HOMES = {
    "FCOS": "models",
    "HISFCOS": "models",
    "HISRDD": "models",
    "RDD": "models",
    "Augmentation": "data",
    "Detections": "boxes",
    "InputError": "errors",
    "evaluate": "evaluation",
    "load": "models",
    "open_dataset": "data",
}
_MODULES = (*_HOMES.values(), "layers", "losses", "presets", "training")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(__getattr__(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES})


if "keras" in sys.modules:
    # Keras is paid for already, so let keras.saving.load_model know our classes.
    __getattr__("models")
