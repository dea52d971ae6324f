"""A detector's outputs for batches of images, taken as they are."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from kerasrdd.detections import Detections
from kerasrdd.inference.decoding import decode, padded_results, suppress
from kerasrdd.inference.int8.calibration import Calibration
from kerasrdd.models.engine import Engine
from kerasrdd.models.network import DetectorNetwork
from kerasrdd.models.targets import batches

CALIBRATION = "calibration.json"  # within a `.keras` file


class Predicting(DetectorNetwork):
    """The part of `Detector` behind Keras's `predict`, which also keeps its calibration."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._engine = Engine()

    def raw_outputs(self, images: Any) -> dict[str, np.ndarray]:
        """Returns what calling the model does, compiled, as NumPy arrays."""
        return self._engine.outputs(self, images)

    @property
    def calibration(self) -> Calibration | None:
        """What lets `detect` run in 8 bits. It is None again once a weight has changed."""
        return self._engine.current_calibration(self)

    @calibration.setter
    def calibration(self, calibration: Calibration | None) -> None:
        self._engine.calibration = calibration

    def save_assets(self, dir_path: str) -> None:
        if calibration := self.calibration:
            Path(dir_path, CALIBRATION).write_text(calibration.to_json())

    def load_assets(self, dir_path: str | None) -> None:
        if dir_path and (file := Path(dir_path, CALIBRATION)).exists():
            self.calibration = Calibration.from_json(file.read_text())

    def decode_batch(
        self, images: Any, outputs: dict[str, np.ndarray], threshold: float
    ) -> list[Detections]:
        size = [int(side) for side in self.padded_size(images)]
        return [
            suppress(decode(logits, offsets, self.anchors, size, threshold), self.record)
            for logits, offsets in zip(outputs["logits"], outputs["offsets"], strict=True)
        ]

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> dict[str, np.ndarray]:
        """Returns `boxes`, `confidence`, `labels` and `num_detections` for batches of images.

        The images are taken as they are, not scaled. Results are padded with -1 to the most
        that any image has, so none is cut off.

        Example:
            >>> model.predict(images)["boxes"]  # (B, most, 5)
        """
        callbacks = keras.callbacks.CallbackList(callbacks, model=self, verbose=0, steps=steps)
        callbacks.on_predict_begin()
        results = []
        for step, (images, _) in enumerate(batches(x, None, batch_size, steps)):
            callbacks.on_predict_batch_begin(step)
            results += self.decode_batch(images, self.raw_outputs(images), self.record.threshold)
            callbacks.on_predict_batch_end(step)
        callbacks.on_predict_end()
        return padded_results(results)

    def predict_on_batch(self, x: Any) -> dict[str, np.ndarray]:
        return self.predict(x, batch_size=len(x))

    def _on_new_weights(self) -> None:
        self._engine = Engine()
