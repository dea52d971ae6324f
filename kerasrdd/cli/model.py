"""Opens the model that a command names, from the cache where it can."""

from typing import TYPE_CHECKING

from kerasrdd import presets
from kerasrdd.cli.console import import_keras_quietly, quiet_opencv

if TYPE_CHECKING:
    from kerasrdd.inference.cache import CacheEntry
    from kerasrdd.inference.predictor import Predictor


def open_predictor(model: str, entry: "CacheEntry | None" = None) -> "Predictor":
    entry = entry or cache_entry(model)
    predictor = entry.read()
    if predictor is None:
        import_keras_quietly()
        from kerasrdd.models import load

        predictor = load(model).predictor()
        entry.write(predictor)
    return predictor


def cache_entry(model: str) -> "CacheEntry":
    from kerasrdd.inference.cache import CacheEntry

    quiet_opencv()
    return CacheEntry(presets.files_of(model))
