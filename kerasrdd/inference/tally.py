"""Counts the objects of an image, or of a video, whose frames show each many times."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from kerasrdd.image_boxes import TRACK, ImageBoxes


class Tally:
    """A tracked object counts once, in its commonest class. Otherwise the fullest frame counts."""

    def __init__(self, results: Iterable[ImageBoxes] = ()) -> None:
        self.frames = 0
        self.scales: set[float] = set()
        self.most: Counter[str] = Counter()
        self.votes: dict[int, Counter[str]] = defaultdict(Counter)
        for found in results:
            self.add(found)

    def add(self, found: ImageBoxes) -> None:
        self.frames += 1
        self.scales.update(found.scales)
        self.most |= Counter(found.names)
        if TRACK in found.extra:
            for track, name in zip(found.extra[TRACK].tolist(), found.names, strict=True):
                self.votes[track][name] += 1

    def counts(self) -> Counter[str]:
        if not self.votes:
            return self.most
        return Counter(votes.most_common(1)[0][0] for votes in self.votes.values())
