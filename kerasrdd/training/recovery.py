"""Takes a run that has blown up back to its last good state."""

import math
import statistics
from collections import deque

import keras
import numpy as np

from kerasrdd.errors import InputError

WINDOW_STEPS = 20  # the loss of fewer steps is too noisy to judge
WINDOWS_REMEMBERED, WINDOWS_PER_SNAPSHOT = 15, 5
SPIKE = 3.0  # times the usual loss
MOST_RECOVERIES = 10


class Recovery:
    """Watches the loss, and keeps copies of the weights and the optimiser's state in memory."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self.snapshots: deque[list[np.ndarray]] = deque(maxlen=2)
        self.losses: deque[float] = deque(maxlen=WINDOWS_REMEMBERED)
        self.steps, self.total = 0, 0.0
        self.windows, self.recoveries = 0, 0

    def has_blown_up(self, steps: int, loss: float) -> bool:
        """Takes the mean `loss` of the latest `steps`."""
        self.steps += steps
        self.total += steps * loss
        if not math.isfinite(self.total):
            return True
        if self.steps < WINDOW_STEPS:
            return False
        mean = self.total / self.steps
        if self.losses and mean > SPIKE * statistics.median(self.losses):
            return True
        self.losses.append(mean)
        self.steps, self.total = 0, 0.0
        self.windows += 1
        if self.windows % WINDOWS_PER_SNAPSHOT == 0:
            self.take_snapshot()
        return False

    def take_snapshot(self) -> None:
        self.snapshots.append([np.array(variable.numpy()) for variable in self._variables()])

    def go_back(self) -> None:
        """Restores the older snapshot, since the trouble began before it showed."""
        self.recoveries += 1
        if self.recoveries > MOST_RECOVERIES:
            raise InputError(
                f"the loss has blown up {MOST_RECOVERIES} times; train with a lower learning_rate"
            )
        if len(self.snapshots) > 1:
            self.snapshots.pop()
        for variable, value in zip(self._variables(), self.snapshots[0], strict=True):
            variable.assign(value)
        # The older weights have a higher loss, and should not be taken for another spike.
        self.losses.clear()
        self.steps, self.total = 0, 0.0

    def _variables(self) -> list[keras.Variable]:
        return [*self.model.weights, *self.model.optimizer.variables]
