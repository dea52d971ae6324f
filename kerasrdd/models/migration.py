"""Brings a saved model's settings up to the present format."""

from typing import Any

from kerasrdd.layers.backbones import MOBILENETS
from kerasrdd.record import check_format_version


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """A record's newer fields have defaults, so only the rest needs attention."""
    check_format_version(config["format_version"], "the model")
    if config["format_version"] >= 3:
        return config
    arguments = dict(config["arguments"])
    # These formats recorded whichever norm was asked of a MobileNet, and built frozen ones.
    if str(arguments.get("backbone")) in MOBILENETS and "backbone_norm" in arguments:
        arguments["backbone_norm"] = "frozen"
    return config | {"arguments": arguments, "terms": None, "loss": None}
