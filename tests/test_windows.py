import numpy as np
import pytest

from kerasrdd.inference.windows import LARGEST_WINDOW, windows


@pytest.mark.parametrize("seed", range(5))
def test_every_object_is_whole_in_a_window_that_owns_it(seed):
    random = np.random.default_rng(seed)
    length, overlap = int(random.integers(2049, 30_000)), int(random.choice([96, 288, 640]))
    centres = np.arange(overlap / 2, length - overlap / 2)
    owned = np.zeros(len(centres), bool)
    for _, span in windows(10, length, overlap, 32):
        mine = span.owns(centres)
        assert span.pixels.start % 32 == 0 and span.pixels.start < length
        assert span.pixels.stop - span.pixels.start <= LARGEST_WINDOW
        assert centres[mine].min() - overlap / 2 >= span.pixels.start
        assert centres[mine].max() + overlap / 2 <= span.pixels.stop
        owned |= mine
    assert owned.all()


@pytest.mark.parametrize("length", [1, 100, 321, 2048])
def test_a_small_image_is_one_window(length):
    ((rows, _),) = windows(length, length, 288, 32)
    assert rows.pixels.start == 0 and rows.pixels.stop >= length
