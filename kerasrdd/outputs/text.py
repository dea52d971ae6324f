"""Results in a few words or lines, for a person to read."""

from collections.abc import Mapping, Sequence

import numpy as np

from kerasrdd.image_boxes import TRACK, ImageBoxes

SHOWN_ROWS = 10


def counts_text(counts: Mapping[str, int]) -> str:
    """Returns such a text as `212 ship, 5 harbor`, commonest first."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{count} {name}" for name, count in ranked) or "nothing found"


def scales_text(scales: Sequence[float]) -> str:
    return f"scale{'s' if len(scales) > 1 else ''} {', '.join(f'{s:.3g}' for s in scales)}"


def short_table(found: ImageBoxes) -> str:
    """Returns a line of counts, and the first few boxes."""
    title = "Detections" if found.path is None else f"Detections in {found.path}"
    if found.frame is not None:
        title += f", frame {found.frame}"
    lines = [f"{title}: {counts_text(found.counts())}"]
    if len(found):
        lines += _aligned(_cells(found[:SHOWN_ROWS]))
    if len(found) > SHOWN_ROWS:
        lines.append(f"... and {len(found) - SHOWN_ROWS} more")
    return "\n".join(lines)


def _cells(found: ImageBoxes) -> dict[str, list[str]]:
    cells = {"class": list(found.names), "score": _numbers(found.scores, 2)}
    for name, values in zip(("cx", "cy", "w", "h"), found.boxes[:, :4].T, strict=True):
        cells[name] = _numbers(values, 1)
    cells["angle"] = _numbers(found.boxes[:, 4], 2)
    if TRACK in found.extra:
        cells[TRACK] = _numbers(found.extra[TRACK], 0)
    return cells


def _numbers(values: np.ndarray, digits: int) -> list[str]:
    return [f"{value:.{digits}f}" for value in values]


def _aligned(cells: Mapping[str, list[str]]) -> list[str]:
    columns = [[name, *values] for name, values in cells.items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return ["  ".join(row) for row in zip(*padded, strict=True)]
