"""How Keras's `compile`, `fit` and `evaluate` train and score a detector."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasrdd.data.keras_pipeline import Pipeline
from kerasrdd.errors import InputError
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.replicas import over_replicas
from kerasrdd.losses.saving import DetectionLoss
from kerasrdd.models.backend import accelerators, compile_function, on_tensorflow, scope_of
from kerasrdd.models.predicting import Predicting
from kerasrdd.models.tallies import Tallies, TargetCheck, refuse_faults
from kerasrdd.models.targets import (
    FAULTS,
    batch_size_of,
    batches,
    faults_of,
    loss_targets,
    standard_targets,
)
from kerasrdd.models.validation import validate
from kerasrdd.optimizers.conv_muon import ConvMuon
from kerasrdd.optimizers.loss_scaling import share_loss_scale
from kerasrdd.optimizers.schedules import Schedule, default_optimizer_of


@dataclass
class _Losses:
    built_with: DetectionLoss
    present: DetectionLoss


class Fitting(Predicting):
    """The part of `Detector` that learns."""

    def __init__(self, *args: Any, detection_loss: DetectionLoss, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._losses_in_use = _Losses(detection_loss, detection_loss)
        self._tallies: Tallies | None = None
        self.bounding_box_format: str | None = None

    @property
    def detection_loss(self) -> DetectionLoss:
        return self._losses_in_use.present

    @detection_loss.setter
    def detection_loss(self, loss: DetectionLoss) -> None:
        self._losses_in_use.present = loss
        # These were traced with the loss before.
        self.train_function = self._engine.loss = None

    @property
    def has_replaced_loss(self) -> bool:
        """Whether `detection_loss` is another than the one that the constructor chose."""
        return self._losses_in_use.present is not self._losses_in_use.built_with

    @property
    def metrics(self) -> list[keras.Metric]:
        return [*super().metrics, *(self._tallies.metrics if self._tallies else ())]

    def get_metrics_result(self) -> dict[str, Any]:
        results = super().get_metrics_result()
        return {name: value for name, value in results.items() if name not in FAULTS}

    def compile(
        self,
        optimizer: Any = "auto",
        bounding_box_format: str | None = None,
        jit_compile: bool | str = "auto",
        **kwargs: Any,
    ) -> None:
        """Prepares for `fit`. The loss is the model's `detection_loss`.

        Args:
            optimizer: Any Keras optimiser. The default is `ConvMuon`, whose rate `fit` warms up
                and lowers over the epochs that it is asked for.
            bounding_box_format: What four-column boxes mean: "xyxy", "xywh", "center_xywh" or
                "yxyx". Five-column boxes need no format.

        Example:
            >>> model.compile(bounding_box_format="xyxy")
        """
        if kwargs.get("loss") is not None or kwargs.get("metrics"):
            raise InputError("a detector has its own loss and metrics; see `detection_loss`")
        if jit_compile == "auto" and on_tensorflow():
            # On a CPU, XLA makes depthwise convolutions several times slower.
            jit_compile = "auto" if accelerators() else False
        self.bounding_box_format = bounding_box_format
        self._engine.loss = None
        optimizer = ConvMuon() if optimizer == "auto" else optimizer
        super().compile(optimizer=optimizer, jit_compile=jit_compile, **kwargs)
        share_loss_scale(self)
        self._tallies = None
        if default := default_optimizer_of(self):
            default.slow_down(self.backbone.weights)

    def compute_loss(
        self,
        x: Tensor = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        if sample_weight is not None:
            raise InputError("a detector does not take sample weights")
        terms = self._loss_terms(x, y, y_pred)
        if self._tallies is not None:
            # Each device has its share of a term, and the log has the mean over the devices.
            whole = {name: term * over_replicas(1.0) for name, term in terms.items()}
            self._tallies.add(whole, self._faults(y))
        return sum(terms.values()) + self._penalties()

    def check_targets(self, targets: Any = None) -> None:
        """Raises if `targets`, or by default any that `fit` has seen of late, can't be right."""
        if targets is not None:
            refuse_faults(self._faults(targets), len(self.classes))
        elif self._tallies is not None:
            refuse_faults(self._tallies.counts(), len(self.classes))

    def train_on_batch(self, x: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        self.check_targets(y)
        return super().train_on_batch(x, y, *args, **kwargs)

    def validation_loss(self, images: Any, targets: Any, outputs: dict[str, np.ndarray]) -> float:
        """Like `compute_loss`, outside a training step."""
        self.check_targets(targets)
        self._engine.loss = self._engine.loss or compile_function(self._loss_terms)
        terms = self._engine.loss(images, targets, outputs)
        return float(sum(terms.values()) + self._penalties())

    def _faults(self, y: Any) -> dict[str, Tensor]:
        return faults_of(standard_targets(y, self.bounding_box_format), len(self.classes))

    def _sample_terms(self) -> dict[str, Tensor]:
        """Returns the loss of one blank image."""
        side = self.anchors.size_multiple
        cells = sum(rows * cols for _, rows, cols, _ in self.anchors.levels(side, side))
        count = cells * len(self.anchors.shapes)
        outputs = {
            "logits": ops.zeros((1, count, len(self.classes))),
            "offsets": ops.zeros((1, count, 5)),
        }
        targets = {"boxes": ops.ones((1, 1, 5)), "labels": ops.zeros((1, 1), "int32")}
        return self.detection_loss(
            loss_targets(targets, len(self.classes), False), outputs, side, side
        )

    def _loss_terms(self, images: Tensor, y: Any, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        trim = on_tensorflow() and not self.jit_compile
        targets = loss_targets(
            standard_targets(y, self.bounding_box_format), len(self.classes), trim
        )
        return self.detection_loss(targets, outputs, *self.padded_size(images))

    def _penalties(self) -> Tensor:
        """Returns the layers' own losses, such as regularisers', counted once over all devices."""
        losses = [ops.cast(loss, "float32") for loss in self.losses]
        return sum(losses) / over_replicas(1.0) if losses else 0.0

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        *args: Any,
        callbacks: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Keras's `fit`. The logs gain each loss term, and `val_ap50` and its like."""
        if self.compiled and (self._tallies is None or self.train_function is None):
            self._start_tallies()
        callbacks = [TargetCheck(), *(callbacks or [])]
        schedulers = (Schedule, keras.callbacks.LearningRateScheduler)
        if not any(isinstance(callback, schedulers) for callback in callbacks):
            callbacks.insert(0, Schedule(batch_size=batch_size or batch_size_of(x)))
        if hasattr(x, "element_spec") or isinstance(x, Pipeline):
            kwargs.setdefault("shuffle", False)  # Keras would warn; our tiles are random already
        return super().fit(x, y, batch_size, *args, callbacks=callbacks, **kwargs)

    def _start_tallies(self) -> None:
        with scope_of(self):
            tallies = Tallies()
            tallies.expect_terms(self._sample_terms)
        self._tallies, self.train_function = tallies, None

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> dict[str, float] | list[float]:
        """Returns `loss`, `ap50`, `ap50_voc07` and `ap75` over batches like those of `fit`."""
        if not isinstance(callbacks, keras.callbacks.CallbackList):
            callbacks = keras.callbacks.CallbackList(
                callbacks,
                add_progbar=bool(verbose),
                model=self,
                verbose=verbose,
                steps=steps,
                epochs=1,
            )
        logs = validate(self, batches(x, y, batch_size, steps), callbacks)
        return logs if return_dict else list(logs.values())

    def get_compile_config(self) -> dict[str, Any]:
        config = super().get_compile_config()
        # XLA is chosen again on the machine that opens the file.
        return config and {
            **config,
            "bounding_box_format": self.bounding_box_format,
            "jit_compile": "auto",
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def _on_new_weights(self) -> None:
        super()._on_new_weights()
        if self.compiled:  # an optimiser can't take on more weights
            with scope_of(self):
                self.compile_from_config(self.get_compile_config())
