"""Which format an export's path asks for, and whether it may be written. Free of TensorFlow."""

from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.files import PathLike, ends_in_slash, expand_home, names_folder
from kerasrdd.stamps import check_replaceable

SUFFIXES = {"saved_model": "", "onnx": ".onnx", "openvino": ".xml", "litert": ".tflite"}
OTHER_NAMES = {"tf_saved_model": "saved_model", "savedmodel": "saved_model", "tflite": "litert"}
SAVED_MODEL_FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "kerasrdd.json"}


def choose_format(output: PathLike, named: str | None, int8: bool, has_images: bool) -> str:
    path = expand_home(output)
    by_suffix = {suffix: name for name, suffix in SUFFIXES.items()}.get(path.suffix)
    by_path = by_suffix or ("saved_model" if names_folder(output) else None)
    name = OTHER_NAMES.get(named.lower(), named.lower()) if named else by_path
    if name not in SUFFIXES:
        raise InputError(
            f"{path}: name a .onnx, .xml (OpenVINO) or .tflite file, or a SavedModel's folder; "
            f"the formats are {', '.join(SUFFIXES)}"
        )
    is_folder = path.is_dir() or ends_in_slash(output)
    if SUFFIXES[name] and (path.suffix != SUFFIXES[name] or is_folder):
        raise InputError(f"{path}: {name} needs a file that ends in {SUFFIXES[name]}")
    if int8 and not (name == "openvino" and has_images):
        raise InputError(f"{path}: int8 is for an OpenVINO .xml, and needs images to calibrate on")
    return name


def check_target(path: Path, format: str, overwrite: bool) -> None:
    """Raises if the export, or a file that goes beside it, would replace a user's work."""
    if format == "saved_model":
        _check_holds_only_saved_model(path)
    check_replaceable(path, overwrite)
    if format != "saved_model":
        check_replaceable(Path(f"{path}.json"), overwrite)
    if format == "openvino":
        check_replaceable(path.with_suffix(".bin"), overwrite)


def _check_holds_only_saved_model(path: Path) -> None:
    """The folder is replaced whole, which not even `overwrite` allows for any other."""
    if path.exists():
        held = {file.name for file in path.iterdir()} if path.is_dir() else {path.name}
        if held and not ("saved_model.pb" in held and held <= SAVED_MODEL_FILES):
            raise InputError(f"{path}: holds more than a SavedModel; name a new folder")
