"""What a run starts from, unless it is told."""

from kerasrdd import presets
from kerasrdd.data import Dataset

# Trained box outputs carry over to other classes, which a short run gains most from.
PHOTOGRAPHS_START = "hisfcos_nano_voc2007"


def choose_model(dataset: Dataset) -> str:
    """Returns the preset to fine-tune: the aerial one, unless the labels are upright and the
    images are not seen from above.

    Example:
        >>> kerasrdd.training.choose_model(kerasrdd.open_dataset("ships/"))
        'hisrdd_nano_aerial'
    """
    if not dataset.upright:
        return presets.DEFAULT
    from kerasrdd.models.overhead import seen_from_above

    return presets.DEFAULT if seen_from_above(dataset) else PHOTOGRAPHS_START
