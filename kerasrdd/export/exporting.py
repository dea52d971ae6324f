"""Writes an export, checks it, and only then puts it in place."""

import importlib
import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import tensorflow as tf

from kerasrdd.boxes.anchors import Anchors
from kerasrdd.errors import InputError
from kerasrdd.export.checking import compare
from kerasrdd.export.examples import examples_of, generated_example
from kerasrdd.export.export_formats import check_target, choose_format
from kerasrdd.export.graph import INPUT, Exportable, detection_graph
from kerasrdd.export.int8 import quantise
from kerasrdd.files import SCRATCH, PathLike, expand_home
from kerasrdd.record import Record
from kerasrdd.stamps import put_in_place

MOST_CHECKED, MOST_FOR_INT8 = 8, 200


@dataclass
class _AtOneScale:
    """A model's network, with the record that its export follows."""

    record: Record
    anchors: Anchors
    weights: list[Any]
    network: Exportable

    def forward(self, images: Any) -> dict[str, Any]:
        return self.network.forward(images)


def export(
    source: Exportable,
    filepath: PathLike,
    format: str | None = None,
    images: Any = None,
    image_size: Sequence[int] | None = None,
    scale: float | None = None,
    int8: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """`Detector.export` describes the options and the report."""
    record = replace(source.record, halvings=0, finds_scale=False)
    if scale is not None:
        record = record.at_scale(float(scale))
    model = _AtOneScale(record, source.anchors, source.weights, source)
    path = expand_home(filepath)
    format = choose_format(filepath, format, int8, images is not None)
    check_target(path, format, overwrite)
    if image_size is not None and (len(image_size) != 2 or min(image_size) < 1):
        raise InputError(f"image_size must be a height and a width, not {image_size}")
    size = None if image_size is None else (int(image_size[0]), int(image_size[1]))
    writer = _module(format)
    most = MOST_FOR_INT8 if int8 else MOST_CHECKED
    examples = [] if images is None else examples_of(images, model, size, most)
    shape = (writer.BATCH, *(size or (None, None)), record.channels)
    signature = tf.TensorSpec(shape, tf.uint8, name=INPUT)
    function = tf.function(detection_graph(model), input_signature=[signature], autograph=False)
    description = json.dumps(asdict(model.record), indent=2)

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=path.parent) as folder:
        draft = Path(folder, "new", path.name)
        draft.parent.mkdir()
        writer.write(function, [weight.value for weight in model.weights], draft, description)
        run = writer.load(draft)
        try:
            distances = [d for e in examples[:MOST_CHECKED] for d in compare(run, e.image, model)]
            distances = distances or compare(run, generated_example(model, size).image, model)
        except InputError as error:
            raise InputError(f"{path}: not written, as it fails its check: {error}") from error
        report = {
            "path": str(path),
            "format": format,
            "boxes_compared": len(distances),
            "largest_difference": max(distances, default=None),
            "scale": None if record.long_side else record.scale,
            "long_side": record.long_side,
            "omits_scales": bool(source.record.halvings or source.record.finds_scale),
        }
        if int8:
            report["int8"] = quantise(draft, examples, model)
        beside = draft / "kerasrdd.json" if draft.is_dir() else Path(f"{draft}.json")
        beside.write_text(description + "\n")
        check_target(path, format, overwrite)  # again, since exporting takes a while
        if path.is_dir():
            path.rename(Path(folder, "old"))
        for file in list(draft.parent.iterdir()):
            put_in_place(file, path.with_name(file.name))
    return report


def _module(name: str) -> Any:
    try:
        return importlib.import_module(f"kerasrdd.export.{name}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name} export needs {error.name}: install kerasrdd with its `export` extra"
        ) from error
