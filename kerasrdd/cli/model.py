"""Opens the model that a command names, from the cache where it can."""

from typing import TYPE_CHECKING

from kerasrdd import presets
from kerasrdd.cli.console import import_keras_quietly

if TYPE_CHECKING:
    from kerasrdd.inference.predictor import Predictor


def open_predictor(model: str) -> "Predictor":
    import cv2

    from kerasrdd.inference.cache import CacheEntry

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # we report bad files
    entry = CacheEntry(presets.files_of(model))
    predictor = entry.read()
    if predictor is None:
        import_keras_quietly()
        from kerasrdd.models import load

        predictor = load(model).predictor()
        entry.write(predictor)
    return predictor
