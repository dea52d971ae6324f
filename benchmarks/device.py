"""Times the nano's `fit` and prediction on this machine's back end and device.

python benchmarks/device.py [--precision mixed_bfloat16] [--batch-size 32] [--size 512]
    [--processes 14]

The scenes are generated, and the weights are random.
"""

import argparse
import time
from dataclasses import replace

import keras
import numpy as np
from timing import median_seconds

import kerasrdd
from kerasrdd.data.generated import radar_scene

MANY = 64


def fit_rate(model, batches, steps):
    """Returns steps a second, and the last loss, from a second epoch: the first compiles."""
    times = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: times.append(time.monotonic()))
    history = model.fit(batches, steps_per_epoch=steps, epochs=2, callbacks=[clock], verbose=0)
    return steps / (times[1] - times[0]), history.history["loss"][-1]


def nano(size, frozen_stages=1):
    model = kerasrdd.HISRDD(["ship"], weights=None, frozen_stages=frozen_stages)
    model.record = replace(model.record, tile_size=size)
    model.compile()
    return model


def scenes(size, count=32):
    images, boxes = zip(*(radar_scene(4, size, seed) for seed in range(count)), strict=True)
    return kerasrdd.make_dataset(images, boxes, [["ship"] * 4] * count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", default="float32")
    for name, default in {"batch-size": 32, "size": 512, "steps": 200, "processes": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    keras.config.set_dtype_policy(arguments.precision)
    model, dataset = nano(arguments.size), scenes(arguments.size)
    tiles = dataset.pipeline(
        model, arguments.batch_size, augment=True, processes=arguments.processes
    )
    rate, loss = fit_rate(model, tiles.repeat(), arguments.steps)
    print(f"fit: {rate * arguments.batch_size:.0f} images a second; loss {loss:.2f}")
    image = np.tile(dataset[0].read(), (4, 4, 1))[:1024, :1024].copy()
    print(f"detect at 1024 px: {1e3 * median_seconds(model.detect, image, repeats=21):.1f} ms")
    each = median_seconds(model.detect, [image] * MANY, repeats=3) / MANY
    print(f"each of {MANY} such images: {1e3 * each:.1f} ms")


if __name__ == "__main__":
    main()
