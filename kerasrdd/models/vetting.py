"""Holds a stranger's settings to layers and losses, before Keras builds anything from them."""

from typing import Any

import keras

from kerasrdd.errors import InputError

# Keras's own marks for plain data.
DATA = ("__tuple__", "__slice__", "__ellipsis__", "__keras_tensor__", "__tensor__", "__numpy__")
MODELS = {"Functional": ("keras.src.models.functional", "keras"), "Sequential": ("keras",)}
NAMESPACES = {
    "keras": keras.dtype_policies,
    "keras.dtype_policies": keras.dtype_policies,
    "keras.layers": keras.layers,
    "keras.initializers": keras.initializers,
    "keras.regularizers": keras.regularizers,
    "keras.constraints": keras.constraints,
}
OPERATIONS = ("keras.src.ops.numpy", "keras.src.ops.nn", "keras.src.ops.math")  # as in `x + y`
# These run code, or read files that their settings name.
BARRED_LAYERS = (
    "FlaxLayer",
    "IntegerLookup",
    "JaxLayer",
    "Lambda",
    "StringLookup",
    "TFSMLayer",
    "TextVectorization",
    "TorchModuleWrapper",
)


def check_named_objects(settings: Any) -> None:
    """Raises unless each class or function named is a plain part of Keras, or is registered."""
    if isinstance(settings, dict):
        if "class_name" in settings and not _is_allowed(settings):
            is_function = settings["class_name"] == "function"
            name = settings.get("config") if is_function else settings["class_name"]
            raise InputError(
                f"it names {str(name)[:80]!r}, which is neither a plain part of Keras nor "
                "registered with keras.saving.register_keras_serializable"
            )
        settings = list(settings.values())
    if isinstance(settings, list | tuple):
        for part in settings:
            check_named_objects(part)


def _is_allowed(entry: dict[str, Any]) -> bool:
    name, module = entry["class_name"], entry.get("module")
    if name in DATA:
        return True
    if name == "function":
        return _registered(entry.get("config")) is not None
    if (registered := _registered(entry.get("registered_name"))) is not None:
        return isinstance(registered, type) and registered.__name__ == name
    if name in BARRED_LAYERS or name.startswith("_"):
        return False
    if module in OPERATIONS or module in MODELS.get(name, ()):
        return True  # Keras takes only its own saveable classes from these
    return module in NAMESPACES and isinstance(getattr(NAMESPACES[module], name, None), type)


def _registered(name: Any) -> Any:
    return keras.saving.get_registered_object(name) if isinstance(name, str) else None
