"""What a run starts from, unless it is told."""

from kerasrdd.data import Dataset

# Trained box outputs carry over to other classes, which a short run gains most from.
ORIENTED_START, UPRIGHT_START = "hisrdd_nano_vhr10", "hisfcos_nano_voc2007"


def choose_model(dataset: Dataset) -> str:
    """Returns the preset to fine-tune on `dataset`: one of upright boxes if no label is turned."""
    return UPRIGHT_START if dataset.upright else ORIENTED_START
