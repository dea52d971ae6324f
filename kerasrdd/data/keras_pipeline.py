"""Wraps our NumPy batches as a Keras `PyDataset`, for back ends other than TensorFlow."""

from collections.abc import Iterator

import keras

from kerasrdd.data.batches import Batch, Batches

ENDLESS = 10**9
LEAST_AHEAD = 10  # batches; Keras keeps no more workers busy than it has batches ahead


class Pipeline(keras.utils.PyDataset):
    def __init__(self, batches: Batches, workers: int, passes: int | None = 1) -> None:
        super().__init__(workers=workers, max_queue_size=max(workers, LEAST_AHEAD))
        self.batches, self.passes, self.first = batches, passes, 0

    @property
    def num_batches(self) -> int | None:
        return self.passes and self.passes * self.batches.length

    def __len__(self) -> int:
        return self.num_batches or ENDLESS

    def __getitem__(self, index: int) -> Batch:
        if not 0 <= index < len(self):
            raise IndexError(index)
        return self.batches.batch(self.first + index)

    def __iter__(self) -> Iterator[Batch]:
        yield from (self[index] for index in range(len(self)))
        self.on_epoch_end()

    def on_epoch_end(self) -> None:
        self.first += len(self)

    def repeat(self, count: int | None = None) -> Pipeline:
        """As in `tf.data`: so many passes as one, or by default without end."""
        return Pipeline(self.batches, self.workers, count and self.passes and count * self.passes)
