"""The lines that tell a user which model was chosen, and what to try when nothing is found."""

from kerasrdd import presets
from kerasrdd.options import SearchOptions
from kerasrdd.record import Record

RADAR_PRESET = "hisrdd_nano_ssdd"
MOST_NAMED_CLASSES = 20


def chosen_model_notice(preset: str) -> str:
    return f"Using the preset {preset}. Its terms: {presets.describe(preset)['licence']}."


def nothing_found_advice(record: Record, options: SearchOptions, model: str, flags: bool) -> str:
    """`flags` spells the options as the command line does."""

    def option(name: str, value: str, literal: str | None = None) -> str:
        return f"--{name} {value}" if flags else f"{name}={literal or value}"

    threshold = options.applied_to(record).threshold
    tries = [
        f"{option('scale', '2')} for tiny objects or 0.5 for large ones",
        f"{option('bands', '3,2,1', '(3, 2, 1)')} if the bands are in another order",
    ]
    if threshold > 0:
        tries.insert(0, option("threshold", f"{threshold / 2:.2g}"))
    if model != RADAR_PRESET:
        tries.append(f"{option('model', RADAR_PRESET, repr(RADAR_PRESET))} for ships in radar")
    known = ", ".join(record.classes[:MOST_NAMED_CLASSES])
    if len(record.classes) > MOST_NAMED_CLASSES:
        known += f" and {len(record.classes) - MOST_NAMED_CLASSES} more"
    return f"Nothing was found. Try {'; '.join(tries)}. This model knows only {known}."
