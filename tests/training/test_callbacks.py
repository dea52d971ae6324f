"""Users' callbacks in a run, and what a run says as it ends."""

import csv
from pathlib import Path

import keras
import pytest
from helpers import shapes_dataset

import kerasrdd
from kerasrdd import InputError
from kerasrdd.data.batches import TrainingBatches
from kerasrdd.data.tf_pipeline import raising_reader_errors
from kerasrdd.training.report import still_improving
from kerasrdd.training.run_folder import RunFolder
from kerasrdd.training.timetable import Timetable

MODEL = Path(__file__).parents[1] / "saved/format1.keras"


def test_callbacks_see_epochs_and_one_that_stops_leaves_a_finished_run(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(Timetable, "seconds_for_images", lambda self: 0.0)
    steps = []
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.ModelCheckpoint(str(tmp_path / "{epoch}.keras"), "val_ap50"),
        keras.callbacks.EarlyStopping("val_ap50", min_delta=1, patience=1),
        keras.callbacks.LambdaCallback(on_train_batch_end=lambda step, logs: steps.append(step)),
    ]
    data, folder = shapes_dataset(range(4)), RunFolder(tmp_path / "run")
    settings = {"val": shapes_dataset(range(4, 9)), "model": MODEL, "batch_size": 2, "epochs": 9}
    kerasrdd.train(data, folder.path, callbacks=callbacks, tile_size=64, **settings)

    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [(row["epoch"], row["epochs_trained"]) for row in rows] == [("0", "1.0"), ("1", "2.0")]
    assert {"loss", "val_ap50", "val_ap50_95", "threshold"} <= set(rows[0])
    assert steps == [0, 1, 0, 1] and (tmp_path / "2.keras").exists()
    state, said = folder.read_state(), capsys.readouterr().err
    assert state.progress == 1 and len(state.log) == 2
    assert "the same 2 of the 5 images" in said and "at its threshold of" in said
    assert "5 of 5 validation images" in folder.report.read_text("utf-8")


def test_a_readers_own_error_crosses_tf_data(monkeypatch):
    error = InputError("a.png: not an image\nInputError: nor is this line another error")

    def fail(self, number):
        raise error

    monkeypatch.setattr(TrainingBatches, "batch", fail)
    model = kerasrdd.load(MODEL, classes=["bar", "square"])
    tiles = shapes_dataset(range(2)).pipeline(model, 2, augment=True)
    with pytest.raises(InputError) as raised, raising_reader_errors(tiles):
        next(iter(tiles.repeat()))
    assert raised.value is error


@pytest.mark.parametrize(
    ("scores", "advised"),
    [([0.1, 0.3, 0.4, 0.5], True), ([0.4, 0.8, 0.81, 0.82], False), ([0.8, 0.7, 0.6, 0.8], False)],
)
def test_a_run_says_when_it_stopped_while_improving(scores, advised):
    log = [{"epoch": epoch, "val_ap50": ap} for epoch, ap in enumerate(scores, start=1)]
    assert bool(still_improving(log)) == advised
    assert not still_improving(log[:1])
