"""The names that splits go by."""

TRAINING_NAMES = ("train", "trainval", "training")
VALIDATION_NAMES = ("val", "valid", "validation")
USUAL_SPLITS = (*TRAINING_NAMES, *VALIDATION_NAMES, "test")
