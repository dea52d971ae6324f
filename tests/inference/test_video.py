"""Generated videos, from Python and from the command line."""

import csv
import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import run
from stand_ins import BlobModel, blobs

import kerasrdd
from kerasrdd import InputError
from kerasrdd.imagery.video import read_frames, timing_of
from kerasrdd.inference import clip

CODECS = {".mp4": "libx264", ".mkv": "libx264", ".avi": "mpeg4", ".ts": "libx264"}


def write_clip(name, frames, rate=10, rotation=0):
    options = {"movflags": "faststart"} if name.endswith(".mp4") else {}
    with av.open(name, "w", options=options) as container:
        stream = container.add_stream(CODECS[Path(name).suffix], rate)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return Path(name)


def traffic(count=12):
    pairs = ([[40 + 3 * t, 30, 30, 12, 0.3], [120, 70, 30, 12, 0]] for t in range(count))
    return [blobs(boxes, 96, 160, cars=[0]) for boxes in pairs]


def noisy(count=30):
    return list(np.random.default_rng(0).integers(0, 100, (count, 96, 160, 3), np.uint8))


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = BlobModel()
    model.serve_the_command_line(monkeypatch)
    write_clip("a.mp4", traffic())
    return model


def detect(*arguments):
    return run("detect", "--model", "model.keras", *arguments)


@pytest.mark.parametrize("ending", CODECS)
def test_each_frame_has_its_number_time_and_ids(ending, model):
    frames = kerasrdd.detect(write_clip(f"b{ending}", traffic()), model, track=True)
    assert [(found.frame, found.time) for found in frames] == [(t, t / 10) for t in range(12)]
    cars = [found[found.names == "car"] for found in frames]
    np.testing.assert_allclose([car.boxes[0, 0] for car in cars], range(40, 76, 3), atol=1.5)
    assert len({car.extra["track"][0] for car in cars}) == 1
    for t in (7, 8, 2):  # pixels are read again, in any order
        assert frames[t].image()[30, 28 + 3 * t : 53 + 3 * t : 24, 0].mean() > 100
        assert cars[t].crops()[0][2:-2, 2:-2, 0].mean() > 220


def test_a_phones_video_is_turned_as_a_player_turns_it(model):
    first = next(read_frames(write_clip("b.mp4", traffic(3), rotation=90)))
    assert np.abs(first.pixels - np.rot90(traffic(1)[0]).astype(int)).mean() < 3


def test_rows_have_frames_and_ids_and_are_read_back(model):
    result = detect("a.mp4", "--track", "--output", "a.csv")
    assert result.stdout.startswith("a.mp4: 12 frames, tracked 1 ") and not result.stderr
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert [row["frame"] for row in rows] == [str(t // 2) for t in range(24)]
    assert len({(row["class"], row["track"]) for row in rows}) == 2
    printed = detect("a.mp4", "--track", "--output", "a.jsonl", "--json").stdout
    assert printed == Path("a.jsonl").read_text()
    last = json.loads(printed.splitlines()[-1])
    assert last["frame"] == 11 and {box["track"] for box in last["detections"]} == {1, 2}
    for name in ("a.csv", "a.jsonl"):
        again = kerasrdd.read_detections(name)
        assert [found.frame for found in again] == list(range(12))
        assert sorted(again[5].extra["track"]) == [1, 2]


def test_a_drawn_video_keeps_its_frames_and_rate(model):
    assert detect("a.mp4", "--output", "drawn.mp4").exit_code == 0
    kerasrdd.save_detections(kerasrdd.stream("a.mp4", model), "python.mp4")
    assert detect("a.mp4", "--output", "out/").exit_code == 0
    for name in ("drawn.mp4", "python.mp4", "out/a.mp4"):
        assert timing_of(Path(name)) == (12, 10)
        last = list(read_frames(Path(name)))[-1]
        outline = last.pixels[60:66, 110:130].astype(int)
        assert last.time == 1.1 and (outline[..., 0] - outline[..., 2]).max() > 80  # yellow
    assert "overwrite an input" in detect("a.mp4", "--output", "a.mp4", "--overwrite").stderr
    with pytest.raises(InputError, match="overwrite an input"):
        kerasrdd.save_detections(kerasrdd.stream("a.mp4", model), "a.mp4", overwrite=True)


def damaged(kind):
    ending = kind if kind in CODECS else ".mp4"
    content = write_clip(f"bad{ending}", noisy()).read_bytes()
    middle = len(content) // 2
    holed = content[:middle] + bytes(6000) + content[middle + 6000 :]
    others = {"holed": holed, "empty": b"", "text": b"#EXTM3U\n#EXTINF:1,\na.mp4\n"}
    Path(f"bad{ending}").write_bytes(others.get(kind, content[:middle]))
    return f"bad{ending}"


@pytest.mark.parametrize("kind", [".mp4", ".mkv", ".avi", "holed", "empty", "text"])
@pytest.mark.parametrize("output", ["out.mp4", "out.csv"])
def test_a_damaged_video_gives_one_line_and_no_file(kind, output, model, capfd):
    name = damaged(kind)
    before = sorted(os.listdir())
    result = detect(name, "--output", output)
    assert result.exit_code == 1 and result.stderr.startswith(f"Error: {name}: ")
    assert len(result.stderr.splitlines()) == 1 and not capfd.readouterr().err
    assert sorted(os.listdir()) == before


def test_a_damaged_video_leaves_no_rows_and_is_resumed_alone(model):
    sources = [damaged("holed"), "a.mp4", "--track", "--output", "out.jsonl"]
    assert detect(*sources).exit_code == 1
    assert {found.path.name for found in kerasrdd.read_detections("out.jsonl")} == {"a.mp4"}
    write_clip("bad.mp4", traffic(3))
    model.shown.clear()
    assert "Total of 2 files: 2 " in detect(*sources, "--resume").stdout and len(model.shown) == 3
    again = kerasrdd.read_detections("out.jsonl")
    assert len(again) == 15 and again[-1].scales == (1.0,) and len(again[-1].extra["track"]) == 2


def test_an_interrupted_video_is_started_again_and_a_finished_one_is_not(model):
    write_clip("b.mp4", [blobs([], 96, 160), *traffic(3)])
    sources, network = ["b.mp4", "a.mp4", "--track", "--output", "out.json"], model.network

    def stopping(images):
        if len(model.shown) == 9:
            raise KeyboardInterrupt
        return network(images)

    model.network = stopping
    assert "Aborted" in detect(*sources).stderr and len(kerasrdd.read_detections("out.json")) == 4
    model.network = network
    for searched in (12, 0):
        model.shown.clear()
        assert detect(*sources, "--resume").exit_code == 0 and len(model.shown) == searched
        again = kerasrdd.read_detections("out.json")
        assert [len(found.extra["track"]) for found in again] == [0] + [2] * 15


@pytest.mark.parametrize("output", ["a.png", "a.geojson", "a.coco.json"])
def test_a_format_without_frames_is_refused_before_the_search(output, model):
    assert "can't hold a video's frames" in detect("a.mp4", "--output", output).stderr
    assert not model.shown
    with pytest.raises(InputError, match="can't hold a video's frames"):
        kerasrdd.save_detections(kerasrdd.stream("a.mp4", model), output)


def test_a_half_read_video_is_closed_quietly_at_exit(model):
    script = (
        "import av, pathlib; from kerasrdd.imagery import video; path = pathlib.Path('a.mp4')\n"
        "video.FrameInFile(path, 2)(); av.held = frames = video.read_frames(path); next(frames)"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_results_hold_no_pixels(model):
    write_clip("long.mp4", [blobs([40, 30, 30, 12, 0], 240, 320)] * 100)
    kerasrdd.detect("a.mp4", model)
    tracemalloc.start()
    frames = kerasrdd.detect("long.mp4", model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(frames) == 100 and peak < 20 * 240 * 320 * 3


def test_scales_are_found_once_and_do_not_flicker(model, monkeypatch):
    monkeypatch.setattr(clip, "REVIEW_EVERY", 4)
    large, tiny = (
        blobs([[30 + 40 * i, 40, side, side, 0] for i in range(3)], 96, 160) for side in (24, 7)
    )
    model, calls, find_scales = BlobModel(finds_scale=True), [], clip.find_scales
    monkeypatch.setattr(clip, "find_scales", lambda *given: calls.append(1) or find_scales(*given))
    assert kerasrdd.detect(tiny, model).scales != kerasrdd.detect(large, model).scales
    write_clip("b.mp4", [large] * 3 + [tiny] * 2 + [large] * 4 + [tiny] * 11)
    scales = [found.scales for found in kerasrdd.stream("b.mp4", model)]
    assert scales == [(1.0,)] * 16 + [(1.0, 2.0)] * 4 and len(calls) == 5
    write_clip("b.mp4", [blobs([], 96, 160)] * 2 + [tiny])
    assert kerasrdd.detect("b.mp4", model)[2].scales == (1.0, 2.0)
