"""Curves as picture files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kerasrdd.files import atomic_path

Points = Sequence[Sequence[float]]  # each an epoch and a value
MOST_MARKED_POINTS = 20
MOST_CURVES = 20
COLOUR_COUNT = 10  # in Matplotlib's cycle; later curves are dashed
UNIT_RANGE = (0, 1.02)


def plot_progress(path: Path, losses: Points, scores: Mapping[str, Points]) -> None:
    """Draws the training loss beside the named validation scores."""
    figure = _figure(10, 4)
    loss_axes, score_axes = figure.subplots(1, 2)
    marker = "." if len(losses) <= MOST_MARKED_POINTS else None
    loss_axes.plot(*np.reshape(losses, (-1, 2)).T, marker=marker)
    loss_axes.set(xlabel="Epoch", title="Training loss")
    for name, points in scores.items():
        if points:
            score_axes.plot(*np.transpose(points), marker="o", label=name)
            score_axes.legend()
    score_axes.set(xlabel="Epoch", title="Validation AP", ylim=UNIT_RANGE)
    _save(figure, path)


def plot_precision(
    path: Path, curves: Mapping[str, tuple[np.ndarray, np.ndarray]], title: str
) -> None:
    """Draws the first `MOST_CURVES` of the classes' recalls and precisions."""
    figure = _figure(8, 5)
    axes = figure.subplots()
    names = list(curves)[:MOST_CURVES]
    lines = []
    for rank, name in enumerate(names):
        lines += axes.plot(*curves[name], linestyle="-" if rank < COLOUR_COUNT else "--")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=UNIT_RANGE, ylim=UNIT_RANGE, title=title)
    plain_names = [name.replace("$", r"\$") for name in names]  # or they would be read as maths
    figure.legend(lines, plain_names, loc="outside right upper")
    _save(figure, path)


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure  # not pyplot, which would want a screen

    return Figure((width, height), layout="constrained")


def _save(figure: Any, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
