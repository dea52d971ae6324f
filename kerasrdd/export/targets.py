"""Which format an export's path asks for, and whether it may be written. Free of TensorFlow."""

from pathlib import Path

from kerasrdd.errors import InputError

SUFFIXES = {"saved_model": "", "onnx": ".onnx", "openvino": ".xml", "litert": ".tflite"}
OTHER_NAMES = {"tf_saved_model": "saved_model", "savedmodel": "saved_model", "tflite": "litert"}
SAVED_MODEL_FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "kerasrdd.json"}


def choose_format(path: Path, named: str | None, int8: bool, has_images: bool) -> str:
    by_suffix = {suffix: name for name, suffix in SUFFIXES.items()}.get(path.suffix)
    name = OTHER_NAMES.get(named.lower(), named.lower()) if named else by_suffix
    if name not in SUFFIXES:
        raise InputError(
            f"{path}: name a .onnx, .xml (OpenVINO) or .tflite file, or a SavedModel's folder; "
            f"the formats are {', '.join(SUFFIXES)}"
        )
    if SUFFIXES[name] and (path.suffix != SUFFIXES[name] or path.is_dir()):
        raise InputError(f"{path}: {name} needs a file that ends in {SUFFIXES[name]}")
    if name == "saved_model" and path.exists():
        held = {file.name for file in path.iterdir()} if path.is_dir() else {path.name}
        if held and not ("saved_model.pb" in held and held <= SAVED_MODEL_FILES):
            raise InputError(f"{path}: holds more than a SavedModel; name a new folder")
    if name == "openvino" and path.exists() and not path.with_suffix(".bin").exists():
        raise InputError(
            f"{path}: is not an OpenVINO model, and would be lost; choose another name"
        )
    if int8 and not (name == "openvino" and has_images):
        raise InputError(f"{path}: int8 is for an OpenVINO .xml, and needs images to calibrate on")
    return name
