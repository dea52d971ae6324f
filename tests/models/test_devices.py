"""Several devices, and several processes, train as one device does. JAX needs no TensorFlow."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest


def start(backend, *arguments):
    command = [sys.executable, Path(__file__).parents[1] / "devices_worker.py", *arguments]
    environment = os.environ | {"KERAS_BACKEND": backend, "JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def reports(*processes):
    try:
        return [json.loads(p.communicate(timeout=400)[0].splitlines()[-1]) for p in processes]
    finally:
        for process in processes:
            process.kill()


def test_two_mirrored_devices_have_the_loss_of_one_and_skip_an_overflow_on_either():
    (report,) = reports(start("tensorflow", "mirrored"))
    for mirrored, single in report:
        assert mirrored == pytest.approx(single, abs=1e-3)


def test_two_jax_processes_have_the_loss_of_one():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    workers = reports(*(start("jax", "workers", address, rank) for rank in "01"))
    (single,) = reports(start("jax", "single"))
    assert workers == [pytest.approx(single, abs=1e-3)] * 2 and single[1] != single[0]
