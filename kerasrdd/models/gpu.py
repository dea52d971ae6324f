"""Notices an NVIDIA GPU that the back end can't use, which would otherwise idle in silence."""

import os
import subprocess
import sys

import keras

from kerasrdd.models.backend import accelerators

LISTING_SECONDS = 5  # a driver that has hung must not hold up the work


def unused_gpu_notice() -> str | None:
    """Returns a line that says why this machine's NVIDIA GPU is not used, and what to do.

    There is none if a GPU is in use, if there is no GPU, or if the user has hidden it.
    """
    if accelerators() or _hidden_on_purpose():
        return None
    names = nvidia_gpus()
    if not names:
        return None
    return f"The {names[0]} can't be used, so this runs on the CPU. {_remedy()}"


def nvidia_gpus() -> list[str]:
    """Returns the names of the GPUs that NVIDIA's driver lists."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        listing = subprocess.check_output(
            command, text=True, stderr=subprocess.DEVNULL, timeout=LISTING_SECONDS
        )
    except OSError, subprocess.SubprocessError:
        return []
    return listing.strip().splitlines()


def _hidden_on_purpose() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return True
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return bool(tf.config.list_physical_devices("GPU"))  # usable, but not made visible
    return keras.backend.backend() != "jax" or os.environ.get("JAX_PLATFORMS") == "cpu"


def _remedy() -> str:
    if sys.platform == "win32":
        return "On Windows a GPU needs WSL2: install kerasrdd there, with its `gpu` extra."
    if keras.backend.backend() == "jax":
        return 'Install JAX\'s CUDA libraries: pip install "jax[cuda12]".'
    return (
        'Install the CUDA libraries with pip install ".[gpu]" in kerasrdd\'s folder; '
        "if they are there, check that the driver supports CUDA 12."
    )
