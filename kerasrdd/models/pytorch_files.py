"""Reads the tensors in a PyTorch file, and runs none of its code."""

import math
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from kerasrdd.errors import InputError
from kerasrdd.layers.imagenet import StateDict

OLD_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
STORED_TYPES = {
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "IntStorage": "<i4",
    "LongStorage": "<i8",
}


def read_checkpoint(path: Path) -> StateDict:
    """Reads either of PyTorch's file formats."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        return _read_zipped(path) if zipfile.is_zipfile(path) else _read_old(path)
    except ImportError as error:
        raise InputError("converting needs PyTorch: install kerasrdd's `convert` extra") from error
    except Exception as error:  # a damaged file fails in pickle, zip or torch, each its own way
        raise InputError(f"{path}: not a PyTorch file of weights alone") from error


def _read_zipped(path: Path) -> StateDict:
    import torch

    state = torch.load(path, map_location="cpu", weights_only=True)
    return {name: tensor.detach().float().numpy() for name, tensor in state.items()}


def _read_old(path: Path) -> StateDict:
    """The format before PyTorch 1.6, which PyTorch now reads only by running the file's code.

    It is five pickles, then each storage's count of values and those values.
    """
    with path.open("rb") as file:
        magic, _, _, state, keys = (_DataUnpickler(file).load() for _ in range(5))
        if magic != OLD_MAGIC_NUMBER:
            raise ValueError("another kind of pickle")
        types = {key: dtype for (key, dtype), *_ in state.values()}
        storages = {key: _read_storage(file, types[key]) for key in keys}
    return {name: _tensor(storages[key], *place) for name, ((key, _), *place) in state.items()}


class _DataUnpickler(pickle.Unpickler):
    """Gives each tensor as a tuple of its storage, offset, shape and strides. Imports nothing."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *description: description[:4]
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in STORED_TYPES:
                return STORED_TYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor")

    def persistent_load(self, reference: Any) -> tuple[str, str]:
        _, dtype, key, _, _, view = reference
        if view is not None or dtype not in STORED_TYPES.values():
            raise pickle.UnpicklingError("not a plain storage")
        return key, dtype


def _read_storage(file: BinaryIO, dtype: str) -> np.ndarray:
    count = int.from_bytes(file.read(8), "little")
    return np.frombuffer(file.read(count * np.dtype(dtype).itemsize), dtype, count)


def _tensor(storage: np.ndarray, offset: int, shape: Any, strides: Any) -> np.ndarray:
    """NumPy refuses a view that reaches outside its buffer."""
    if math.prod(shape) > storage.size:
        raise ValueError("a tensor is larger than its storage")
    size = storage.itemsize
    view = np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
    return view.astype(np.float32)
