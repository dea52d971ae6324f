"""What every detector shares: compiling, fitting, predicting and saving."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data import Dataset
from kerasrdd.data.adapt import adapted
from kerasrdd.data.keras_pipeline import Pipeline
from kerasrdd.detections import Detections
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, atomic_path
from kerasrdd.inference.decoding import decode, padded_results, suppress
from kerasrdd.inference.predictor import Predictor
from kerasrdd.layers.base import Tensor
from kerasrdd.losses.replicas import over_replicas
from kerasrdd.losses.saving import DetectionLoss, describe_loss, rebuild_loss
from kerasrdd.models.backend import (
    accelerators,
    compile_function,
    on_tensorflow,
    precision,
    scope_of,
)
from kerasrdd.models.detecting import Detecting
from kerasrdd.models.engine import Engine
from kerasrdd.models.migration import migrated
from kerasrdd.models.overhead import seen_from_above
from kerasrdd.models.start import BackboneStart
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
from kerasrdd.record import FORMAT_VERSION, Bands, Record


@dataclass
class _Losses:
    built_with: DetectionLoss
    present: DetectionLoss


class Detector(Detecting, keras.Model):
    """A backbone, a pyramid and a head, with its anchors and its loss.

    Calling it on RGB images (B, H, W, 3), from 0 to 255, gives raw `logits` (B, N, classes) and
    `offsets` (B, N, 5) for the N anchors. `predict` and `detect` give boxes.

    Attributes:
        record: How the model sees images. Replace it to change that.
        initialised_from: Where the weights started.
        terms: Those of the preset that it is, or was trained from.
        detection_loss: What `fit` lowers. Replace it to change that.
    """

    def __init__(
        self,
        record: Record,
        start: BackboneStart,
        pyramid: keras.Layer,
        head: keras.Layer,
        anchors: Anchors,
        detection_loss: DetectionLoss,
        arguments: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        """`arguments` are those that rebuild the subclass, beside the classes and backbone."""
        super().__init__(**kwargs)
        self.record = record
        # Saved files know weights by these attributes' names: renaming one breaks them.
        self.backbone, self.pyramid, self.head = start.backbone, pyramid, head
        self.anchors = anchors
        self.terms: str | None = None
        self._engine = Engine()
        self._losses_in_use = _Losses(detection_loss, detection_loss)
        self._tallies: Tallies | None = None
        self.arguments, self.initialised_from = start.arguments | arguments, start.origin
        self.bounding_box_format: str | None = None
        self.build((None, None, None, 3))

    @property
    def classes(self) -> list[str]:
        return list(self.record.classes)

    @property
    def detection_loss(self) -> DetectionLoss:
        return self._losses_in_use.present

    @detection_loss.setter
    def detection_loss(self, loss: DetectionLoss) -> None:
        self._losses_in_use.present = loss
        # These were traced with the loss before.
        self.train_function = self._engine.loss = None

    @property
    def metrics(self) -> list[keras.Metric]:
        return [*super().metrics, *(self._tallies.metrics if self._tallies else ())]

    def get_metrics_result(self) -> dict[str, Any]:
        results = super().get_metrics_result()
        return {name: value for name, value in results.items() if name not in FAULTS}

    def named_weights(self) -> dict[str, keras.Variable]:
        """Returns the weights by names such as `head/expand/kernel`, which presets are keyed by."""
        named: dict[str, keras.Variable] = {}
        for part in ("backbone", "pyramid", "head"):
            for weight in getattr(self, part).weights:
                name = f"{part}/{weight.path.split(f'{part}/', 1)[-1]}"
                named[f"{name}_{len(named)}" if name in named else name] = weight
        return named

    def build(self, input_shape: Any) -> None:
        self.head(self.pyramid(self.backbone(keras.KerasTensor((None, None, None, 3)))))

    def call(self, images: Tensor, training: bool = False) -> dict[str, Tensor]:
        _, height, width, _ = ops.shape(images)
        padded_height, padded_width = self.padded_size(images)
        padding = [(0, 0), (0, padded_height - height), (0, padded_width - width), (0, 0)]
        return self.forward(ops.pad(ops.cast(images, self.compute_dtype), padding), training)

    def forward(self, images: Tensor, training: bool = False) -> dict[str, Tensor]:
        """Like `call`, for images whose sides are already multiples of the coarsest stride."""
        maps = self.pyramid(self.backbone(images, training=training), training=training)
        logits, offsets = self.head(maps, training=training)

        def by_anchor(levels: list[Tensor], columns: int) -> Tensor:
            flat = [ops.reshape(level, (ops.shape(images)[0], -1, columns)) for level in levels]
            return ops.cast(ops.concatenate(flat, axis=1), "float32")

        return {"logits": by_anchor(logits, len(self.classes)), "offsets": by_anchor(offsets, 5)}

    def padded_size(self, images: Tensor) -> list[Any]:
        return [side + -side % self.anchors.size_multiple for side in ops.shape(images)[1:3]]

    def adapt(
        self,
        dataset: Dataset,
        scale: float | None = None,
        long_side: int | None = None,
        bands: Bands = None,
    ) -> None:
        """Sets the record's scale, tile size and pixel range to suit `dataset`.

        `scale` (a factor) or `long_side` (in pixels) fixes the first of these. `bands` are
        those to take as red, green and blue, counted from one.
        """
        self.record = adapted(
            self.record, dataset, self.anchors, scale, long_side, bands, seen_from_above
        )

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

    def raw_outputs(self, images: Any) -> dict[str, np.ndarray]:
        """Returns what calling the model does, compiled, as NumPy arrays."""
        return self._engine.outputs(self, images)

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

    def predictor(self) -> Predictor:
        return Predictor(lambda: self._engine.network(self), self.record, self.anchors)

    def save(self, filepath: PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Writes a `.keras` file, atomically."""
        filepath = Path(filepath).expanduser()
        if filepath.suffix != ".keras":
            raise InputError(f"{filepath}: a model's file name must end in .keras")
        if not overwrite and filepath.exists():
            raise InputError(f"{filepath}: exists already")
        with atomic_path(filepath) as scratch:
            super().save(scratch, **kwargs)

    def export(
        self, filepath: PathLike, format: str | None = None, **options: Any
    ) -> dict[str, Any]:
        """Writes all of `detect` for another runtime, runs it, and compares it with this model.

        See `kerasrdd.export.exporting.export` for the formats, the options and the report.
        """
        if not on_tensorflow():
            raise InputError(
                "export needs the TensorFlow back end: save the model, and load it there"
            )
        from kerasrdd.export.exporting import export

        model = self
        if self.compute_dtype != "float32":
            with precision("float32"):
                model = type(self).from_config(self.get_config())
            model.set_weights(self.get_weights())
        return export(model, filepath, format, **options)

    def get_config(self) -> dict[str, Any]:
        losses = self._losses_in_use
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "record": asdict(self.record),
            "initialised_from": self.initialised_from,
            "terms": self.terms,
            "loss": None if losses.present is losses.built_with else describe_loss(losses.present),
            "frozen": [index for index, weight in enumerate(self.weights) if not weight.trainable],
            "arguments": keras.saving.serialize_keras_object(dict(self.arguments)),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "Detector":
        config = migrated(config)
        record = Record(**config["record"])
        arguments = keras.saving.deserialize_keras_object(config["arguments"], custom_objects)
        model: Detector = cls(
            classes=record.classes, weights=None, name=config["name"], **arguments
        )
        model.record, model.initialised_from = record, config["initialised_from"]
        model.terms = config["terms"]
        if config["loss"] is not None:
            model.detection_loss = rebuild_loss(config["loss"])
        if "frozen" in config:
            for index, weight in enumerate(model.weights):
                weight.trainable = index not in config["frozen"]
        return model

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
