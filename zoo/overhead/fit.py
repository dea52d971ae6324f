"""Fits the classifier that tells overhead imagery from other pictures, and checks it.

python zoo/overhead/fit.py --above DATA... --other DATA... [--check DATA...]

Each DATA is a dataset's folder. Those to check take no part in the fit.
"""

import argparse

import numpy as np
import safetensors.numpy

import kerasrdd
from kerasrdd.files import write_atomically
from kerasrdd.models.overhead import CLASSIFIER, features_of

BATCH, STEPS, RATE, DECAY = 16, 2000, 0.1, 0.01


def features(folder: str, count: int) -> np.ndarray:
    samples = kerasrdd.open_dataset(folder).samples
    chosen = [
        samples[index] for index in np.random.default_rng(0).permutation(len(samples))[:count]
    ]
    batches = (chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH))
    return np.concatenate([features_of(batch) for batch in batches])


def fit(above: np.ndarray, other: np.ndarray) -> dict[str, np.ndarray]:
    """Logistic regression, with the two kinds weighing the same."""
    rows = np.concatenate([above, other])
    wanted = np.repeat([1.0, 0.0], [len(above), len(other)])
    shares = np.where(wanted, 0.5 / len(above), 0.5 / len(other))
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    rows = (rows - mean) / spread
    weights, bias = np.zeros(rows.shape[1]), 0.0
    for _ in range(STEPS):
        errors = shares * (1 / (1 + np.exp(-rows @ weights - bias)) - wanted)
        weights -= RATE * (errors @ rows + DECAY * weights)
        bias -= RATE * errors.sum()
    weights /= spread
    return {
        "weights": weights.astype("float32"),
        "bias": np.array([bias - mean @ weights], "float32"),
    }


def main(above: list[str], other: list[str], check: list[str]) -> None:
    classifier = fit(
        np.concatenate([features(folder, 80) for folder in above]),
        np.concatenate([features(folder, 200) for folder in other]),
    )
    write_atomically(CLASSIFIER, safetensors.numpy.save(classifier))
    for folder in check:
        logits = features(folder, 48) @ classifier["weights"] + classifier["bias"]
        print(f"{folder}: {np.mean(logits > 0):.0%} of {len(logits)} images look overhead")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--above", "--other", "--check"):
        parser.add_argument(name, nargs="+", default=[], required=name != "--check")
    main(**vars(parser.parse_args()))
