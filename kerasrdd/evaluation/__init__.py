"""Average precision of turned boxes, by exact overlap."""

from kerasrdd.evaluation.scoring import evaluate, evaluate_results

__all__ = ["evaluate", "evaluate_results"]
