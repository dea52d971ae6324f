import os
from pathlib import Path

import pytest

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["MPLBACKEND"] = "Agg"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The tests take few steps, so XLA would spend far longer optimising than it saved.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes"

# The tests' models are too small to share among threads, so each worker keeps to one core.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])

from helpers import write_ships


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["KERASRDD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def default_kernels(monkeypatch):
    """The train command sets this for its process, which here goes on to other tests."""
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("KERASRDD_DATA"):
        pytest.skip("KERASRDD_DATA is not set")
    return Path(os.environ["KERASRDD_DATA"])


@pytest.fixture(scope="session")
def ships(tmp_path_factory):
    """A folder of generated radar scenes in SSDD's layout, with the splits train and test."""
    return write_ships(tmp_path_factory.mktemp("ships"))
