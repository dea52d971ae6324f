"""Keeps compiled networks on disk, so that a later run needs no TensorFlow."""

import contextlib
import hashlib
import importlib.metadata
import io
import json
import os
from dataclasses import asdict
from pathlib import Path

import platformdirs
import xxhash

from kerasrdd.boxes.codings import anchors_from, describe_anchors
from kerasrdd.files import expand_home, write_atomically
from kerasrdd.inference.cpu_networks import CpuNetworks
from kerasrdd.inference.predictor import Predictor
from kerasrdd.inference.runtime import machine_fingerprint
from kerasrdd.record import Record

MOST_ENTRIES = 16
SUFFIX = ".compiled"
SETTINGS = ("KERAS_BACKEND", "CUDA_VISIBLE_DEVICES", "ONEDNN_MAX_CPU_ISA")
# Once the `gpu` extra has brought cuDNN, the network may no longer belong on the CPU.
LIBRARIES = ("keras", "tensorflow", "nvidia-cudnn-cu12")


class CacheEntry:
    """The compiled form of the model in `files`, for this CPU and these versions.

    A missing, damaged or unwritable cache costs time and nothing else.
    """

    def __init__(self, files: list[Path]) -> None:
        folder = os.environ.get("KERASRDD_CACHE") or platformdirs.user_cache_dir("kerasrdd")
        self.files, self.folder = files, expand_home(folder)
        self.path = self.folder / (self._key() + SUFFIX)

    def read(self) -> Predictor | None:
        try:
            if not self._is_private():
                return None
            checksum, content = self.path.read_bytes().split(b"\n", 1)
            if checksum != self._checksum(content):
                return None
            header, blob = content.split(b"\n", 1)
            settings, stream = json.loads(header), io.BytesIO(blob)
            networks = CpuNetworks.from_parts(*map(stream.read, settings["sizes"]))
        except OSError, ValueError, RuntimeError:
            return None
        anchors = anchors_from(settings["anchors"])
        return Predictor(networks, Record(**settings["record"]), anchors)

    def write(self, predictor: Predictor) -> None:
        networks = predictor.networks
        # A run that is still training may have replaced the model since it was looked up.
        if not isinstance(networks, CpuNetworks) or self._key() != self.path.stem:
            return
        parts = networks.to_parts()
        settings = {
            "sizes": list(map(len, parts)),
            "record": asdict(predictor.record),
            "anchors": describe_anchors(predictor.anchors),
        }
        content = b"".join([json.dumps(settings).encode(), b"\n", *parts])
        with contextlib.suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._is_private():
                write_atomically(self.path, self._checksum(content) + b"\n" + content)
                entries = sorted(self.folder.glob(f"*{SUFFIX}"), key=os.path.getmtime)
                for entry in entries[:-MOST_ENTRIES]:
                    entry.unlink()

    def _key(self) -> str:
        key = hashlib.sha256()
        for file in [*self.files, *sorted(Path(__file__).parents[1].rglob("*.py"))]:
            with file.open("rb") as stream:
                key.update(hashlib.file_digest(stream, "sha256").digest())
        settings = [os.environ.get(name) for name in SETTINGS]
        versions = [_version(package) for package in LIBRARIES]
        key.update(repr([machine_fingerprint(), settings, versions]).encode())
        return key.hexdigest()

    def _checksum(self, content: bytes) -> bytes:
        return (self.path.stem + xxhash.xxh3_128_hexdigest(content)).encode()

    def _is_private(self) -> bool:
        """Whether nobody else can have put a network in the folder."""
        status = self.folder.stat()
        return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def _version(package: str) -> list[str]:
    return [found.version for found in importlib.metadata.distributions(name=package)]
