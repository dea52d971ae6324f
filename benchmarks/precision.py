"""Scores a model at its default precision and in float32, and times the network's share of that.

python benchmarks/precision.py MODEL DATA [--split test] [--altered dark grey hazy]

The network's own time is that of running it alone, afterwards, on as many images of each size.
"""

import argparse
import math
import time
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from timing import median_seconds

import kerasrdd
from kerasrdd.data.augment import ALTERATIONS
from kerasrdd.inference.networks import Demand
from kerasrdd.models.calibrating import with_altered_images


def timed_scores(predictor, dataset):
    network, shapes = predictor.networks(Demand(lowest_logit=math.inf)), Counter()

    def counting(demand, images):
        shapes[images.shape] += 1
        return predictor.networks(demand)(images)

    started = time.perf_counter()
    scores = kerasrdd.evaluate(
        replace(predictor, networks=lambda demand: partial(counting, demand)), dataset
    )
    spent = time.perf_counter() - started
    own = sum(
        count * median_seconds(network, np.ones(shape, np.uint8), repeats=min(count, 21))
        for shape, count in shapes.items()
    )
    print(f"| evaluate: {spent:.1f} s | the network alone: {own:.1f} s | {spent / own:.2f} |")
    return scores


def report(name, default, exact):
    cells = (f"{key} {default[key]:.4f}, in float32 {exact[key]:.4f}" for key in ("ap50", "ap75"))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--split", default="test")
    parser.add_argument("--altered", nargs="*", default=[], choices=ALTERATIONS)
    parser.add_argument("--time-only", action="store_true")
    arguments = parser.parse_args()
    predictor = kerasrdd.load_predictor(arguments.model)
    dataset = kerasrdd.open_dataset(arguments.data, arguments.split)
    for name in arguments.altered:
        altered = with_altered_images(predictor, ALTERATIONS[name])
        exact = kerasrdd.evaluate(altered, dataset, full_precision=True)
        report(name, kerasrdd.evaluate(altered, dataset), exact)
    if not arguments.altered:
        default = timed_scores(predictor, dataset)
        if not arguments.time_only:
            exact = kerasrdd.evaluate(predictor, dataset, full_precision=True)
            report("as they are", default, exact)


if __name__ == "__main__":
    main()
