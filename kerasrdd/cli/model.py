"""Opens the model that a command names, without its libraries' noise."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kerasrdd.cli.console import import_keras_quietly, quiet_opencv

if TYPE_CHECKING:
    from kerasrdd.inference.predictor import Predictor


def open_predictor(model: str, check_inputs: Callable[[], None] = lambda: None) -> "Predictor":
    """`check_inputs` runs if the model is not cached, so that a bad file needn't wait for it."""
    from kerasrdd.calls import cached_predictor

    def before_loading() -> None:
        check_inputs()
        import_keras_quietly()

    quiet_opencv()
    return cached_predictor(model, before_loading)
