"""Video files, read a frame at a time with FFmpeg."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.files import check_file
from kerasrdd.imagery.picture_files import file_version

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".wmv"),
)
# FFmpeg goes by a file's content, and its playlists can name any address.
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,asf"
USUAL_RATE = Fraction(25)  # frames a second, for a file that doesn't say
END_SLACK = 2.5  # frames by which a whole file's stated length may be off


class Frame(NamedTuple):
    """One picture of a video, as RGB, turned as a player turns it. `time` is in seconds."""

    path: Path
    number: int
    time: float
    pixels: np.ndarray


class Timing(NamedTuple):
    frames: int
    rate: Fraction


def is_video(source: object) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in VIDEO_SUFFIXES


def read_frames(path: Path) -> Iterator[Frame]:
    """Yields each frame. A file that is cut short raises at once, and a damaged frame in turn."""
    interval = 1 / float(timing_of(path).rate)
    number, time = -1, -interval
    with _opened(path) as (container, stream):
        stream.codec_context.options = {"err_detect": "explode"}  # or it paints over the damage
        for number, frame in enumerate(_decoded(container, stream)):
            if frame.is_corrupt:
                raise InputError(f"{path}: the video is damaged at frame {number}")
            stated = frame.time or 0.0
            if number == 0:
                first_time = stated
            # Some containers give no times, or give them in the order of decoding.
            in_order = container.format.name != "avi" and stated - first_time > max(time, 0)
            time = stated - first_time if in_order else time + interval
            pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
            yield Frame(path, number, round(time, 6), np.ascontiguousarray(pixels))
    if number < 0:
        raise InputError(f"{path}: the video has no frames")


def _decoded(container: Any, stream: Any) -> Iterator[Any]:
    started = False  # a broadcast's recording begins with frames that refer to ones before it
    for packet in container.demux(stream):
        started = started or packet.is_keyframe
        if started:
            yield from packet.decode()


def timing_of(path: Path) -> Timing:
    """Counts a video's frames without decoding them, or raises if it is cut short."""
    return _timing(path, file_version(path))


@lru_cache(maxsize=64)
def _timing(path: Path, version: Hashable) -> Timing:
    with _opened(path) as (container, stream):
        stated = stream.guessed_rate or stream.average_rate or USUAL_RATE
        rate = Fraction(stated.numerator, stated.denominator)
        frames, end, broken = 0, 0.0, False
        for packet in container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None:
                end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream and packet.size:
                frames += not packet.is_discard
                broken = broken or packet.is_corrupt
        if broken or _stated_end(container, stream) - end > END_SLACK / rate:
            raise InputError(f"{path}: the video is cut short or damaged")
    return Timing(frames, rate)


def _stated_end(container: Any, stream: Any) -> float:
    """Returns the second that a header says the video ends at; 0 if the kind has no such header."""
    kinds = container.format.name.split(",")
    if "avi" in kinds:  # its duration is FFmpeg's own guess, from the file's size
        return float(stream.frames * stream.time_base)
    if "mov" in kinds:
        return float((stream.duration or 0) * stream.time_base)
    return (container.duration or 0) / 1e6 if "matroska" in kinds else 0.0


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    import av
    from av import FFmpegError  # a reader may be closed at exit, when modules have been emptied

    if not check_file(path):
        raise InputError(f"{path}: the file is empty")
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    try:
        # An absolute path can't be taken for an address.
        with av.open(str(path.absolute()), options=options) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise InputError(f"{path}: holds no video that can be decoded")
            yield container, stream
    except FFmpegError as error:
        raise InputError(
            f"{path}: not a video that can be read, or damaged: {error.strerror}"
        ) from error


@dataclass(frozen=True)
class FrameInFile:
    """Reads a frame again when called, so that a long list of results holds no pixels."""

    path: Path
    number: int

    def __call__(self) -> np.ndarray:
        return _cursor(self.path, file_version(self.path)).pixels(self.number)


class _Cursor:
    """Goes on from the last frame asked for, so that asking for each in turn decodes each once."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.Lock()
        self.frames: Iterator[Frame] = iter(())
        self.current: Frame | None = None

    def pixels(self, number: int) -> np.ndarray:
        with self.lock:
            frame, self.current = self.current, None
            if frame is None or frame.number > number:
                self.frames = read_frames(self.path)
                frame = next(self.frames)
            while frame is not None and frame.number < number:
                frame = next(self.frames, None)
            if frame is None:
                raise InputError(f"{self.path}: has no frame {number}")
            self.current = frame
            return frame.pixels.copy()


@lru_cache(maxsize=2)
def _cursor(path: Path, version: Hashable) -> _Cursor:
    return _Cursor(path)
