"""Average precision of turned boxes, by exact overlap, and the reading of result files."""

from kerasrdd.evaluation.reading import read_detections
from kerasrdd.evaluation.scoring import evaluate, evaluate_results

__all__ = ["evaluate", "evaluate_results", "read_detections"]
