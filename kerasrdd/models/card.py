"""The page that tells others what a shared model is."""

import textwrap

from kerasrdd.models.fitting import Fitting
from kerasrdd.record import Record

CARD = """\
---
library_name: kerasrdd
pipeline_tag: object-detection
---

# A detector of {boxes} boxes

{architecture}, with {parameters:.1f} M parameters, for kerasrdd. Give `load` this folder, or its \
address on the Hub as `hf://user/name`.

```python
import kerasrdd

found = kerasrdd.load("path/to/this/folder").detect("image.tif")
```

## Classes

{classes}

## Imagery

{imagery}

## Started from

{origin}

## Terms

{terms}
"""
NO_TERMS = "None are stated, and it inherits none from a preset."


def card_of(model: Fitting) -> str:
    return CARD.format(
        boxes="upright" if model.anchors.upright else "oriented",
        architecture=type(model).__name__,
        parameters=model.count_params() / 1e6,
        classes=_verbatim("\n".join(model.classes)),
        imagery="\n".join(f"- {fact}" for fact in _imagery(model.record)),
        origin=_verbatim(model.initialised_from),
        terms=_verbatim(model.terms) if model.terms else NO_TERMS,
    )


def _imagery(record: Record) -> list[str]:
    bands = ", ".join(map(str, record.bands or ())) or "red, green and blue, or grey"
    size = (
        f"to a long side of {record.long_side} px" if record.long_side else f"by {record.scale:g}"
    )
    facts = [f"Bands: {bands}", f"Resized {size}", f"Default threshold: {record.threshold:.2f}"]
    if record.metres_per_pixel:
        facts.append(f"Trained at {record.metres_per_pixel:g} m a pixel")
    return facts


def _verbatim(text: str) -> str:
    """Markdown shows an indented block as it is, so a user's text stays text."""
    return textwrap.indent(text, "    ")
