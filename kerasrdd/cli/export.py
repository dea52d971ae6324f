"""`kerasrdd export`."""

import json
from pathlib import Path
from typing import Any

import click

from kerasrdd import presets
from kerasrdd.cli.console import (
    import_keras_quietly,
    json_option,
    overwrite_option,
    quiet_opencv,
)
from kerasrdd.export.export_formats import SUFFIXES, check_target, choose_format
from kerasrdd.files import expand_home
from kerasrdd.quiet import silenced


@click.command()
@click.argument("model")
@click.argument("output")  # as text, which keeps a closing slash
@click.option("--format", "kind", help=f"{', '.join(SUFFIXES)}. Default: by OUTPUT's ending.")
@click.option("--images", type=Path, help="An image or a folder, to check and calibrate on.")
@click.option("--data", type=Path, help="A labelled dataset, in place of --images.")
@click.option("--split", help="Of --data. Default: the validation split, or else every image.")
@click.option("--image-size", type=int, nargs=2, help="The one height and width. Default: any.")
@click.option(
    "--scale", type=float, help="The one factor that it resizes by. Default: the model's."
)
@click.option("--int8", is_flag=True, help="Lower an OpenVINO export to 8 bits.")
@overwrite_option
@json_option
def export(
    model: str,
    output: str,
    kind: str | None,
    images: Path | None,
    data: Path | None,
    split: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Write ONNX (.onnx), OpenVINO (.xml), LiteRT (.tflite) or a SavedModel (a folder)."""
    if images and data:
        raise click.UsageError("Give --images or --data, not both.")
    presets.files_of(model)
    kind = choose_format(output, kind, options["int8"], bool(images or data))
    check_target(expand_home(output), kind, options["overwrite"])
    source: Any = images
    if data:
        from kerasrdd.data.layouts import find_layout
        from kerasrdd.formats.splits import VALIDATION_NAMES

        layout = find_layout(data)
        source = layout.open(split or layout.first_split(VALIDATION_NAMES))
    quiet_opencv()
    import_keras_quietly()
    from kerasrdd.models import load

    with silenced(1, 2):  # the converters' C++ writes pages of notes
        report = load(model).export(output, kind, images=source, **options)
    print(json.dumps(report) if as_json else _text(report))


def _text(report: dict[str, Any]) -> str:
    text = "{path}: {format}. ".format(**report)
    if report["boxes_compared"]:
        text += "Its {boxes_compared} test box(es) are within {largest_difference:.2f} px".format(
            **report
        )
        text += " of the model's"
    else:
        text += "It ran, but neither it nor the model found a box to compare; try --images"
    if figures := report.get("int8"):
        truth = "the labels" if figures["truth"] == "labels" else "the float32 export's boxes"
        text += f", before int8.\nOn {figures['images']} other images, against {truth}:"
        for name in ("float32", "int8"):
            text += "\n  {:8}{ms:6.1f} ms, ap50 {ap50:.3f}, ap75 {ap75:.3f}".format(
                name, **figures[name]
            )
    if report["omits_scales"]:
        size = f"scale {report['scale']:g}" if report["scale"] else "its long side"
        text += (
            f"\nIt searches at {size} alone, where `detect` may use several, so it can miss "
            "objects that are too large or too small there. --scale chooses another."
        )
    return text
