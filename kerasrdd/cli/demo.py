"""`kerasrdd demo`."""

import json
from pathlib import Path

import click

from kerasrdd.cli.console import json_option, overwrite_option
from kerasrdd.cli.model import open_predictor
from kerasrdd.errors import InputError
from kerasrdd.files import expand_home

PRESET = "hisrdd_nano_ssdd"


@click.command()
@click.option("--output", type=Path, default="kerasrdd-demo.png", help="The picture to write.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Draws another scene.")
@overwrite_option
@json_option
def demo(output: Path, seed: int, overwrite: bool, as_json: bool) -> None:
    """Run a preset on a generated radar scene, and save the picture."""
    from kerasrdd.boxes import iou
    from kerasrdd.data.generated import radar_scene
    from kerasrdd.outputs import PICTURES, check_output, format_of, write_results

    output = expand_home(output)
    kind = format_of(output, None, 1)
    if kind == PICTURES:
        raise InputError(f"{output}: name a file, such as demo.png")
    check_output(output, kind, overwrite)
    image, ships = radar_scene(seed=seed)
    (result,) = open_predictor(PRESET).search([image])
    write_results([result], output, kind, overwrite)
    found = int((iou(ships, result.boxes) > 0.5).any(axis=1).sum())
    false = max(len(result) - found, 0)
    if as_json:
        print(
            json.dumps(
                {"ships": len(ships), "found": found, "false": false, "picture": str(output)}
            )
        )
    else:
        print(
            f"{PRESET} found {found} of the {len(ships)} ships in a generated radar scene, "
            f"with {false} false. The picture is {output}"
        )
