"""Oriented object detection for Keras 3.

Names are imported on first use, so that a bare `import kerasrdd` does not load TensorFlow.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kerasrdd.calls import detect, load_predictor, stream
    from kerasrdd.data import Augmentation, Dataset, Sample, make_dataset, open_dataset
    from kerasrdd.data.combining import combine
    from kerasrdd.detections import Detections
    from kerasrdd.errors import InputError
    from kerasrdd.evaluation import evaluate, read_detections
    from kerasrdd.inference.predictor import Predictor
    from kerasrdd.models import FCOS, HISFCOS, HISRDD, RDD, Detector, load
    from kerasrdd.outputs import save_detections
    from kerasrdd.record import Record
    from kerasrdd.training import train

__version__ = "0.4.0"
__all__ = [
    "FCOS",
    "HISFCOS",
    "HISRDD",
    "RDD",
    "Augmentation",
    "Dataset",
    "Detections",
    "Detector",
    "InputError",
    "Predictor",
    "Record",
    "Sample",
    "combine",
    "detect",
    "evaluate",
    "load",
    "load_predictor",
    "make_dataset",
    "open_dataset",
    "read_detections",
    "save_detections",
    "stream",
    "train",
]

_HOMES = {
    "FCOS": "models",
    "HISFCOS": "models",
    "HISRDD": "models",
    "RDD": "models",
    "Augmentation": "data",
    "Dataset": "data",
    "Detector": "models",
    "Predictor": "inference.predictor",
    "Record": "record",
    "Sample": "data",
    "Detections": "detections",
    "InputError": "errors",
    "combine": "data.combining",
    "detect": "calls",
    "evaluate": "evaluation",
    "load": "models",
    "load_predictor": "calls",
    "make_dataset": "data",
    "open_dataset": "data",
    "read_detections": "evaluation",
    "save_detections": "outputs",
    "stream": "calls",
    "train": "training",
}
_MODULES = (
    *(home.split(".")[0] for home in _HOMES.values()),
    "boxes",
    "layers",
    "losses",
    "optimizers",
    "presets",
)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES})


if "keras" in sys.modules:
    # Keras is paid for already, so let keras.saving.load_model know our classes.
    __getattr__("models")
