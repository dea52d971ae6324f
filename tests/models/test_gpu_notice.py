"""A script stands in for NVIDIA's `nvidia-smi`."""

import os

import pytest

from kerasrdd.cli.console import import_keras_quietly
from kerasrdd.models.backend import accelerators
from kerasrdd.models.gpu import unused_gpu_notice

pytestmark = pytest.mark.skipif(
    os.name != "posix" or bool(accelerators()), reason="needs a shell, and no usable GPU"
)


@pytest.fixture
def driver(tmp_path, monkeypatch):
    script = tmp_path / "nvidia-smi"
    script.write_text("#!/bin/sh\necho Tesla T4\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return script


def test_an_unusable_gpu_is_named_with_the_remedy(driver, capsys):
    import_keras_quietly()
    (line,) = capsys.readouterr().err.splitlines()
    assert "Tesla T4 can't be used" in line and "[gpu]" in line


def test_nothing_is_said_of_a_gpu_that_is_hidden_or_in_use(driver, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "-1")
        assert unused_gpu_notice() is None
    monkeypatch.setattr("kerasrdd.models.gpu.accelerators", lambda: ["GPU:0"])
    assert unused_gpu_notice() is None


def test_nothing_is_said_without_a_gpu(driver):
    driver.write_text("#!/bin/sh\necho No devices were found\nexit 6\n")
    assert unused_gpu_notice() is None
    driver.unlink()
    assert unused_gpu_notice() is None
