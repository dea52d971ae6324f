import gc
import multiprocessing
import pickle

import numpy as np
import pytest

import kerasrdd
from kerasrdd.data.generated import radar_scene
from kerasrdd.models.engine import uses_openvino

pytestmark = [
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]


def in_fork(work):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=lambda: sender.send(work()))
    worker.start()
    sender.close()
    try:
        assert receiver.poll(120), "the worker hangs"
        return receiver.recv()
    finally:
        worker.kill()
        worker.join()


@pytest.fixture(scope="module")
def model():
    return kerasrdd.load("hisrdd_nano_ssdd")


def test_a_forked_worker_finds_what_its_parent_does(model):
    if not uses_openvino(model):
        pytest.skip("needs a CPU, under TensorFlow")
    image, _ = radar_scene(3, 256)
    before_first_use = in_fork(lambda: model.detect(image).boxes)
    expected = model.detect(image).boxes
    assert len(expected) == 3
    np.testing.assert_array_equal(before_first_use, expected)
    np.testing.assert_array_equal(in_fork(lambda: model.detect(image).boxes), expected)


def test_a_fork_compiles_although_its_parent_has_let_a_network_go(model):
    if not uses_openvino(model):
        pytest.skip("needs a CPU, under TensorFlow")
    image, _ = radar_scene(3, 256)
    pickled = pickle.dumps(model.predictor())
    expected = pickle.loads(pickled).detect(image).boxes
    gc.collect()
    found = in_fork(lambda: pickle.loads(pickled).detect(image).boxes)
    np.testing.assert_array_equal(found, expected)


def test_what_needs_the_back_end_fails_at_once_in_a_fork(model):
    def predict():
        with pytest.raises(kerasrdd.InputError) as refusal:
            model.predict(np.zeros((1, 64, 64, 3), np.uint8))
        return str(refusal.value)

    assert 'get_context("spawn")' in in_fork(predict)
