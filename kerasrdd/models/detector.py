"""The base class of every detector: how one is put together, adapted, saved and exported."""

import math
from collections.abc import Sequence
from typing import Any, Self

import keras

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.data import Dataset
from kerasrdd.data.adapt import adapted
from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, atomic_path, expand_home, names_folder
from kerasrdd.inference.networks import Demand, Network, Networks
from kerasrdd.inference.predictor import CPU_WIDTH, Predictor
from kerasrdd.losses.saving import DetectionLoss
from kerasrdd.models.arguments import arguments_to_save, call_of
from kerasrdd.models.backend import accelerators, on_tensorflow, precision
from kerasrdd.models.configs import config_of, model_from
from kerasrdd.models.detecting import Detecting
from kerasrdd.models.engine import is_float32, uses_openvino
from kerasrdd.models.fitting import Fitting
from kerasrdd.models.overhead import seen_from_above
from kerasrdd.models.sharing import save_folder
from kerasrdd.models.start import BackboneStart, start_from
from kerasrdd.record import Bands, Record

ACCELERATOR_WIDTH = 16  # images on their way at once, which a batch is gathered from


class Detector(Detecting, Fitting):
    """A backbone, a pyramid and a head, with its anchors and its loss. Subclass it for your own.

    Calling it on images (B, H, W, `record.channels`), from 0 to 255, gives raw `logits`
    (B, N, classes) and `offsets` (B, N, 5) for the N anchors. `predict` and `detect` give boxes.

    Attributes:
        record: How the model sees images. Replace it to change that.
        initialised_from: Where the weights started.
        terms: Those of the preset that it is, or was trained from.
        detection_loss: What `fit` lowers. Replace it to change that.

    Example:
        >>> class Slim(Detector):
        ...     def __init__(self, classes, width=32):
        ...         anchors = HISRDDAnchors((8, 16, 32), ((4, 4),))
        ...         super().__init__(
        ...             record=Record.of(classes),
        ...             backbone="mobilenet_v4_small",
        ...             pyramid=HISPyramid(width, levels=3, norm=None),
        ...             head=LightHead(len(classes), 5, width, norm=None),
        ...             anchors=anchors,
        ...             detection_loss=DecoupledLoss(anchors),
        ...         )
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Lets `load` find a user's class by its name, once their program has defined it."""
        super().__init_subclass__(**kwargs)
        if not cls.__module__.startswith("kerasrdd."):
            keras.saving.register_keras_serializable()(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls, *args, **kwargs)
        model._constructor_call = call_of(cls, args, kwargs)
        return model

    def __init__(
        self,
        record: Record,
        backbone: str | keras.Model | BackboneStart,
        pyramid: keras.Layer,
        head: keras.Layer,
        anchors: Anchors,
        detection_loss: DetectionLoss,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        """A subclass's constructor takes the classes first. Its other arguments are saved.

        Args:
            record: The classes, and any defaults of the architecture.
            backbone: A name, for ImageNet weights; a Keras model from RGB images to maps at
                strides 8, 16 and 32; or what `start_from` returns.
            pyramid: From the backbone's three maps to one for each of the anchors' strides.
            head: From those to a list of class logits and a list of box terms.
            detection_loss: From targets, outputs, height and width to named terms.
            arguments: Values to save in place of those that the subclass was called with.
        """
        start = backbone if isinstance(backbone, BackboneStart) else start_from(backbone)
        super().__init__(
            record=record,
            backbone=start.backbone,
            pyramid=pyramid,
            head=head,
            anchors=anchors,
            detection_loss=detection_loss,
            arguments=arguments_to_save(self._constructor_call, start, arguments),
            **kwargs,
        )
        self.initialised_from = start.origin
        self.terms: str | None = None

    def adapt(
        self,
        dataset: Dataset,
        scale: float | None = None,
        long_side: int | None = None,
        bands: Bands | str = None,
    ) -> None:
        """Sets the record's scale, tile size and pixel range to suit `dataset`.

        Args:
            scale: A factor to resize by, in place of the one that would be chosen.
            long_side: The same, as the length in pixels of each image's longer side.
            bands: Any number of bands, counted from one, with red, green and blue first; or
                "all". Bands past those three change no output until the model is trained.

        Example:
            >>> model.adapt(dataset, bands=(3, 2, 1, 4))
        """
        self.record = adapted(
            self.record, dataset, self.anchors, scale, long_side, bands, seen_from_above
        )

    def calibrate(
        self, train: Dataset, val: Dataset | None = None, *, seconds: float = math.inf
    ) -> dict[str, Any]:
        """Lets `detect` run these weights in 8 bits on a CPU, if that is shown to lose nothing.

        The result is saved with the model. `kerasrdd.train` does this as it ends.

        Args:
            train: Images to measure the layers' values on.
            val: Labelled images to compare 8 bits with float32 on, as they are and made dark,
                hazy or grey. By default, `train`.
            seconds: About how long it may take. It then checks fewer images.

        Returns:
            `int8`, which is whether it passed; the `images` and `objects` checked; in
            `as_they_are` and `altered`, each precision's `ap50` and `ap75`; and in `drift`, how
            far a `score` and a `box` move on average.

        Example:
            >>> model.calibrate(train, val)["int8"]
            True
        """
        from kerasrdd.models.calibrating import calibrated

        model = self._in_float32()
        self.calibration, report = calibrated(model, train, val or train, seconds)
        return report

    def predictor(self, fixed: bool = False) -> Predictor:
        """Returns `detect` as an object that can be pickled, with the weights as they then are.

        Args:
            fixed: Whether a CPU's predictor is to keep the present weights, and so need the
                model no more. Otherwise it follows them.

        Example:
            >>> pickle.dumps(model.predictor())
        """
        following = _ModelNetworks(self)
        width = ACCELERATOR_WIDTH if accelerators() else CPU_WIDTH
        networks = following.fixed() if fixed else following
        return Predictor(networks, self.record, self.anchors, width=width)

    def save(self, filepath: PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Writes a `.keras` file, or a folder to share: settings, weights and a card.

        Example:
            >>> model.save("ships.keras")
            >>> model.save("ships/")
        """
        path = expand_home(filepath)
        if path.suffix != ".keras":
            if not names_folder(filepath):
                raise InputError(
                    f"{path}: a model's file name must end in .keras; or name a folder"
                )
            save_folder(self, path, overwrite)
            return
        if not overwrite and path.exists():
            raise InputError(f"{path}: exists already")
        with atomic_path(path) as scratch:
            super().save(scratch, **kwargs)

    def export(
        self,
        filepath: PathLike,
        format: str | None = None,
        *,
        images: Any = None,
        image_size: Sequence[int] | None = None,
        scale: float | None = None,
        int8: bool = False,
        overwrite: bool = False,
    ) -> dict[str, Any]:
        """Writes `detect` at one scale for another runtime, runs it, and checks it.

        Args:
            format: "saved_model", "onnx", "openvino" or "litert". By default the ending tells.
            images: Files, folders, arrays or a dataset to check it on, in place of a generated
                image.
            image_size: The one height and width that it is to take. By default it takes any.
            scale: The factor that it resizes images by, in place of the record's.
            int8: Whether to lower an OpenVINO export to 8 bits, calibrated on `images`.
            overwrite: Whether to replace files that kerasrdd didn't write, or that have changed.

        Returns:
            `path`, `format`, `boxes_compared` and `largest_difference`; the `scale` or
            `long_side` that it resizes by; `omits_scales`, true if `detect` may search at others
            too; and with `int8`, its times and scores.

        Example:
            >>> model.export("ships.onnx", scale=0.5)["boxes_compared"]
        """
        if not on_tensorflow():
            raise InputError(
                "export needs the TensorFlow back end: save the model, and load it there"
            )
        from kerasrdd.export.exporting import export

        model = self._in_float32()
        return export(model, filepath, format, images, image_size, scale, int8, overwrite)

    def get_config(self) -> dict[str, Any]:
        return config_of(self)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return model_from(cls, config, custom_objects)

    def _in_float32(self) -> Self:
        """Returns this model, or under a mixed policy a twin that has its present weights."""
        if is_float32(self):
            return self
        engine = self._engine
        if engine.float32_twin is None:
            with precision("float32"):
                engine.float32_twin = type(self).from_config(self.get_config())
        engine.float32_twin.set_weights(self.get_weights())
        engine.float32_twin.record = self.record
        return engine.float32_twin


class _ModelNetworks:
    """A model's `Networks`, which follow its weights."""

    def __init__(self, model: Detector) -> None:
        self.model = model

    def __call__(self, demand: Demand) -> Network:
        model = self.model._in_float32() if demand.full_precision else self.model
        if uses_openvino(model):
            return model._engine.cpu_networks(model)(demand)
        return model._engine.keras_network(model, demand)

    def __reduce__(self) -> tuple[Any, ...]:
        fixed = self.fixed()
        return (type(self), (self.model,)) if fixed is self else fixed.__reduce__()  # type: ignore[return-value]

    def fixed(self) -> Networks:
        """Only OpenVINO's can do without the model."""
        model = self.model
        return model._engine.cpu_networks(model) if uses_openvino(model) else self
