"""Brings a saved model's settings up to the present format."""

from typing import Any

from kerasrdd.layers.backbones import MOBILENETS
from kerasrdd.record import check_format_version

# What a saved model means by lacking these.
ABSENT: dict[str, Any] = {"terms": None, "loss": None, "anchors": None, "anchor_arguments": []}


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """A record's newer fields have defaults, so only the rest needs attention."""
    check_format_version(config["format_version"], "the model")
    config = ABSENT | config
    if config["format_version"] >= 3:
        return config
    arguments = dict(config["arguments"])
    # These formats recorded whichever norm was asked of a MobileNet, and built frozen ones.
    if str(arguments.get("backbone")) in MOBILENETS and "backbone_norm" in arguments:
        arguments["backbone_norm"] = "frozen"
    return config | {"arguments": arguments}
