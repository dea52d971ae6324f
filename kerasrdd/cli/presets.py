"""`kerasrdd presets`."""

import json

import click

from kerasrdd import presets as zoo
from kerasrdd.cli.console import json_option


@click.command()
@json_option
def presets(as_json: bool) -> None:
    """List the trained models, with their scores, sizes and terms."""
    rows = []
    for name in zoo.names():
        row = zoo.describe(name)
        row["classes"] = row.pop("model")["config"]["record"]["classes"]
        row["bytes"] = (zoo.ZOO / name / zoo.WEIGHTS).stat().st_size
        rows.append(row)
    if as_json:
        print(json.dumps(rows))
        return
    for row in rows:
        scores = ", ".join(f"{key} {value:.3f}" for key, value in row["metrics"].items())
        print(
            f"{row['name']}: {row['summary']}\n"
            f"  {row['parameters'] / 1e6:.1f} M parameters, {row['bytes'] / 1e6:.1f} MB\n"
            f"  {row['dataset']} {row['split']}: {scores}\n"
            f"  Terms: {row['licence']}"
        )
