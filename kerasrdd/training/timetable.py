"""When a run validates, and how much of its time it keeps for its end."""

import math
import time
from typing import NamedTuple

from kerasrdd.training.run_folder import RunState

MOST_VALIDATIONS = 20
TRAINING_PER_VALIDATION, LEAST_SECONDS_BETWEEN = 9, 15.0
# Shares of the whole run, for one validation's images and for scoring the best model on them all.
IMAGES_SHARE, LAST_SCORING_SHARE = 0.005, 0.05
LEAST_IMAGE_SECONDS = 3.0
COMPILING_SECONDS = 6.0  # a guess at a validation's other costs, until one has been timed
CALIBRATING_SHARE, LEAST_CALIBRATING_SECONDS = 0.02, 16.0
SHORTEST_CALIBRATED = 150.0  # seconds, of a run that is bounded by time
EXIT_SECONDS = 6.0  # for the report, and for the process to end


class Pace(NamedTuple):
    """A run ends after `total_steps`, or by `deadline` on `time.monotonic`'s clock."""

    epoch_steps: int
    total_steps: int | None = None
    deadline: float | None = None

    def steps_in_whole_epochs(self) -> int | None:
        """Returns the steps between validations that fall on epochs' ends, if there are several."""
        if self.total_steps is None or self.total_steps <= self.epoch_steps:
            return None
        return self.epoch_steps * math.ceil(self.total_steps / self.epoch_steps / MOST_VALIDATIONS)


class Closing(NamedTuple):
    """The seconds for scoring the best model on every validation image, and for calibrating."""

    scoring: float = math.inf
    calibrating: float = LEAST_CALIBRATING_SECONDS


class Timetable:
    """Spaces validations so that they take about a tenth of a run, or else by `interval` steps."""

    def __init__(self, pace: Pace, state: RunState, interval: int | None = None) -> None:
        self.pace = pace
        self.state = state
        self.interval = interval
        self.started = time.monotonic()
        self.first_progress = state.progress
        self.last_step: float | None = None
        self.next_time = self.started + LEAST_SECONDS_BETWEEN
        self.next_progress = state.progress + 1 / MOST_VALIDATIONS
        self.pause_seconds = COMPILING_SECONDS + LEAST_IMAGE_SECONDS
        self.all_images_seconds = 0.0  # that scoring them would take, if validations leave some out

    def count_step(self, batch: int) -> None:
        """Moves the run's progress on by the step that is beginning."""
        state, pace, now = self.state, self.pace, time.monotonic()
        state.steps += 1
        if pace.total_steps is not None:
            state.progress = state.steps / pace.total_steps
        elif pace.deadline is not None:
            # The clock starts after the first step, which compiles the model.
            spent = now - self.last_step if self.last_step and batch > 1 else 0.0
            left = pace.deadline - self._reserved_seconds() - now
            share = spent / (spent + left) if left > 0 else 1.0
            state.progress = 1 - (1 - state.progress) * (1 - share)
        self.last_step = now

    def is_validation_due(self) -> bool:
        if self.interval:
            return self.state.steps % self.interval == 0
        now = time.monotonic()
        if now < self.next_time or self.state.progress < self.next_progress:
            return False
        deadline = self.pace.deadline or math.inf
        return deadline - self._reserved_seconds() - now > 3 * self.pause_seconds

    def note_validation(self, seconds: float, all_images_seconds: float) -> None:
        self.pause_seconds = seconds
        self.all_images_seconds = all_images_seconds
        # The first also warms up, so it overstates what the next will cost.
        usual_seconds = seconds if len(self.state.log) > 1 else seconds / 2
        gap = max(TRAINING_PER_VALIDATION * usual_seconds, LEAST_SECONDS_BETWEEN)
        self.next_time = time.monotonic() + gap
        self.next_progress = self.state.progress + 1 / MOST_VALIDATIONS

    def seconds_for_images(self) -> float:
        """Returns how long each validation may spend on its images."""
        if self.pace.deadline is None and self.state.progress >= 1:
            return math.inf  # this is the only one, and nothing hurries it
        return max(IMAGES_SHARE * self._whole_seconds(), LEAST_IMAGE_SECONDS)

    def closing_seconds(self) -> Closing:
        """Returns the time for the best model, now that training is over."""
        calibrating = self._calibrating_seconds()
        if self.pace.deadline is None:
            return Closing(calibrating=calibrating)
        left = self.pace.deadline - time.monotonic() - EXIT_SECONDS
        return Closing(left - calibrating, min(calibrating, left))

    def _calibrating_seconds(self) -> float:
        is_timed = self.pace.deadline is not None
        if is_timed and self._whole_seconds() < SHORTEST_CALIBRATED:
            return 0.0
        return max(CALIBRATING_SHARE * self._whole_seconds(), LEAST_CALIBRATING_SECONDS)

    def _reserved_seconds(self) -> float:
        """Returns the time for the last validation, for the best model, and to end."""
        scoring = 0.0
        if self.all_images_seconds:
            on_images = min(self.all_images_seconds, LAST_SCORING_SHARE * self._whole_seconds())
            scoring = COMPILING_SECONDS + on_images
        return 1.2 * self.pause_seconds + scoring + self._calibrating_seconds() + EXIT_SECONDS

    def _whole_seconds(self) -> float:
        if self.pace.deadline is not None:
            return (self.pace.deadline - self.started) / (1 - self.first_progress)
        return (time.monotonic() - self.started) / (self.state.progress - self.first_progress)
