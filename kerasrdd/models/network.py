"""A detector's network: its parts, and the way from images to raw outputs."""

from typing import Any

import keras
from keras import ops

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.errors import InputError
from kerasrdd.layers import BandBranch
from kerasrdd.layers.base import Tensor
from kerasrdd.models.backend import scope_of
from kerasrdd.record import RGB, Record

PARTS = ("backbone", "pyramid", "head", "band_branch")
BOX_TERMS = 5


class DetectorNetwork(keras.Model):
    """The part of `Detector` that Keras calls."""

    def __init__(
        self,
        record: Record,
        backbone: keras.Model,
        pyramid: keras.Layer,
        head: keras.Layer,
        anchors: Anchors,
        arguments: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # Saved files know weights by these attributes' names: renaming one breaks them.
        self.backbone, self.pyramid, self.head = backbone, pyramid, head
        self.band_branch: BandBranch | None = None
        self.arguments = arguments
        self.anchors = anchors
        self._record = record
        self.build((None, None, None, RGB))
        if record.channels != RGB:
            self._replace_band_branch()

    @property
    def record(self) -> Record:
        return self._record

    @record.setter
    def record(self, record: Record) -> None:
        channels_before = self._record.channels
        self._record = record
        if record.channels != channels_before:
            self._replace_band_branch()
            self._on_new_weights()

    @property
    def classes(self) -> list[str]:
        return list(self.record.classes)

    def named_weights(self) -> dict[str, keras.Variable]:
        """Returns the weights by names such as `head/expand/kernel`, which presets are keyed by."""
        parts = {part: layer for part in PARTS if (layer := getattr(self, part)) is not None}
        owners = {id(weight): part for part, layer in parts.items() for weight in layer.weights}
        named: dict[str, keras.Variable] = {}
        for weight in self.weights:
            part = owners.get(id(weight), "other")
            name = f"{part}/{weight.path.split(f'{part}/', 1)[-1]}"
            named[f"{name}_{len(named)}" if name in named else name] = weight
        return named

    def build(self, input_shape: Any) -> None:
        self._check_head(self.head(self.pyramid(self._symbolic_maps())))

    def call(self, images: Tensor, training: bool = False) -> dict[str, Tensor]:
        self.check_channels(images)
        _, height, width, _ = ops.shape(images)
        padded_height, padded_width = self.padded_size(images)
        padding = [(0, 0), (0, padded_height - height), (0, padded_width - width), (0, 0)]
        return self.forward(ops.pad(ops.cast(images, self.compute_dtype), padding), training)

    def forward(self, images: Tensor, training: bool = False) -> dict[str, Tensor]:
        """Like `call`, for images whose sides are already multiples of the coarsest stride."""
        maps = self.pyramid(self._backbone_maps(images, training), training=training)
        logits, offsets = self.head(maps, training=training)

        def by_anchor(levels: list[Tensor], columns: int) -> Tensor:
            flat = [ops.reshape(level, (ops.shape(images)[0], -1, columns)) for level in levels]
            return ops.cast(ops.concatenate(flat, axis=1), "float32")

        return {
            "logits": by_anchor(logits, len(self.classes)),
            "offsets": by_anchor(offsets, BOX_TERMS),
        }

    def padded_size(self, images: Tensor) -> list[Any]:
        return [side + -side % self.anchors.size_multiple for side in ops.shape(images)[1:3]]

    def check_channels(self, images: Tensor) -> None:
        if images.shape[-1] not in (None, self.record.channels):
            raise InputError(
                f"this model takes images of shape (B, H, W, {self.record.channels}), "
                f"not {tuple(images.shape)}"
            )

    def _backbone_maps(self, images: Tensor, training: bool) -> list[Tensor]:
        if self.band_branch is None:
            return self.backbone(images, training=training)
        if self.record.channels > RGB:
            colours = images[..., :RGB]
        else:
            colours = ops.concatenate([images[..., :1]] * RGB, axis=-1)
        maps = self.backbone(colours, training=training)
        terms = self.band_branch(images)
        return [x + ops.cast(term, x.dtype) for x, term in zip(maps, terms, strict=True)]

    def _symbolic_maps(self) -> list[Tensor]:
        return self.backbone(keras.KerasTensor((None, None, None, RGB)))

    def _replace_band_branch(self) -> None:
        branch, before = None, self.band_branch
        if self.record.channels != RGB:
            widths = [level.shape[-1] for level in self._symbolic_maps()]
            with scope_of(self):
                branch = BandBranch(widths, name="band_branch", dtype=self.dtype_policy)
                branch.build((None, None, None, self.record.channels))
                if before is not None:
                    branch.continue_from(before)
        # Keras has no public way to change a built model's layers; its own LoRA does this too.
        self._tracker.unlock()
        self._tracker.untrack(before)
        self.band_branch = branch
        self._tracker.lock()

    def _on_new_weights(self) -> None:
        """Drops whatever was compiled for the weights that the network had before."""

    def _check_head(self, outputs: Any) -> None:
        per_cell, levels = len(self.anchors.shapes), len(self.anchors.strides)
        wanted = [[per_cell * len(self.classes)] * levels, [per_cell * BOX_TERMS] * levels]
        found = [[level.shape[-1] for level in keras.tree.flatten(part)] for part in outputs]
        if found != wanted:
            raise InputError(
                "the head must return a list of class maps and a list of box maps, one for each "
                f"of the anchors' strides, with the channels {wanted}; these have {found}"
            )
