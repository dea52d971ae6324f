"""The images that an export is checked and calibrated on."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import tensorflow as tf
from keras import ops

from kerasrdd.data import Dataset, Sample
from kerasrdd.data.generated import radar_scene
from kerasrdd.export.graph import Exportable, ImageSize
from kerasrdd.imagery.images import resize, scaled_shape
from kerasrdd.imagery.opening import open_scene
from kerasrdd.imagery.windows import window_around
from kerasrdd.inference.sources import find_images

LARGEST_SIDE = 1536  # after scaling; of a larger image, the middle is taken
PROBE_SHAPE, PROBE_STEPS, PROBE_STEP = (250, 300), 60, 6.0


class Example(NamedTuple):
    image: np.ndarray
    truth: Sample | None = None  # if it is labelled, and was neither cut nor resized


def examples_of(images: Any, model: Exportable, size: ImageSize, most: int) -> list[Example]:
    """Reads up to `most` of a dataset's images, or of files, folders and arrays."""
    record, pairs = model.record, []
    if isinstance(images, Dataset):
        samples = images.suited_to(model.anchors).labelled_as(record.classes)
        pairs = [(sample.source(), sample) for sample in samples]
    else:
        single = isinstance(images, str | os.PathLike) or getattr(images, "ndim", 4) < 4
        for source in [images] if single else images:
            named = isinstance(source, str | os.PathLike)
            pairs += [(s, None) for s in (find_images([Path(source)]) if named else [source])]  # type: ignore[misc]
    examples = []
    for source, truth in pairs[:: -(-len(pairs) // most) or 1]:
        scene = open_scene(source, record.bands, record.stretch).load()
        side = LARGEST_SIDE / record.scale_for(scene.shape)
        middle = np.array(scene.shape[::-1]) / 2
        image = scene.read_bands(window_around(middle, side, scene.shape))
        image = resize(image, size[::-1], interpolation=cv2.INTER_AREA) if size else image
        examples.append(Example(image, truth if image.shape[:2] == scene.shape else None))
    return examples


def generated_example(model: Exportable, size: ImageSize) -> Example:
    """Returns a generated scene, changed step by step until the model sees something in it.

    Comparing two models on a picture in which neither finds anything would show nothing.
    """
    record, multiple = model.record, model.anchors.size_multiple
    shape = size or scaled_shape(PROBE_SHAPE, 1 / record.scale)
    seen = scaled_shape(shape, record.scale_for(shape))
    grey = cv2.resize(radar_scene(4, 256)[0][..., 0], shape[::-1])
    scene = tf.constant(np.dstack([grey] * record.channels)[None], tf.float32)
    # A smooth change, so that what the model sees does not hang on single pixels.
    change = tf.zeros((1, seen[0] // 4 + 1, seen[1] // 4 + 1, record.channels))

    def picture(change: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(scene + tf.image.resize(change, shape), 0, 255)

    @tf.function(autograph=False)
    def step(change: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(change)
            pixels = tf.image.resize(picture(change), seen, antialias=True)
            padded = tf.image.pad_to_bounding_box(pixels, 0, 0, *scaled_shape(seen, 1, multiple))
            outputs = model.forward(padded)
            scores = model.anchors.score(outputs["logits"], outputs["offsets"][:, :, None], ops)
            best = tf.math.top_k(tf.reshape(scores, [-1]), 3).values
            merit = tf.reduce_sum(tf.math.log(best))
        return best[0], tf.sign(tape.gradient(merit, change))

    for _ in range(PROBE_STEPS):
        score, direction = step(change)
        if score > record.threshold + 0.2 * (1 - record.threshold):
            break
        change += PROBE_STEP * direction
    return Example(picture(change).numpy()[0].round().astype(np.uint8))
