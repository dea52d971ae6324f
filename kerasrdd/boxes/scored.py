"""The one container for boxes with scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np


@dataclass(eq=False)
class ScoredBoxes:
    """Columns with a row for each box. Index it with a mask, a slice or indices.

    Attributes:
        boxes: (N, 5) `cx, cy, w, h, angle`.
        scores: (N,) confidence from 0 to 1.
        labels: (N,) class numbers.
        extra: Further columns by name, each (N, ...), which are indexed along with the boxes.

    Example:
        >>> found = ScoredBoxes(np.ones((2, 5)), np.array([0.9, 0.2]), np.array([0, 1]))
        >>> len(found[found.scores > 0.5])
        1
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    extra: dict[str, np.ndarray] = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[index])
        return replace(
            self,
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            labels=self.labels[rows],
            extra={name: np.asarray(column)[rows] for name, column in self.extra.items()},
        )

    def __iter__(self) -> NoReturn:
        raise TypeError(
            "this is one image's result, not a list: index it, or zip its boxes, scores and names"
        )

    def best(self, count: int | None) -> Self:
        """Returns at most `count` of the surest boxes, in no order."""
        if count is None or len(self) <= count:
            return self
        return self[np.argpartition(-self.scores, count)[:count]]


def concatenate(parts: Sequence[ScoredBoxes]) -> ScoredBoxes:
    """Returns the rows of all `parts`, which must have the same extra columns."""
    if not parts:
        return ScoredBoxes(np.zeros((0, 5)), np.zeros(0), np.zeros(0, int))
    if any(part.extra.keys() != parts[0].extra.keys() for part in parts):
        raise ValueError("can't join boxes that have different extra columns")
    return ScoredBoxes(
        np.concatenate([part.boxes for part in parts]),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.labels for part in parts]),
        extra={
            name: np.concatenate([part.extra[name] for part in parts]) for name in parts[0].extra
        },
    )
