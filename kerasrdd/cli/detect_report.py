"""What `kerasrdd detect` prints: results on standard output, and the rest on standard error."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kerasrdd.cli.console import Progress
from kerasrdd.detections import Detections
from kerasrdd.inference.tally import Tally
from kerasrdd.outputs.text import counts_text, scales_text


class Report:
    """Prints as results come.

    Attributes:
        notice: Said before the first result, so that a run that is refused says only why.
        shows_scales: Whether the model chooses them.
        counts: Those of each image or video that was searched.
    """

    def __init__(self, as_json: bool, notice: str | None) -> None:
        self.as_json, self.notice = as_json, notice
        self.shows_scales = self.has_area = False
        self.progress = Progress("Detecting")
        self.failures = 0
        self.counts: list[Counter[str]] = []

    def skip(self, error: Exception) -> None:
        self.failures += 1
        self.progress.say(f"Error: {error}")
        self.progress.advance()

    def image(self, found: Detections) -> None:
        self._result(found)
        if not self.as_json:
            is_outside = self.has_area and not found.scales
            text = "outside the area" if is_outside else counts_text(found.counts())
            print(f"{found.path}: {text}{self._scales(found.scales)}", flush=True)
        self.counts.append(Counter(found.counts()))

    def frames(self, frames: Iterable[Detections]) -> Iterator[Detections]:
        """Passes a video's frames on, and sums them up after the last."""
        tally = Tally()
        for found in frames:
            self._result(found)
            tally.add(found)
            yield found
        counts = tally.counts()
        if not self.as_json:
            text = counts_text(counts)
            if counts:
                text = f"tracked {text}" if tally.votes else f"at most {text} at once"
            scales = self._scales(sorted(tally.scales))
            print(f"{found.path}: {tally.frames} frames, {text}{scales}", flush=True)
        self.counts.append(counts)

    def total(self, counts: list[Counter[str]]) -> None:
        line = f"Total of {len(counts)} files: {counts_text(sum(counts, Counter()))}"
        if self.as_json:
            self.progress.say(line)
        else:
            print(line)

    def _result(self, found: Detections) -> None:
        if self.notice:
            self.progress.say(self.notice)
            self.notice = None
        if self.as_json:
            print(json.dumps(found.to_dict()), flush=True)
        self.progress.advance()

    def _scales(self, scales: Sequence[float]) -> str:
        return f" (at {scales_text(scales)})" if self.shows_scales and scales else ""
