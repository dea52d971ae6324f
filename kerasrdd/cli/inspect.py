"""`kerasrdd inspect`."""

import gc
import json
from pathlib import Path
from typing import Any

import click

from kerasrdd.cli.console import boxes_option, json_option, quiet_opencv

SHEET, MOST_PROBLEMS_SHOWN = Path("kerasrdd-labels.jpg"), 20


@click.command()
@click.argument("data", type=Path)
@click.option("--split", help="Default: every image.")
@click.option("--output", type=Path, help=f"The sheet of labelled images. Default: {SHEET}.")
@click.option("--format", "label_format", help="The labels to read, such as yolo or voc.")
@boxes_option
@json_option
def inspect(
    data: Path,
    split: str | None,
    output: Path | None,
    label_format: str | None,
    boxes: Any,
    as_json: bool,
) -> None:
    """Report what a dataset holds and what is wrong with it, and draw some of its labels."""
    from kerasrdd.data import inspection
    from kerasrdd.data.layouts import find_layout
    from kerasrdd.files import check_not_input

    quiet_opencv()
    gc.set_threshold(100_000)  # labels are many small objects, and none is garbage
    layout = find_layout(data, label_format)
    layout.lenient = True
    dataset = layout.open(split, boxes)
    sheet = output or SHEET
    if output is None and data.is_dir() and Path.cwd().is_relative_to(data.resolve()):
        sheet = data.resolve().parent / SHEET  # within the dataset it would become an image of it
    check_not_input([sheet], (sample.path for sample in dataset if sample.path))
    report = inspection.inspect(dataset) | {"splits": layout.splits}
    report["sheet"] = str(sheet) if inspection.write_label_sheet(sheet, dataset) else None
    print(json.dumps(report) if as_json else _text(report))


def _text(report: dict[str, Any]) -> str:
    problems, width = report["problems"], max(map(len, ["class", *report["classes"]]))
    lines = [
        "{format}: {images} images ({background_images} without objects, "
        "{unlabelled_images} of them unlabelled), {objects} objects "
        "({difficult} difficult), {boxes} boxes".format(**report),
        f"Splits: {', '.join(report['splits']) or 'none'}",
        f"\n{'class':{width}}  objects  long side in px: least, median, most",
    ]
    for name, count in report["classes"].items():
        sizes = report["sizes"].get(name)
        shown = "{least:g}, {median:g}, {most:g}".format(**sizes) if sizes else ""
        lines.append(f"{name:{width}}  {count:7}  {shown}".rstrip())
    lines += [f"\nProblems: {len(problems) or 'none'}", *problems[:MOST_PROBLEMS_SHOWN]]
    if len(problems) > MOST_PROBLEMS_SHOWN:
        lines.append("--json lists the rest")
    if report["sheet"]:
        lines.append(f"\nThe labels are drawn in {report['sheet']}")
    return "\n".join(lines)
