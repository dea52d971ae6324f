"""Writes frames, with their boxes drawn, as an H.264 video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

from kerasrdd.drawing.results import draw_result
from kerasrdd.errors import InputError
from kerasrdd.image_boxes import ImageBoxes
from kerasrdd.imagery.images import pad_image
from kerasrdd.imagery.video import USUAL_RATE, FrameInFile, timing_of

TICK = Fraction(1, 90_000)  # seconds
ENCODING = {"crf": "20", "preset": "veryfast"}
BT601 = 6  # FFmpeg's number for the matrix that RGB is converted with


def write_video(results: Iterable[ImageBoxes], path: Path) -> None:
    """Frames keep their times. Other images, and a next video, follow on at the first's rate."""
    import av

    with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "faststart"}) as container:
        stream: Any = None
        last, clock = None, 0.0
        for found in results:
            picture = pad_image(draw_result(found), 2)  # players need even sides
            if last is None:
                stream = _add_stream(container, _rate_of(found), picture.shape)
            else:
                clock += _interval(last, found) or 1 / stream.codec_context.framerate
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.time_base, frame.pts = TICK, round(clock / TICK)
            container.mux(stream.encode(frame))
            last = found
        if stream is None:
            raise InputError(f"{path.name}: a video needs at least one frame")
        container.mux(stream.encode())


def _add_stream(container: Any, rate: Fraction, shape: tuple[int, ...]) -> Any:
    stream = container.add_stream("libx264", rate, options=ENCODING)
    codec = stream.codec_context
    codec.height, codec.width = shape[:2]
    codec.pix_fmt, codec.colorspace = "yuv420p", BT601
    codec.time_base = TICK
    return stream


def _rate_of(found: ImageBoxes) -> Fraction:
    return timing_of(found.image.path).rate if isinstance(found.image, FrameInFile) else USUAL_RATE


def _interval(last: ImageBoxes, found: ImageBoxes) -> float | None:
    if last.time is None or found.time is None or found.time - last.time < 2 * TICK:
        return None
    return found.time - last.time
