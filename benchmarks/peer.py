"""Runs a benchmark's sides in processes of their own, on the same two cores."""

import json
import os
import subprocess
from pathlib import Path

THREADS = 2


def pin_cores():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])


def run(folder, *command):
    """Returns a command's output. Neither side may reach the network, or keep files elsewhere."""
    environment = os.environ | {
        "OPENVINO_TELEMETRY_OPTOUT": "1",
        "OMP_NUM_THREADS": str(THREADS),
        "YOLO_OFFLINE": "1",
        "YOLO_AUTOINSTALL": "0",
        "YOLO_CONFIG_DIR": str(folder),
        "KERASRDD_CACHE": str(folder),
    }
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def run_side(folder, python, script, *arguments):
    """Returns the JSON on the last line that a script prints."""
    return json.loads(run(folder, python, os.path.abspath(script), *arguments).splitlines()[-1])


def yolo(export_size=None, int8=False):
    """Returns YOLO26n-OBB, or its OpenVINO export's folder. This runs in the peer's Python.

    It is built offline from its own config, with random weights, so it finds no boxes. Its 8-bit
    export is calibrated on the images of `calibration.yaml`.
    """
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    if not Path("peer.pt").exists():
        YOLO("yolo26n-obb.yaml").save("peer.pt")
    if export_size is None:
        return YOLO("peer.pt")
    export = Path(f"peer{export_size}{'_int8' * int8}_openvino_model")
    if not export.exists():
        options = {"int8": True, "data": os.path.abspath("calibration.yaml")} if int8 else {}
        Path(YOLO("peer.pt").export(format="openvino", imgsz=export_size, **options)).rename(export)
    return str(export)


def row(job, ours, theirs, unit):
    print(f"| {job} | {ours:.4g} {unit} | {theirs:.4g} {unit} | {theirs / ours:.2f} |", flush=True)
